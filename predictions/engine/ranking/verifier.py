"""Whether the ranker's choice is the row's test at all.

The ranker compares candidates, so the best of a bad list may still win by far. The verifier is a second network, which
sees one candidate alone. It was taught on rows whose own analyte had been taken out of LOINC.
"""

import numpy as np

from mapping_workbench.common.arrays import Array, Arrays
from predictions.engine.ranking import network
from predictions.engine.ranking.features import UNLISTED_PLACE, Evidence
from predictions.engine.ranking.ranker import NetworkInputs

PRIOR_ODDS = 0.06  # that a row's test is missing from its candidates, against the even odds of the fitting
LEAST = 0.4  # the verifier doubts too many sound names to do more than keep a suggestion from seeming sure


def alone(evidence: Evidence, places: Array) -> Evidence:
    """One candidate of each row, against the answer that its code is not listed. The site's history has no say."""
    pair = np.column_stack([places, np.full_like(places, UNLISTED_PLACE)])
    return evidence._replace(conventions=None, precedents=None).take_places(pair)


def verify(weights: Arrays, inputs: NetworkInputs, evidence: Evidence, places: Array) -> Array:
    """For the candidate at each row's place, the probability that it measures what the row does."""
    first = network.first_layer(weights, inputs.blocks(alone(evidence, places)))
    same, other = network.probabilities(weights, first, np.zeros(first.shape[:2], np.float32)).T
    return np.asarray(np.maximum(same / (same + PRIOR_ODDS * other), LEAST))
