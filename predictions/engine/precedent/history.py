"""Rows and past mappings, in the form in which they are compared."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self
from zlib import crc32

import numpy as np
from scipy import sparse

from catalogs.files.cells import code_of_test
from catalogs.loinc.lexicon import grams, sound
from mapping_workbench.common.arrays import Array, factorize, incidence
from predictions.engine.catalog import Catalog
from predictions.engine.reading.rows import Reading, read_row
from predictions.engine.reading.same_test import same_test_key
from predictions.engine.records import Example, Row, Trust

TRUST_WEIGHTS = {Trust.SUSPECT: 0.2, Trust.IMPORTED: 1.0, Trust.BULK: 0.7, Trust.SINGLE: 1.5, Trust.APPROVED: 2.0}
WORD_SPACE = 2**18


def _keys(reading: Reading) -> dict[str, object]:
    site, name, unit, specimen = reading.row.site, reading.term.key, reading.unit_key, reading.specimen.key
    return {
        "row": (site, name, unit, specimen, reading.panel.key),
        "test": same_test_key(reading),
        "local_code": reading.row.code and (site, code_of_test(reading.row.code, reading.row.term), unit, specimen),
        "named": (site, name, unit, specimen, reading.draw),
        "name": (site, name),
        "anywhere": (name, reading.unit.dimensions, reading.unit.remarks, reading.specimens, reading.draw),
        "panel": reading.panel.key and (site, reading.panel.key),
        "unit": (site, unit),
        "specimen": (site, specimen, reading.specimens),
        "context": (site, reading.unit.dimensions, reading.specimens, reading.methods, reading.timing),
        "site": (site,),
        "all": (),
    }


KEYS = {name: place for place, name in enumerate(_keys(read_row(Row(""))))}


class EncodedRows(NamedTuple):
    """Rows as the memory compares them."""

    keys: Array  # a hash for each of KEYS; 0 where the row has no such key
    grams: sparse.csr_matrix
    name_words: sparse.csr_matrix
    panel_words: sparse.csr_matrix

    @classmethod
    def of(cls, readings: Sequence[Reading]) -> Self:
        keys = np.array([list(map(hash, _keys(reading).values())) for reading in readings], np.int64)
        names, distinct = factorize([reading.term.tokens for reading in readings])
        return cls(
            keys.reshape(len(readings), len(KEYS)),
            grams([sound(" ".join(tokens)) for tokens in distinct])[names],
            _hashed_words([reading.term.tokens for reading in readings]),
            _hashed_words([reading.panel.tokens for reading in readings]),
        )

    def take(self, places: Array | slice) -> Self:
        return type(self)(*(part[places] for part in self))

    def followed_by(self, later: Self) -> Self:
        return type(self)(*map(_stacked, self, later))

    def key(self, name: str) -> Array:
        return self.keys[:, KEYS[name]]


def _stacked(first: Any, later: Any) -> Any:
    if isinstance(first, EncodedRows):
        return first.followed_by(later)
    return sparse.vstack([first, later], "csr") if sparse.issparse(first) else np.concatenate([first, later])


def _hashed_words(texts: Sequence[tuple[str, ...]]) -> sparse.csr_matrix:
    numbers, distinct = factorize(texts)
    return incidence([sorted({crc32(word.encode()) % WORD_SPACE for word in text}) for text in distinct], WORD_SPACE)[
        numbers
    ]


class History(NamedTuple):
    """The usable mappings, oldest first. A label is a term's place in the catalog, or its size for EXCLUDED."""

    readings: Array
    encoded: EncodedRows
    labels: Array
    trust: Array
    weights: Array

    @classmethod
    def of(cls, catalog: Catalog, examples: Sequence[Example]) -> Self:
        usable = [example for example in examples if catalog.number(example.label, -1) >= 0]
        readings = [read_row(example.row) for example in usable]
        return cls(
            np.fromiter(readings, object, len(readings)),
            EncodedRows.of(readings),
            np.array([catalog.number(example.label, -1) for example in usable], np.int64),
            np.array([example.trust.value for example in usable], str),
            np.array([TRUST_WEIGHTS[example.trust] for example in usable], np.float32),
        )

    def take(self, places: Array) -> Self:
        if places.dtype == bool and places.all():
            return self
        parts = (self.labels, self.trust, self.weights)
        return type(self)(self.readings[places], self.encoded.take(places), *(part[places] for part in parts))

    def followed_by(self, later: Self) -> Self:
        return type(self)(*map(_stacked, self, later))
