"""The study's two ways of turning a row's free text into numbers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from rapidfuzz import fuzz, process
from scipy import sparse

from mapping_workbench.common.arrays import (
    Array,
    Arrays,
    factorize,
    incidence,
    pack_sparse,
    pack_texts,
    unpack_sparse,
    unpack_texts,
)
from predictions.engine.papers.oncology.factored_matrix import FactoredMatrix
from predictions.engine.papers.oncology.settings import Hyperparameters
from predictions.engine.records import Row

TERM_SHARE, UNIT_SHARE = 0.8, 0.2
FIELD_SCALES = {"term": 1, "unit": 0.5, "specimen": 0.5, "panel": 0.35}


@dataclass(frozen=True)
class LevenshteinEncoder:
    """Each code has a column: the Levenshtein ratio of the row's term and unit to the code's name and example units."""

    names: Sequence[str]
    units: Sequence[str]

    @staticmethod
    def view(row: Row) -> Row:
        """What this encoder sees of a row."""
        return Row(row.term.lower(), row.unit.lower())

    def encode(self, rows: Sequence[Row]) -> FactoredMatrix:
        term_of, terms = factorize([row.term for row in rows])
        unit_of, units = factorize([row.unit for row in rows])
        left = sparse.hstack(
            [
                TERM_SHARE * incidence(term_of[:, None].tolist(), len(terms)),
                UNIT_SHARE * incidence(unit_of[:, None].tolist(), len(units)),
            ],
            format="csr",
        )
        return FactoredMatrix(left, np.vstack([ratios(terms, self.names), ratios(units, self.units)]))

    def to_arrays(self) -> Arrays:
        return {"names": pack_texts(self.names), "units": pack_texts(self.units)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(unpack_texts(arrays["names"]), unpack_texts(arrays["units"]))


def ratios(texts: Sequence[str], targets: Sequence[str]) -> Array:
    return process.cdist(texts, targets, scorer=fuzz.ratio, processor=str.lower, dtype=np.float32) / 100


@dataclass(frozen=True)
class TokenEncoder:
    """Each field and label has a column, which counts how often the field's tokens were mapped to that label."""

    vocabulary: dict[str, int]  # "field token" to its row of `counts`
    counts: sparse.csr_matrix
    settings: Hyperparameters

    @classmethod
    def fit(cls, rows: Sequence[Row], labels: Array, weights: Array, settings: Hyperparameters) -> Self:
        """`labels` are class numbers, from 0."""
        vocabulary: dict[str, int] = {}
        blocks = []
        for field in settings.token_fields:
            text_of, bags = _tokens(rows, field, settings)
            first = len(vocabulary)
            numbers = [[vocabulary.setdefault(token, len(vocabulary)) - first for token in bag] for bag in bags]
            if len(vocabulary) > first:
                mapped = sparse.csr_matrix((weights, (text_of, labels)), dtype=np.float32)
                blocks.append(incidence(numbers, len(vocabulary) - first).T @ mapped)
        counts = sparse.block_diag(blocks, "csr") if blocks else sparse.csr_matrix((0, 0), dtype=np.float32)
        if settings.scale_tokens:
            # Every token gets unit length, since raw counts let "serum" drown the name of a rare test.
            counts.data /= np.repeat(np.asarray(counts.sum(axis=1)).ravel(), np.diff(counts.indptr))
            np.sqrt(counts.data, out=counts.data)
        return cls(vocabulary, counts, settings)

    @staticmethod
    def view(row: Row) -> Row:
        """What this encoder sees of a row."""
        return Row(row.term, row.unit, row.panel, row.specimen)

    def encode(self, rows: Sequence[Row]) -> FactoredMatrix:
        left = sparse.csr_matrix((len(rows), len(self.vocabulary)), dtype=np.float32)
        for field in self.settings.token_fields:
            text_of, bags = _tokens(rows, field, self.settings)
            known = [[self.vocabulary[token] for token in bag if token in self.vocabulary] for bag in bags]
            holds = incidence(known, len(self.vocabulary))
            if self.settings.scale_tokens:
                # Many panels' names run together must not drown the term.
                sizes = np.diff(holds.indptr)
                holds.data *= FIELD_SCALES[field] / np.sqrt(np.repeat(sizes, sizes))
            left += holds[text_of]
        return FactoredMatrix(left, self.counts)

    def to_arrays(self) -> Arrays:
        return {"vocabulary": pack_texts(list(self.vocabulary)), **pack_sparse(self.counts)}

    @classmethod
    def from_arrays(cls, arrays: Arrays, settings: Hyperparameters) -> Self:
        vocabulary = {token: number for number, token in enumerate(unpack_texts(arrays["vocabulary"]))}
        return cls(vocabulary, unpack_sparse(arrays), settings)


def _tokens(rows: Sequence[Row], field: str, settings: Hyperparameters) -> tuple[Array, list[list[str]]]:
    """The number of each row's text in this field, and each distinct text's set of tokens."""
    text_of, texts = factorize([getattr(row, field) for row in rows])
    split = re.compile(settings.token_pattern).findall
    return text_of, [[f"{field} {token}" for token in dict.fromkeys(split(text.lower()))] for text in texts]
