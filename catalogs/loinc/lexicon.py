"""The words of a LOINC release, arranged so that many local names can be matched against it at once.

Terms that measure the same thing under the same name share an *analyte*. Candidates are retrieved by analyte,
and then told apart by their other axes.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property, lru_cache

import numpy as np
from scipy import sparse

from catalogs.loinc.cues import METHOD, SPECIMEN, words_in
from catalogs.loinc.panels import PANEL_CLASS
from catalogs.loinc.structure import designator_kinds, parse_structure
from catalogs.loinc.text import words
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

# A term's words, by where they stand, and how many of the rarest are kept. Those of the system and the method are
# only the ones that no cue covers, such as "spun" or "Wright".
HEADS = {"core": 8, "long": 8, "short": 6, "consumer": 6, "divisor": 3, "challenge": 6, "system": 3, "method": 4}
# As in "Calcium.ionized", "Cholesterol.non HDL" and "Doxepin+Nordoxepin".
MARKS = {"fraction": 5, "negated": 1, "first_addend": 4, "last_addend": 4}
BAGS = {"names": 26, "related": 36, "synonyms": 22}
FIELDS = HEADS | MARKS | BAGS
GRAM_SPACE = 2**16

_LONG_NAME_TAIL = re.compile(r" \[| in (?![A-Z]{3})| of | by | --")
_LONG_NAME_SYSTEM = re.compile(r"(?:\] (?:in|of|on|for)| in(?! [A-Z]{2}L)| of) (?!.*\])(.*)")
_LONG_NAME_METHOD = re.compile(r" (?:by|for) ")
# Stains and cultures: the component is the same for hundreds of tests, and people name them by the method.
_NAMED_BY_METHOD = ("Microscopic observation", "Bacteria identified", "Fungus identified", "Virus identified")
_DIVISION = re.compile(r"/(?![^(]*\))")
# An antibody's class and a cell's markers have checks of their own, and "total" is what a plain name means.
_NO_FRACTION = re.compile(r"Ig[ADEGM]|CD\d|total|RAST|segmented")
_UNION = re.compile(r"\b(?!CD)\w{1,3}(?:\+| & )\w{1,3}\b")
_SUM = re.compile(r"(?<=\w\w\w\w)\+(?=[\w-]{4})")
_CORRECTION = re.compile(r"(?:corrected|adjusted) (?:for|to) (?!background)")
_STOP_WORDS = frozenset({"in", "of", "by", "or", "and", "the", "for", "to", "with", "sp", "xxx"})
_FILLERS = frozenset({"method", "specimen", "system", "from", "assay", "nominal", "narrative", "platelet", "poor"})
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
    def spellings(self) -> dict[str, Array]:
        """Each term's core, long and consumer heads as plain strings."""
        return {
            head: np.array(unpack_texts(self._arrays[f"text.{head}"]), object) for head in ("core", "long", "consumer")
        }


def commonness(rank: Array) -> Array:
    """1 for the commonest test, down to 0 for an unranked one."""
    return np.where(rank > 0, 1 - np.log(np.maximum(rank, 1) + 20) / 11, 0).astype(np.float32) * 1.38


def build_lexicon(columns: Mapping[str, Sequence[str]], rank: Array) -> Arrays:
    """From the text columns and ranks of the terms that can be suggested."""
    fields = _read_fields(columns)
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
        "is_union": np.array([bool(_UNION.search(component)) for component in columns["component"]]),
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


def _read_fields(columns: Mapping[str, Sequence[str]]) -> dict[str, list[list[str]]]:
    @cache
    def content(text: str) -> list[str]:
        return [word for word in words(text) if word not in _STOP_WORDS]

    cued = words_in(SPECIMEN | METHOD) | _FILLERS
    fields: dict[str, list[list[str]]] = {name: [] for name in FIELDS}
    names = ("component", "long_name", "short_name", "display_name", "consumer_name", "related_names", "method")
    components = set(columns["component"])
    axis_words = _axis_words(columns["short_name"], columns["component"], columns["long_name"])
    for component, long, short, display, consumer, related, method in zip(
        *map(columns.__getitem__, names), strict=True
    ):
        measured, _, challenge = component.partition("^")
        core, *divisor = _DIVISION.split(measured, maxsplit=1)
        long_head = _LONG_NAME_TAIL.split(long, maxsplit=1)[0]
        if component.startswith(_NAMED_BY_METHOD) and method:
            long_head = long.partition(" by ")[2].partition(" --")[0] or long_head
        if core == "Interpretation":  # of what, only its long name says
            core = long_head
        synonyms = related.split("; ")
        named, *how = _LONG_NAME_METHOD.split(long.partition(" --")[0], maxsplit=1)
        where = _LONG_NAME_SYSTEM.findall(named)
        heads = {
            "core": content(core),
            "long": content(_DIVISION.split(re.sub(r" \(.*?\)", "", long_head), maxsplit=1)[0]),
            "short": [word for word in content(short) if word not in axis_words],
            "consumer": content(consumer.rpartition(",")[0] or consumer),
            "fraction": _fraction(core, challenge.partition("^")[2], long_head, components),
            "negated": list(parse_structure(core).negated) if "non" in core.lower() else [],
            **dict(zip(("first_addend", "last_addend"), _addends(long_head), strict=True)),
            "divisor": content("".join(divisor)),
            "challenge": content(long.partition(" --")[2] or challenge),
            "system": [word for word in content("".join(where)) if word not in cued],
            "method": [word for word in content("".join(how) if method else "") if word not in cued],
        }
        own = [word for text in (component, long, short, display, consumer, method) for word in content(text)]
        initials = ["".join(word[0] for word in heads[head]) for head in ("core", "long") if len(heads[head]) > 2]
        whole = [heads["core"], heads["long"], heads["short"], heads["consumer"], *map(content, synonyms)]
        bags = {
            "names": own,
            "related": list({word for synonym in synonyms for word in content(synonym)}.difference(own)) + initials,
            "synonyms": ["".join(phrase) for phrase in whole if len(phrase) <= 4],
        }
        for name, bag in (heads | bags).items():
            fields[name].append(bag)
    return fields


def _fraction(core: str, adjustment: str, long_head: str, components: set[str]) -> list[str]:
    """The words that set a term apart from its plain analyte, if LOINC has that too: "ionized", or "corrected"."""
    if core in components and _CORRECTION.match(adjustment):
        return [word for word in words(adjustment) if word not in _STOP_WORDS]
    whole, _, part = core.rpartition(".")
    if _NO_FRACTION.match(part) or not (whole in components or f"{whole}.total" in components):
        return []
    return [
        word for word in words(f"{part} {long_head.partition('/')[0]}") if word not in {*words(whole), *_STOP_WORDS}
    ]


def _addends(name: str) -> tuple[list[str], list[str]]:
    """For a sum of analytes, the words that only its first part has, and those that only its last part has."""
    first, *others = _SUM.split(re.sub(r" \(.*?\)|(?<=\w) (Ig[ADEGM] )?(Ab|Ag|[DR]NA)$", "", name.partition("/")[0]))
    if not others or "CD" in name:
        return [], []
    one, other = words(first), words(others[-1])
    return [word for word in one[-2:] if word not in other], [word for word in other[:2] if word not in one]


def _axis_words(short_names: Iterable[str], components: Iterable[str], long_names: Iterable[str]) -> set[str]:
    """The words of short names that abbreviate a system, property or method: they go with all sorts of analytes."""
    analytes: dict[str, set[str]] = {}
    in_heads: dict[str, int] = {}
    uses: dict[str, int] = {}
    for short, component, long in zip(short_names, components, long_names, strict=True):
        head = set(words(component))
        for word in set(words(short)):
            analytes.setdefault(word, set()).add(long[:4])
            uses[word] = uses.get(word, 0) + 1
            in_heads[word] = in_heads.get(word, 0) + (word in head)
    return {word for word, seen in analytes.items() if len(seen) > 12 and in_heads[word] < uses[word] / 4}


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
