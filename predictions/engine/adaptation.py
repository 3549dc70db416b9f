"""Teaching the shipped ranker a user's own conventions."""

from collections.abc import Iterator

import numpy as np

from catalogs.loinc.arrays import Array
from predictions.engine import network
from predictions.engine.batches import in_batches
from predictions.engine.catalog import Catalog
from predictions.engine.doubt import explanations, likeliest_error_rate, mistake_chances
from predictions.engine.features import EXCLUDED_PLACE, PLACES, Evidence
from predictions.engine.ranker import Inputs, Ranker, places_of, rank

BATCH = 64
EPOCHS, MOST_STEPS = 5, 400
RATE, PULL = 4e-3, 1.0
BLIND_SHARE = 0.3


def estimate_error_rate(catalog: Catalog, ranker: Ranker, evidence: Evidence, labels: Array, weights: Array) -> float:
    inputs = Inputs(catalog, ranker.usage)
    blind_evidence = evidence._replace(precedents=None)
    blind = np.concatenate(
        list(in_batches(lambda part: rank(ranker.weights, inputs, blind_evidence.take(part))[1], len(labels)))
    )
    places = places_of(evidence, labels)
    return likeliest_error_rate(
        *explanations(catalog, evidence.labels, blind, places), weights * (places < EXCLUDED_PLACE)
    )


def adapt(catalog: Catalog, ranker: Ranker, evidence: Evidence, labels: Array, error_rate: float) -> Ranker:
    """`evidence` is for mappings seen as new rows. The weights move from the shipped ones as far as these insist."""
    inputs = Inputs(catalog, ranker.usage)
    stated = np.eye(PLACES, dtype=np.float32)[places_of(evidence, labels)]
    # Blind, the ranker must learn what is right, not what the history says: it is the history's only critic.
    allowing = (1 - error_rate) * stated + error_rate * mistake_chances(catalog, evidence.labels, labels)
    steps = min(MOST_STEPS, EPOCHS * len(labels) // BATCH + 1)

    def lessons() -> Iterator[network.Lesson]:
        random = np.random.default_rng(0)
        for _ in range(steps):
            rows, blind = random.integers(len(labels), size=BATCH), random.random(BATCH) < BLIND_SHARE
            batch = evidence.take(rows)
            blocks = inputs.blocks(batch)
            blocks["precedents"][blind] = 0
            likelihood = np.where(blind[:, None], allowing[rows], stated[rows])
            yield network.Lesson(blocks, inputs.offsets(batch), likelihood)

    start = ranker.weights
    return Ranker(network.learn(start, lessons(), steps, RATE, dict.fromkeys(start, PULL), anchor=start), ranker.usage)
