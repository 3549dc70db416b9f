"""What past mappings say about a row: the same test before, near names, and the site's conventions.

Nothing here is trained. It is counted afresh from today's mappings, so a decision counts at once.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self
from zlib import crc32

import numpy as np
from scipy import sparse
from sparse_dot_topn import sp_matmul_topn

from catalogs.loinc.arrays import Array, factorize, incidence, unit_rows
from catalogs.loinc.lexicon import grams, rarity, sound, weighted
from predictions.engine.catalog import Catalog
from predictions.engine.likeness import same_test_key
from predictions.engine.reading import Reading, read_row
from predictions.engine.records import Example, Row, Trust

TRUST_WEIGHTS = {Trust.SUSPECT: 0.2, Trust.IMPORTED: 1.0, Trust.BULK: 0.7, Trust.SINGLE: 1.5, Trust.APPROVED: 2.0}
NEIGHBOURS = 16
WORD_SPACE = 2**18

SHAPE = ("property", "time", "system", "scale", "method")
# A tally counts, among the past rows that share a key with this row, those whose code shares axes with the candidate.
CODE = ("component", *SHAPE)
PRECEDENT_TALLIES = [
    *((key, CODE) for key in ("row", "test", "local_code", "named", "name", "anywhere", "panel", "site", "all")),
    ("name", ("component",)),
    ("site", ("component",)),
]
CONVENTION_TALLIES = [
    *(("panel", axes) for axes in (("system",), ("method",), ("property",), ("loinc_class",), SHAPE)),
    *(("unit", axes) for axes in (("property",), ("loinc_class",), SHAPE)),
    ("specimen", ("system",)),
    ("context", SHAPE),
    *(("site", ("loinc_class", *axes)) for axes in ((), ("method",), ("system",), ("property",), SHAPE)),
]
WORD_AXES = (("system",), ("method",), ("property",), SHAPE)


def _keys(reading: Reading) -> dict[str, object]:
    site, name, unit, specimen = reading.row.site, reading.term.key, reading.unit_key, reading.specimen.key
    return {
        "row": (site, name, unit, specimen, reading.panel.key),
        "test": same_test_key(reading),
        "local_code": reading.row.code and (site, reading.row.code, unit, specimen),
        "named": (site, name, unit, specimen),
        "name": (site, name),
        "anywhere": (name, reading.unit.dimensions, reading.specimens),
        "panel": reading.panel.key and (site, reading.panel.key),
        "unit": (site, unit),
        "specimen": (site, specimen, reading.specimens),
        "context": (site, reading.unit.dimensions, reading.specimens, reading.methods, reading.timing),
        "site": (site,),
        "all": (),
    }


KEYS = {name: place for place, name in enumerate(_keys(read_row(Row(""))))}


class Encoded(NamedTuple):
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
    if isinstance(first, Encoded):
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
    encoded: Encoded
    labels: Array
    trust: Array
    weights: Array

    @classmethod
    def of(cls, catalog: Catalog, examples: Sequence[Example]) -> Self:
        usable = [example for example in examples if catalog.number(example.label, -1) >= 0]
        readings = [read_row(example.row) for example in usable]
        return cls(
            np.fromiter(readings, object, len(readings)),
            Encoded.of(readings),
            np.array([catalog.number(example.label, -1) for example in usable], np.int64),
            np.array([example.trust.value for example in usable], str),
            np.array([TRUST_WEIGHTS[example.trust] for example in usable], np.float32),
        )

    def take(self, places: Array) -> Self:
        parts = (self.labels, self.trust, self.weights)
        return type(self)(self.readings[places], self.encoded.take(places), *(part[places] for part in parts))

    def followed_by(self, later: Self) -> Self:
        return type(self)(*map(_stacked, self, later))


class Tally:
    def __init__(self, keys: Array, axis: Array, labels: Array, weights: Array) -> None:
        self._axis = axis
        self._keys, numbers = np.unique(keys, return_inverse=True)
        shape = (len(self._keys) + 1, axis.max() + 1)
        self._table = sparse.csr_matrix((weights * (keys != 0), (numbers, axis[labels])), shape)
        self._totals = np.asarray(self._table.sum(axis=1))

    def count(self, keys: Array, labels: Array) -> tuple[Array, Array]:
        """For each row, the weight that agrees with each of its labels, and the weight in all."""
        places = np.minimum(self._keys.searchsorted(keys), len(self._keys) - 1)
        places[self._keys[places] != keys] = len(self._keys)
        agreeing = self._table[np.repeat(places, labels.shape[1]), self._axis[labels].ravel()]
        return np.asarray(agreeing).reshape(labels.shape), self._totals[places]


class Neighbours(NamedTuple):
    """For each row, the nearest past tests."""

    labels: Array
    name: Array  # cosine of the names
    overall: Array  # with unit, specimen, panel and site counted in
    panel: Array
    same_site: Array


class Memory:
    def __init__(self, catalog: Catalog, history: History) -> None:
        self.history = history
        self._catalog = catalog
        encoded, labels = history.encoded, history.labels
        tests = np.unique(
            encoded.key("test") * 1_000_003 + labels, return_index=True, return_inverse=True, return_counts=True
        )
        first = np.sort(tests[1])
        test_of_row = first.searchsorted(tests[1])[tests[2]]
        # A test that stands under fifty panels is one example of a convention, not fifty.
        once = history.weights / tests[3][tests[2]]
        self._tallies = {
            (key, axes): Tally(encoded.key(key), catalog.label_axis(axes), labels, weights)
            for tallies, weights in ((PRECEDENT_TALLIES, history.weights), (CONVENTION_TALLIES, once))
            for key, axes in tallies
        }
        self._sites_with_codes = np.unique(encoded.key("site")[encoded.key("local_code") != 0])
        by_person = np.isin(history.trust, [Trust.SINGLE, Trust.APPROVED])
        self._decided = {
            (test, code): label
            for test, local_code, label in np.c_[encoded.key("test"), encoded.key("local_code"), labels][
                by_person
            ].tolist()
            for code in (local_code, 0)
        }
        self._tests, self._test_labels = encoded.take(first), labels[first]
        self._gram_weight = rarity(self._tests.grams)
        self._by_gram = unit_rows(weighted(self._tests.grams, self._gram_weight)).T.tocsr()
        self._panel_weight = rarity(encoded.panel_words)
        rows_of_tests = sparse.csr_matrix((once, (test_of_row, np.arange(len(labels)))), dtype=np.float32)
        self._test_panels = unit_rows(rows_of_tests @ unit_rows(weighted(encoded.panel_words, self._panel_weight)))
        self._word_tables = {
            (field, axes): _WordTable(
                getattr(encoded, field), encoded.key("site"), catalog.label_axis(axes), labels, once
            )
            for field in ("panel_words", "name_words")
            for axes in WORD_AXES
        }

    def count(self, key: str, rows: Encoded, labels: Array, axes: tuple[str, ...] = CODE) -> tuple[Array, Array]:
        return self._tallies[key, axes].count(rows.key(key), labels)

    def under_new_code(self, rows: Encoded) -> Array:
        """Where the site gives local codes, a new one warns that a familiar name may be another test."""
        seen = self._has_past("local_code", rows)
        return np.asarray((rows.key("local_code") != 0) & ~seen & np.isin(rows.key("site"), self._sites_with_codes))

    def knows_site(self, rows: Encoded) -> Array:
        return self._has_past("site", rows)

    def decided(self, rows: Encoded) -> Array:
        """What a person last chose for this very test, or -1. A local code with a past of its own keeps to that."""
        keys = zip(
            rows.key("test").tolist(),
            (rows.key("local_code") * self._has_past("local_code", rows)).tolist(),
            strict=True,
        )
        return np.array([self._decided.get(key, -1) for key in keys])

    def excluded_before(self, rows: Encoded) -> Array:
        """Whether this very row was only ever excluded. The ranker would still offer the code that its words name."""
        excluded, total = self.count("row", rows, np.full((len(rows.keys), 1), self._catalog.size))
        return np.asarray(excluded[:, 0] > 0.99 * total[:, 0])

    def neighbours(self, rows: Encoded) -> Neighbours:
        query = unit_rows(weighted(rows.grams, self._gram_weight))
        found = sp_matmul_topn(query, self._by_gram, top_n=3 * NEIGHBOURS, threshold=0.15)
        tests, name = padded(found, 3 * NEIGHBOURS)
        same = {
            key: self._tests.key(key)[tests] == rows.key(key)[:, None]
            for key in ("site", "unit", "specimen", "context")
        }
        panels = unit_rows(weighted(rows.panel_words, self._panel_weight))
        owners, places = np.nonzero(name)
        panel = np.zeros_like(name)
        panel[owners, places] = np.asarray(
            panels[owners].multiply(self._test_panels[tests[owners, places]]).sum(axis=1)
        ).ravel()
        overall = name * (0.5 + 0.1 * sum(same.values(), np.float32(0)) + 0.1 * panel)
        best = np.argsort(-overall, axis=1, kind="stable")[:, :NEIGHBOURS]
        parts = (self._test_labels[tests], name, overall, panel, same["site"])
        return Neighbours(*(np.take_along_axis(part, best, axis=1) for part in parts))

    def precedents(self, rows: Encoded, near: Neighbours, labels: Array) -> list[Array]:
        """Features that tell how this very test, or one named like it, was mapped."""
        features = self._tally_features(PRECEDENT_TALLIES, rows, labels)
        kernel = near.overall**6
        kernel /= kernel.sum(axis=1, keepdims=True) + 0.02
        for axes in (CODE, ("component",), SHAPE):
            axis = self._catalog.label_axis(axes)
            agrees = (axis[near.labels].T[:, :, None] == axis[labels]).astype(np.float32)
            strengths = [near.overall] + [near.name, near.name * near.panel, near.name * near.same_site] * (
                axes != SHAPE
            )
            features += [(agrees * strength.T[:, :, None]).max(axis=0) for strength in strengths]
            features.append(np.einsum("nrc,rn->rc", agrees, kernel))
        features += [self.under_new_code(rows)[:, None], near.overall[:, :1], near.name.max(axis=1, keepdims=True)]
        return features + self._word_features("name_words", rows, labels)

    def conventions(self, rows: Encoded, labels: Array) -> list[Array]:
        """Features that tell what sort of code the site gives to rows like this one."""
        return self._tally_features(CONVENTION_TALLIES, rows, labels) + self._word_features("panel_words", rows, labels)

    def _has_past(self, key: str, rows: Encoded) -> Array:
        return self.count(key, rows, np.zeros((len(rows.keys), 1), int))[1][:, 0] > 0

    def _tally_features(self, tallies: list[tuple[str, tuple[str, ...]]], rows: Encoded, labels: Array) -> list[Array]:
        features, totals = [], {}
        for key, axes in tallies:
            agreeing, total = self.count(key, rows, labels, axes)
            totals[key] = total / (total + (100 if key in ("site", "all") else 1))
            features.append(agreeing / (agreeing + 2))
            if key not in ("site", "all"):
                features.append(agreeing / (total + 0.3))
            elif axes[0] == "loinc_class" and len(axes) > 1:
                features.append(agreeing / (self.count(key, rows, labels, axes[:1])[0] + 1))
        return features + list(totals.values())

    def _word_features(self, field: str, rows: Encoded, labels: Array) -> list[Array]:
        return [
            self._word_tables[field, axes].support(getattr(rows, field), rows.key("site"), labels) for axes in WORD_AXES
        ]


class _WordTable:
    """How strongly each of a site's words goes with each value of an axis."""

    def __init__(self, words: sparse.csr_matrix, sites: Array, axis: Array, labels: Array, weights: Array) -> None:
        self._sites, firsts = np.unique(sites, return_index=True)
        self._site_numbers = firsts.argsort().argsort()  # by first appearance, since hashes differ between processes
        values, columns = np.unique(axis[labels], return_inverse=True)
        column_of_value = np.full(axis.max() + 1, len(values))
        column_of_value[values] = np.arange(len(values))
        self._column = column_of_value[axis]
        labelled = sparse.csr_matrix((weights, (np.arange(len(labels)), columns)), (len(labels), len(values) + 1))
        counts = (self._of_site(words, sites).T @ labelled).tocsr()
        shares = sparse.diags(1 / (np.asarray(counts.sum(axis=1)).ravel() + 1)) @ counts
        # A word that always goes with one value has much to say; one that goes with all has little.
        self._say = np.asarray(shares.power(2).sum(axis=1), np.float32).ravel()
        self._shares = (sparse.diags(self._say) @ shares).astype(np.float32).tocsr()

    def support(self, words: sparse.csr_matrix, sites: Array, labels: Array) -> Array:
        words = self._of_site(words, sites)
        support = np.take_along_axis((words @ self._shares).toarray(), self._column[labels], axis=1)
        return np.asarray(support / (words @ self._say + 0.1)[:, None])

    def _of_site(self, words: sparse.csr_matrix, sites: Array) -> sparse.csr_matrix:
        places = np.minimum(self._sites.searchsorted(sites), len(self._sites) - 1)
        numbers = np.where(self._sites[places] == sites, self._site_numbers[places], -1).repeat(np.diff(words.indptr))
        indices = (words.indices + numbers * 7919) % WORD_SPACE
        return sparse.csr_matrix((words.data * (numbers >= 0), indices, words.indptr), words.shape)


def padded(matrix: sparse.csr_matrix, width: int) -> tuple[Array, Array]:
    """A sparse matrix's columns and values as rows of equal length, padded with zeros."""
    filled = np.arange(width) < np.diff(matrix.indptr)[:, None]
    columns, values = np.zeros(filled.shape, np.int64), np.zeros(filled.shape, np.float32)
    columns[filled], values[filled] = matrix.indices, matrix.data
    return columns, values
