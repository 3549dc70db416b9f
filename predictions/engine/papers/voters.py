"""The two published systems, as voters."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from mapping_workbench.common.arrays import Array, Arrays, nest, nested
from predictions.engine.catalog import Catalog
from predictions.engine.papers.oncology.ensemble import Ensemble
from predictions.engine.papers.va.features import ConceptLookup
from predictions.engine.papers.va.voter import NoisyLabelForest
from predictions.engine.precedent.history import History
from predictions.engine.records import ABSTAINS, PAPER_VOTERS, Row


class PaperVoters(NamedTuple):
    ensemble: Ensemble
    forest: NoisyLabelForest

    @classmethod
    def fit(cls, catalog: Catalog, history: History, concepts_of: ConceptLookup | None) -> Self:
        terms = map(catalog.index.term_at, set(history.labels.tolist()) - {catalog.size})
        targets = {term.code: (term.long_name, term.example_units) for term in terms}
        rows, labels = [reading.row for reading in history.readings], [*map(catalog.label, history.labels.tolist())]
        return cls(
            Ensemble.fit(rows, labels, history.weights, targets),
            NoisyLabelForest.fit(catalog.index, rows, labels, history.weights, concepts_of=concepts_of),
        )

    def vote(self, catalog: Catalog, rows: Sequence[Row], suggestions: Array) -> Array:
        """Each of PAPER_VOTERS gives each row a label. One that does not know the suggested code abstains."""
        votes = np.full((len(rows), len(PAPER_VOTERS)), ABSTAINS)
        leading = {place: catalog.label(label) for place, label in enumerate(suggestions.tolist()) if label != ABSTAINS}
        classes, ballots = set(self.ensemble.classes), []
        if places := [place for place, label in leading.items() if label in classes]:
            ballots += [(voter, places, cast) for voter, cast in self.ensemble.vote([rows[p] for p in places]).items()]
        if places := [place for place, label in leading.items() if self.forest.knows(catalog.index, label)]:
            cast = self.forest.reclassify(catalog.index, [rows[p] for p in places], [leading[p] for p in places])
            ballots.append(("noisy_label_forest", places, cast))
        for voter, places, cast in ballots:
            votes[places, PAPER_VOTERS.index(voter)] = [
                catalog.number(label, ABSTAINS) for label in cast.labels.tolist()
            ]
        return votes

    def to_arrays(self) -> Arrays:
        return nest("ensemble", self.ensemble.to_arrays()) | nest("forest", self.forest.to_arrays())

    @classmethod
    def from_arrays(cls, arrays: Arrays, concepts_of: ConceptLookup | None) -> Self:
        return cls(
            Ensemble.from_arrays(nested("ensemble", arrays)),
            NoisyLabelForest.from_arrays(nested("forest", arrays), concepts_of),
        )
