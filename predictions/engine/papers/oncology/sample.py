"""A history cut down to the distinct rows that are worth fitting on."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np

from mapping_workbench.common.arrays import Array, Arrays, factorize, pack_texts, unpack_texts
from predictions.engine.papers.oncology.settings import Settings
from predictions.engine.records import Row

STORED_FIELDS = Row._fields[:4]


class Sample(NamedTuple):
    rows: Sequence[Row]
    labels: Array  # class numbers
    weights: Array

    def merged(self, view: Callable[[Row], Row]) -> "Sample":
        """One row, with their summed weight, for those of a label that look the same in this view."""
        group, distinct = factorize(list(zip(map(view, self.rows), self.labels.tolist(), strict=True)))
        labels = np.array([label for _, label in distinct], np.int32)
        return Sample([row for row, _ in distinct], labels, np.bincount(group, self.weights))

    def thinned(self, settings: Settings) -> "Sample":
        """Within the settings' limits. Every class stays, and rows that stay take on their like rows' weight."""
        labelled = zip(self.rows, self.labels.tolist(), strict=True)
        test_of, _ = factorize([(row.term, row.unit, row.specimen, label) for row, label in labelled])
        shuffled = np.random.default_rng(0).permutation(len(self.rows))
        order = shuffled[np.argsort(-self.weights[shuffled], kind="stable")]
        turn = _turns(test_of[order])
        within = turn < (settings.max_panels or len(order))
        # Each test's first row comes before any test's second, and each class's first before any class's second.
        order = order[within][np.argsort(turn[within], kind="stable")]
        kept = np.sort(order[np.argsort(_turns(self.labels[order]), kind="stable")][: settings.max_rows])
        test = test_of[kept]
        growth = np.bincount(test_of, self.weights)[test] / np.bincount(test, self.weights[kept])[test]
        return Sample([self.rows[place] for place in kept], self.labels[kept], self.weights[kept] * growth)

    def to_arrays(self) -> Arrays:
        texts = {field: pack_texts([getattr(row, field) for row in self.rows]) for field in STORED_FIELDS}
        return {**texts, "labels": self.labels, "weights": self.weights}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        columns = (unpack_texts(arrays[field]) for field in STORED_FIELDS)
        return cls(list(map(Row, *columns)), arrays["labels"], arrays["weights"])


def heaviest_classes(
    rows: Sequence[Row], labels: Sequence[str], weights: Array, limit: int | None
) -> tuple[list[str], Sample]:
    """The labels with the most weight, sorted, and their rows."""
    label_of, distinct = factorize(labels)
    totals = np.bincount(label_of, weights)
    classes = sorted(distinct[label] for label in np.argsort(-totals, kind="stable")[:limit] if totals[label] > 0)
    if not classes:
        raise ValueError("The published models need at least one mapping to learn from.")
    number = {label: place for place, label in enumerate(classes)}
    numbers = np.array([number.get(label, -1) for label in distinct], np.int32)[label_of]
    kept = np.flatnonzero((numbers >= 0) & (weights > 0))
    return classes, Sample([rows[place] for place in kept.tolist()], numbers[kept], weights[kept].astype(float))


def _turns(groups: Array) -> Array:
    """For each item, how many of its group come before it."""
    order = np.argsort(groups, kind="stable")
    turns = np.empty(len(groups), np.int64)
    turns[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return turns
