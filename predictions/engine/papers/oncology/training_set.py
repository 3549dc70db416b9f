"""A history cut down to the distinct rows that are worth fitting on."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np

from mapping_workbench.common.arrays import Array, Arrays, factorize, pack_texts, unpack_texts
from predictions.engine.papers.oncology.settings import Hyperparameters
from predictions.engine.records import Row

STORED_FIELDS = Row._fields[:4]


class TrainingSet(NamedTuple):
    rows: Sequence[Row]
    labels: Array  # class numbers
    weights: Array

    def deduplicated(self, view: Callable[[Row], Row]) -> "TrainingSet":
        """Rows of one label that look the same in this view become one row, with their summed weight."""
        group, distinct = factorize(list(zip(map(view, self.rows), self.labels.tolist(), strict=True)))
        labels = np.array([label for _, label in distinct], np.int32)
        return TrainingSet([row for row, _ in distinct], labels, np.bincount(group, self.weights))

    def subsampled(self, settings: Hyperparameters) -> "TrainingSet":
        """A stratified sample within the limits. Every class stays, and a test's remaining rows take all its weight."""
        pairs = zip(self.rows, self.labels.tolist(), strict=True)
        test_of, _ = factorize([(row.term, row.unit, row.specimen, label) for row, label in pairs])
        shuffled = np.random.default_rng(0).permutation(len(self.rows))
        order = shuffled[np.argsort(-self.weights[shuffled], kind="stable")]
        rank = _ranks_in_group(test_of[order])
        within = rank < (settings.max_panels or len(order))
        # Each test's first row comes before any test's second, and each class's first before any class's second.
        order = order[within][np.argsort(rank[within], kind="stable")]
        kept = np.sort(order[np.argsort(_ranks_in_group(self.labels[order]), kind="stable")][: settings.max_rows])
        test = test_of[kept]
        growth = np.bincount(test_of, self.weights)[test] / np.bincount(test, self.weights[kept])[test]
        return TrainingSet([self.rows[place] for place in kept], self.labels[kept], self.weights[kept] * growth)

    def to_arrays(self) -> Arrays:
        texts = {field: pack_texts([getattr(row, field) for row in self.rows]) for field in STORED_FIELDS}
        return {**texts, "labels": self.labels, "weights": self.weights}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        columns = (unpack_texts(arrays[field]) for field in STORED_FIELDS)
        return cls(list(map(Row, *columns)), arrays["labels"], arrays["weights"])


def heaviest_classes(
    rows: Sequence[Row], labels: Sequence[str], weights: Array, limit: int | None
) -> tuple[list[str], TrainingSet]:
    """Select the labels with the most weight, sorted, and their rows."""
    label_of, distinct = factorize(labels)
    totals = np.bincount(label_of, weights)
    classes = sorted(distinct[label] for label in np.argsort(-totals, kind="stable")[:limit] if totals[label] > 0)
    if not classes:
        raise ValueError("The published models need at least one mapping to learn from.")
    number = {label: place for place, label in enumerate(classes)}
    numbers = np.array([number.get(label, -1) for label in distinct], np.int32)[label_of]
    kept = np.flatnonzero((numbers >= 0) & (weights > 0))
    return classes, TrainingSet([rows[place] for place in kept.tolist()], numbers[kept], weights[kept].astype(float))


def _ranks_in_group(groups: Array) -> Array:
    """Count, for each item, how many of its group come before it."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks
