"""The past tests that are nearest to a row, by name and by panel."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from catalogs.loinc.lexicon import rarity, weighted
from mapping_workbench.common.arrays import Array, places_in, unit_rows
from mapping_workbench.common.nearest import nearest_items
from predictions.engine.precedent.history import EncodedRows, History
from predictions.engine.records import Row

NEIGHBOURS, BY_NAME = 16, 64  # how many are kept, of how many with the nearest names


class Neighbours(NamedTuple):
    """For each row, the nearest past tests."""

    labels: Array
    name: Array  # cosine of the names
    overall: Array  # with unit, specimen, panel and site counted in
    panel: Array  # cosine of the panels' names
    company: Array  # and of the codes that the panels hold
    same_site: Array

    def by_panel(self, labels: Array) -> list[Array]:
        """Features for a name such as "Interpretation", which has many codes: the likest panel decides."""
        agrees = (self.labels.T[:, :, None] == labels).astype(np.float32)
        namesake = self.name > 0.99
        strengths = [self.name * self.company]
        for likeness in (self.panel, self.company):
            strengths.append(namesake * (likeness + 1 - (likeness * namesake).max(axis=1, keepdims=True)) ** 4)
        kernel = self.name**6 * np.exp(6 * (self.panel + self.company))
        kernel /= kernel.sum(axis=1, keepdims=True) + 0.5
        return [
            *((agrees * strength.T[:, :, None]).max(axis=0) for strength in strengths),
            np.einsum("nrc,rn->rc", agrees, kernel),
        ]


class PastTests:
    """A history's rows with one name, unit, specimen and label are one test, which stands under all their panels."""

    def __init__(self, history: History, test_of_row: Array, weights: Array) -> None:
        encoded, labels, rows = history.encoded, history.labels, np.arange(len(history.labels))
        firsts = np.unique(test_of_row, return_index=True)[1]
        order = np.argsort(firsts)  # by first appearance, so that nothing depends on the hashes
        self._history, self._places = history, firsts[order]
        self._labels, grams = labels[self._places], encoded.grams[self._places]
        self._gram_weight = rarity(grams)
        self._by_gram = unit_rows(weighted(grams, self._gram_weight)).T.tocsr()

        self._word_weight = rarity(encoded.panel_words)
        self._panels, panel_of_row = np.unique(encoded.key("panel"), return_inverse=True)
        named = encoded.key("panel") != 0
        shape = (len(self._panels) + 1, labels.max() + 1)
        holds = sparse.csr_matrix((named[named], (panel_of_row[named], labels[named])), shape).astype(np.float32)
        self._codes_of_panel = unit_rows(weighted(holds, rarity(holds)))
        rows_of_tests = sparse.csr_matrix((weights, (test_of_row, rows)), dtype=np.float32)[order]
        self._test_panels = [unit_rows(rows_of_tests @ panels) for panels in self._panels_of(encoded)]

    def likeness(self, rows: EncodedRows) -> Array:
        """Of each row's name to the nearest past one, from 0 to 1."""
        return np.asarray(self._by_name(rows, 1)[1][:, 0])

    def nearest(self, rows: EncodedRows, count: int, least_likeness: float) -> list[list[tuple[Row, int]]]:
        """For each row, the past tests with the nearest names and their labels, the nearest first."""
        tests, likeness = self._by_name(rows, count)
        order = np.lexsort((tests, -likeness.round(3)))
        return [
            [
                (self._history.row(self._places[test]), int(self._labels[test]))
                for test in own[places][near[places] >= least_likeness]
            ]
            for own, near, places in zip(tests, likeness, order, strict=True)
        ]

    def neighbours(self, rows: EncodedRows) -> Neighbours:
        tests, name = self._by_name(rows, BY_NAME)
        same = {
            key: self._history.encoded.key(key)[self._places[tests]] == rows.key(key)[:, None]
            for key in ("site", "unit", "specimen", "context")
        }
        owners, places = np.nonzero(name)
        panel, company = np.zeros_like(name), np.zeros_like(name)
        for cosines, ours, theirs in zip((panel, company), self._panels_of(rows), self._test_panels, strict=True):
            products = ours[owners].multiply(theirs[tests[owners, places]])
            cosines[owners, places] = np.asarray(products.sum(axis=1)).ravel()
        overall = name * (0.5 + 0.1 * sum(same.values(), np.float32(0)) + 0.1 * np.maximum(panel, company))
        best = np.argsort(-overall, axis=1, kind="stable")[:, :NEIGHBOURS]
        parts = (self._labels[tests], name, overall, panel, company, same["site"])
        return Neighbours(*(np.take_along_axis(part, best, axis=1) for part in parts))

    def _by_name(self, rows: EncodedRows, count: int) -> tuple[Array, Array]:
        query = unit_rows(weighted(rows.grams, self._gram_weight))
        return nearest_items(query, self._by_gram, count, 0.15)

    def _panels_of(self, rows: EncodedRows) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
        """Each row's panel as its words, and as the codes that it holds."""
        words = unit_rows(weighted(rows.panel_words, self._word_weight))
        return words, self._codes_of_panel[places_in(self._panels, rows.key("panel"))]
