"""The ranker: fitted weights that turn a row's evidence into a probability for each candidate."""

from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import IO, Self

import numpy as np

from mapping_workbench.common.arrays import Array, Arrays, load_arrays, nest, nested, save_arrays
from predictions.engine.catalog import Catalog
from predictions.engine.ranking import network
from predictions.engine.ranking.features import EXCLUDED_PLACE, Evidence

SHIPPED = Path(__file__).with_name("ranker.npz")
# Changes with the features: weights fitted for one set mean nothing for another.
VERSION = "ranker 8"
ABSENT = -60.0
UNFIT, RESULT_ONLY = -7.0, -2.0  # for a code that the row must not have, and for one that is doubtful for an order
# On top of what the weights make of each check, since a rare kind of conflict would else be learned too weakly.
CONFLICT = -2.5
SHORTLIST = 20


@dataclass(frozen=True)
class Ranker:
    weights: Arrays
    verifier: Arrays = field(default_factory=dict)  # a fine-tuned ranker has none of its own

    @classmethod
    def load(cls, path: Path | None = None) -> Self:
        arrays = load_arrays(path or SHIPPED, VERSION)
        return cls(nested("ranker", arrays), nested("verifier", arrays))

    def save(self, file: IO[bytes]) -> None:
        save_arrays(file, nest("ranker", self.weights) | nest("verifier", self.verifier), VERSION, compress=True)


class NetworkInputs:
    """Lays out evidence as the network's blocks, adding what depends on the candidate alone."""

    def __init__(self, catalog: Catalog) -> None:
        self._measures = np.pad(catalog.measures, ((0, 2), (0, 2)))
        self._measures[catalog.size :, -2:] = np.eye(2)
        self._marks = np.pad(catalog.marks, ((0, 2), (0, 0)))
        # No fitted catalogue holds discouraged or panel codes, so their handicap is set and not learned.
        discouraged, by_kind = catalog.verdicts["status"].signs_of_terms(None) < 0, catalog.verdicts["result"]
        for_results = UNFIT * (by_kind.signs_of_terms(False) < 0)
        for_orders = RESULT_ONLY * (by_kind.signs_of_terms(True) == 0)
        handicaps = np.array([for_results, for_orders]) + UNFIT * discouraged
        self._handicap = np.pad(handicaps.astype(np.float32), ((0, 0), (0, 2)))

    def offsets(self, evidence: Evidence) -> Array:
        handicap = self._handicap[evidence.is_order.astype(int)[:, None], evidence.labels]
        handicap += np.float32(CONFLICT) * evidence.conflicts
        return np.where(evidence.present, handicap, np.float32(ABSENT))

    def blocks(self, evidence: Evidence) -> dict[str, Array]:
        blocks = {
            "pairs": evidence.pairs,
            "rows": evidence.rows[:, None, :],
            "measures": self._measures[evidence.labels],
            "marks": self._marks[evidence.labels],
            "conventions": evidence.conventions,
            "precedents": evidence.precedents,
        }
        return {name: block.astype(np.float32, copy=False) for name, block in blocks.items() if block is not None}


@lru_cache(maxsize=2)
def inputs_of(catalog: Catalog) -> NetworkInputs:
    return NetworkInputs(catalog)


def rank(weights: Arrays, inputs: NetworkInputs, evidence: Evidence) -> tuple[Array, Array]:
    """Each place's probability, and the same when blind to how this test and its namesakes were mapped before."""
    blocks, offsets = inputs.blocks(evidence), inputs.offsets(evidence)
    precedents = blocks.pop("precedents", None)
    first = network.first_layer(weights, blocks)
    blind = network.probabilities(weights, first, offsets)
    if precedents is None:
        return blind, blind
    first += network.first_layer(weights, {"precedents": precedents})
    return network.probabilities(weights, first, offsets), blind


def places_of(evidence: Evidence, labels: Array) -> Array:
    """Where each row's label stands among its candidates. The last place is for a label that is not listed."""
    found = (evidence.labels == labels[:, None]) & evidence.present
    return np.where(found.any(axis=1), found.argmax(axis=1), found.shape[1] - 1)


def shortlist(weights: Arrays, inputs: NetworkInputs, evidence: Evidence, labels: Array) -> Evidence:
    """Each row's label and likeliest candidates, then the two last places. The others teach next to nothing."""
    chances = np.maximum(*rank(weights, inputs, evidence))
    chances[np.arange(len(labels)), places_of(evidence, labels)] = chances[:, EXCLUDED_PLACE:] = 2
    return evidence.take_places(np.sort(np.argsort(-chances, axis=1, kind="stable")[:, :SHORTLIST], axis=1))
