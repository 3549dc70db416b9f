"""Allowing for wrong mappings in the history.

A wrong mapping repeats under every panel, so agreement with precedent cannot expose it. What can is the ranker's
blind opinion, which sees the row and the site's conventions but not how this test was mapped. A mistaken label is
taken to be a look-alike of the right code: the same family of component, and more than the method apart.
"""

import numpy as np

from mapping_workbench.common.arrays import Array
from predictions.engine.catalog import Catalog

LOOK_ALIKE_CHANCE = 0.1  # that a mistake lands on one given look-alike
OTHER_CHANCE = 0.001  # and on one given code of another family
MISLEADING = ("component", "property", "time", "system", "scale")
RATES = np.arange(0.0025, 0.25, 0.0025)
NOTICED = 0.4  # the share of wrong mappings that the ranker can tell from right ones


def mistake_chances(catalog: Catalog, labels: Array, chosen: Array) -> Array:
    """For each row and place: were that place right, the chance that a mistake would land on the chosen label."""
    meaning = catalog.label_axis(MISLEADING)
    alike = catalog.family[labels] == catalog.family[chosen][:, None]
    return np.where(alike, LOOK_ALIKE_CHANCE, OTHER_CHANCE) * (meaning[labels] != meaning[chosen][:, None])


def explanations(catalog: Catalog, labels: Array, blind: Array, places: Array) -> tuple[Array, Array]:
    """How likely the label at each row's place is as a right mapping, and as a wrong one."""
    rows = np.arange(len(labels))
    # The ranker is not so sure of anything that a label could be impossible.
    as_right = blind[rows, places] + 0.002
    return as_right, (blind * mistake_chances(catalog, labels, labels[rows, places])).sum(axis=1)


def doubt(as_right: Array, as_wrong: Array, error_rate: float | Array) -> Array:
    """The probability that a label is wrong."""
    return np.asarray(error_rate * as_wrong / ((1 - error_rate) * as_right + error_rate * as_wrong))


def likeliest_error_rate(as_right: Array, as_wrong: Array, weights: Array) -> float:
    """The share of wrong mappings that best explains a history. A few rows leave it near one in ten."""
    likelihood = np.log(np.outer(1 - RATES, as_right) + np.outer(RATES, as_wrong)) @ weights
    return float(RATES[np.argmax(likelihood + np.log(RATES) + 19 * np.log(1 - RATES))] / NOTICED)
