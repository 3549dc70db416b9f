"""The words of a LOINC release, arranged so that many local names can be matched against it at once.

Terms that measure the same thing under the same name share an *analyte*. Candidates are retrieved by analyte,
and then told apart by their other axes.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache

import numpy as np
from scipy import sparse

from catalogs.loinc.panels import PANEL_CLASS
from catalogs.loinc.structure import designator_kinds
from catalogs.loinc.term_names import FIELDS, read_fields
from mapping_workbench.common.arrays import (
    Array,
    Arrays,
    factorize,
    incidence,
    nest,
    nested,
    pack_sparse,
    pack_texts,
    unit_rows,
    unpack_sparse,
    unpack_texts,
)

GRAM_SPACE = 2**16

_UNION = re.compile(r"\b(?!CD)\w{1,3}(?:\+| & )\w{1,3}\b")
_SOUNDS = [("ph", "f"), ("th", "t"), ("ch", "c"), ("k", "c"), ("y", "i"), ("z", "s"), ("ae", "e"), ("oe", "e")]
_DOUBLED = re.compile(r"([a-hj-z])(?=\1)|(?<=[a-hj-uwyz]i)i+")  # but VIII is not VI


@lru_cache(maxsize=100_000)
def sound(text: str) -> str:
    """A spelling that British, American and most European forms of a word share."""
    for letters, plain in _SOUNDS:
        text = text.replace(letters, plain)
    return _DOUBLED.sub("", text)


def grams(texts: Sequence[str]) -> sparse.csr_matrix:
    """Which hashed character 3-grams each text holds."""
    padded = [f" {text} ".encode() for text in texts]
    letters = np.frombuffer(b"".join(padded), np.uint8).astype(np.uint32)
    owner = np.repeat(np.arange(len(texts)), [len(text) for text in padded])
    triples = (letters[:-2] << 16 | letters[1:-1] << 8 | letters[2:]) * np.uint32(2654435761) >> 16
    whole = owner[:-2] == owner[2:]
    shape = (len(texts), GRAM_SPACE)
    matrix = sparse.csr_matrix((np.ones(whole.sum(), np.float32), (owner[2:][whole], triples[whole])), shape=shape)
    matrix.data[:] = 1
    return matrix


def rarity(matrix: sparse.csr_matrix) -> Array:
    """Each column's inverse document frequency, from 0 to 10 whatever the number of rows."""
    rows = matrix.shape[0] + 2
    return np.asarray(10 * np.log(rows / (matrix.getnnz(axis=0) + 1)) / np.log(rows), np.float32)


def weighted(matrix: sparse.csr_matrix, weights: Array) -> sparse.csr_matrix:
    return sparse.csr_matrix((matrix.data * weights[matrix.indices], matrix.indices, matrix.indptr), matrix.shape)


class Lexicon:
    """Word 0 is no word: it pads the fields."""

    def __init__(self, arrays: Arrays) -> None:
        self.vocabulary = unpack_texts(arrays["vocabulary"])
        self.number = {word: number for number, word in enumerate(self.vocabulary)}
        self.weight = arrays["weight"]  # rarity among analytes
        self.is_name = arrays["is_name"]  # the word stands in some term's own names, not only among its synonyms
        self.familiarity = arrays["familiarity"]  # how common the commonest test with this word is
        self.fields = {field: arrays[field] for field in FIELDS}
        self.designator = arrays["designator"]  # each word's kinds of Designator
        self.is_union = arrays["is_union"]  # the term measures several things as one, as "Influenza virus A+B Ag" does
        self.is_ratio, self.is_panel = arrays["is_ratio"], arrays["is_panel"]
        self.analyte = arrays["analyte"]
        self.gram_weight = arrays["gram_weight"]
        self.by_word, self.by_synonym, self.by_gram, self.implied = (
            unpack_sparse(nested(name, arrays)) for name in ("by_word", "by_synonym", "by_gram", "implied")
        )
        self._arrays = arrays

    @cached_property
    def whole_names(self) -> frozenset[str]:
        """Every analyte's name, as its words."""
        return frozenset(unpack_texts(self._arrays["whole_names"]))

    @cached_property
    def spellings(self) -> list[tuple[Array, Array]]:
        """For the core, long and consumer heads: the number of each term's plain string, and those strings."""
        heads = (factorize(unpack_texts(self._arrays[f"text.{head}"])) for head in ("core", "long", "consumer"))
        return [(numbers, np.array(texts, object)) for numbers, texts in heads]


def commonness(rank: Array) -> Array:
    """1 for the commonest test, down to 0 for an unranked one."""
    return np.where(rank > 0, 1 - np.log(np.maximum(rank, 1) + 20) / 11, 0).astype(np.float32) * 1.38


def build_lexicon(columns: Mapping[str, Sequence[str]], rank: Array) -> Arrays:
    """From the text columns and ranks of the terms that can be suggested."""
    fields = read_fields(columns, commonness(rank))
    vocabulary = ["", *sorted({word for field in fields.values() for bag in field for word in bag} - {""})]
    number = {word: place for place, word in enumerate(vocabulary)}
    holds = {
        name: incidence([[number[word] for word in dict.fromkeys(bag) if word] for bag in field], len(vocabulary))
        for name, field in fields.items()
    }
    analyte, _ = factorize(list(zip(columns["component"], map(tuple, fields["long"]), strict=True)))
    members = incidence(analyte[:, None].tolist(), analyte.max(initial=0) + 1).T.tocsr()
    share = sparse.diags(1 / np.maximum(members.getnnz(axis=1), 1).astype(np.float32)) @ members

    def of_analytes(*names: str, least: float = 0) -> sparse.csr_matrix:
        return ((share @ sum(holds[name] for name in names)) > least).astype(np.float32).tocsr()

    weight = rarity(of_analytes("names", "related", "synonyms"))
    weight[0] = 0
    head_words = of_analytes("core", "long", "divisor", "challenge")
    synonyms = of_analytes("synonyms", least=0.5)
    text = {head: [sound(" ".join(bag)) for bag in fields[head]] for head in ("core", "long", "consumer")}
    first = np.unique(analyte, return_index=True)[1]
    head_grams = grams([f"{text['core'][term]} {text['long'][term]}" for term in first])
    gram_weight = rarity(head_grams)
    # A long component must not outweigh a short one merely by holding more words.
    length = np.sqrt(np.asarray(weighted(of_analytes("long", "challenge"), weight).sum(axis=1)).ravel() + 6)
    other_words = of_analytes("short", "consumer").maximum(0.6 * of_analytes("related", least=0.5))
    favour = 1 + 0.3 * (members @ sparse.diags(commonness(rank))).max(axis=1).toarray().ravel()
    matrices = {
        "by_word": (sparse.diags(3.5 * favour / length) @ head_words.maximum(0.8 * other_words)).T,
        "by_synonym": synonyms.T,
        "by_gram": unit_rows(weighted(head_grams, gram_weight)).T,
        "implied": _implied_words(synonyms, of_analytes("core", "long")),
    }
    return {
        "vocabulary": pack_texts(vocabulary),
        "weight": weight,
        "is_name": holds["names"].getnnz(axis=0) > 0,
        "familiarity": (sparse.diags(commonness(rank)) @ holds["names"]).max(axis=0).toarray().ravel(),
        "designator": np.array([*map(designator_kinds, vocabulary)], np.uint8),
        "whole_names": pack_texts(sorted({" ".join(bag) for head in ("core", "long") for bag in fields[head]})),
        "is_union": np.array([*map(_is_union, columns["component"], columns["long_name"])]),
        "is_ratio": np.array([name.endswith(("Rto", "Ratio")) for name in columns["property"]]),
        "is_panel": np.array([name.startswith(PANEL_CLASS) for name in columns["loinc_class"]]),
        "analyte": analyte,
        "gram_weight": gram_weight,
        **{name: _rarest(holds[name], weight, width) for name, width in FIELDS.items()},
        **nest("text", {head: pack_texts(texts) for head, texts in text.items()}),
        **{
            key: array
            for name, matrix in matrices.items()
            for key, array in nest(name, pack_sparse(sparse.csr_matrix(matrix, dtype=np.float32))).items()
        },
    }


def _is_union(component: str, long_name: str) -> bool:
    return bool(_UNION.search(component) or ("+" in component and _UNION.search(long_name)))


def _implied_words(synonyms: sparse.csr_matrix, head_words: sparse.csr_matrix) -> sparse.csr_matrix:
    """For each synonym, the share of its analytes that hold each word: "Hgb" implies "hemoglobin"."""
    shares = (sparse.diags(1 / np.maximum(synonyms.getnnz(axis=0), 1)) @ (synonyms.T @ head_words)).tocsr()
    shares.data[shares.data < 0.3] = 0
    shares.eliminate_zeros()
    return shares


def _rarest(holds: sparse.csr_matrix, weight: Array, width: int) -> Array:
    """Each row's rarest words, padded with word 0."""
    rows = np.repeat(np.arange(holds.shape[0]), np.diff(holds.indptr))
    order = np.lexsort((holds.indices, -weight[holds.indices], rows))
    place = np.arange(len(rows)) - holds.indptr[rows]
    table = np.zeros((holds.shape[0], width), np.int32)
    table[rows[place < width], place[place < width]] = holds.indices[order][place < width]
    return table
