"""The study's system as one voter."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from catalogs.loinc.index import LoincIndex
from mapping_workbench.common.arrays import (
    Array,
    Arrays,
    nest,
    nested,
    pack_sparse,
    pack_texts,
    unpack_sparse,
    unpack_texts,
)
from predictions.engine.papers.oncology.ensemble import Ballots
from predictions.engine.papers.oncology.sample import heaviest_classes
from predictions.engine.papers.va.classifiers import Fitted, fit_classifier, pack_classifier, unpack_classifier
from predictions.engine.papers.va.crosswalk import Crosswalk, release_crosswalk
from predictions.engine.papers.va.features import Encoder
from predictions.engine.papers.va.labels import equivalence_key, equivalent, held_back, rolled_up
from predictions.engine.papers.va.settings import FAST, Settings
from predictions.engine.records import Row

BLOCK_ROWS = 1024


@dataclass(frozen=True)
class NoisyLabelForest:
    """It votes in equivalence keys: each of its `classes` stands for every code that differs from it in method only."""

    classes: list[str]
    keys: frozenset[str]
    encoder: Encoder
    condensing: Array | sparse.csr_matrix
    classifier: Fitted

    @classmethod
    def fit(
        cls,
        index: LoincIndex,
        rows: Sequence[Row],
        labels: Sequence[str],
        weights: Array,
        settings: Settings = FAST,
        unlabelled: Sequence[Row] = (),
    ) -> Self:
        """`unlabelled` rows only show which tokens are over-frequent at their sites."""
        labels = rolled_up(index, labels, weights)
        weights = weights * ~held_back(rows, labels, settings.holding)
        classes, history = heaviest_classes(rows, labels, weights, settings.fitting.max_classes)
        sample = history.merged(lambda row: _view(row, settings)).thinned(settings.fitting)
        terms = [term for term in map(index.term, classes) if term]
        crosswalk = release_crosswalk(index) if settings.whole_release else Crosswalk.of(terms)
        encoder, encoded = Encoder.fit(crosswalk, sample.rows, unlabelled, settings)
        condensing = encoder.condensing(encoded, sample, settings)
        classifier = fit_classifier(encoded @ condensing, sample.labels, sample.weights, settings)
        keys = frozenset(equivalence_key(index, label) for label in classes)
        return cls(classes, keys, encoder, condensing, classifier)

    def vote(self, rows: Sequence[Row]) -> Ballots:
        choices, probability = np.zeros(len(rows), np.int32), np.zeros(len(rows), np.float32)
        for start in range(0, len(rows), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            shares = self.classifier.probabilities(self.encoder.encode(rows[block]) @ self.condensing)
            choices[block], probability[block] = shares.argmax(axis=1), shares.max(axis=1)
        return Ballots(np.array(self.classes)[choices], probability)

    def knows(self, index: LoincIndex, code: str) -> bool:
        """Whether it could vote for this code or an equivalent."""
        return equivalence_key(index, code) in self.keys

    def reclassify(self, index: LoincIndex, rows: Sequence[Row], codes: Sequence[str]) -> Ballots:
        """As `vote`, but a row keeps the code that it has where the vote is equivalent to it."""
        votes, probability = self.vote(rows)
        pairs = zip(codes, votes.tolist(), strict=True)
        return Ballots(np.array([code if equivalent(index, code, vote) else vote for code, vote in pairs]), probability)

    def to_arrays(self) -> Arrays:
        condensing = self.condensing
        return {
            "classes": pack_texts(self.classes),
            "keys": pack_texts(sorted(self.keys)),
            **nest("encoder", self.encoder.to_arrays()),
            **(nest("condensing", pack_sparse(condensing)) if sparse.issparse(condensing) else {"dense": condensing}),
            **nest("classifier", pack_classifier(self.classifier)),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(
            unpack_texts(arrays["classes"]),
            frozenset(unpack_texts(arrays["keys"])),
            Encoder.from_arrays(nested("encoder", arrays)),
            arrays["dense"] if "dense" in arrays else unpack_sparse(nested("condensing", arrays)),
            unpack_classifier(nested("classifier", arrays)),
        )


def _view(row: Row, settings: Settings) -> Row:
    """What the features see of a row."""
    return Row(row.term, row.unit, row.panel if settings.bags_of_words else "", row.specimen, row.site, "", row.results)
