"""How a mapping comes to be wrong. Fine-tuning, the lanes and the audit all use this one model of label noise.

A wrong mapping repeats under every panel, so agreement with precedent cannot expose it. What can is the ranker's
opinion when it is blind to how this test was mapped. A mistake most often lands on a look-alike of the right code,
and a code that differs in method alone is no mistake.
"""

from collections.abc import Sequence

import numpy as np

from mapping_workbench.common.arrays import Array
from predictions.engine.catalog import Catalog
from predictions.engine.parallel import in_batches
from predictions.engine.reading.rows import Reading

USUAL_ERROR_RATE = 0.1  # among mappings of which nothing is known yet
# The chance that a mistake lands on one given code: of the right component, of its family, or of another.
SIBLING_CHANCE, FAMILY_CHANCE, OTHER_CHANCE = 0.15, 0.07, 0.0015
LEAST_CHANCE = 0.001  # the ranker is not so sure of anything that a label could be impossible
RATES = np.arange(0.0025, 0.25, 0.0025)
NOTICED = 0.4  # the share of wrong mappings that the ranker can tell from right ones


def mistake_chances(catalog: Catalog, labels: Array, chosen: Array) -> Array:
    """For each row and place: were that place right, the chance that a mistake would land on the chosen label."""
    axes = (catalog.meaning, catalog.label_axis(("component",)), catalog.family)
    shared = [axis[labels] == axis[chosen][:, None] for axis in axes]
    return np.select(shared, [0, SIBLING_CHANCE, FAMILY_CHANCE], OTHER_CHANCE)


def explanations(catalog: Catalog, labels: Array, chances: Array, chosen: Array) -> tuple[Array, Array]:
    """How likely each row's chosen label is as a right mapping, and as a wrong one."""
    mistakes = mistake_chances(catalog, labels, chosen)
    return (chances * (mistakes == 0)).sum(axis=1) + LEAST_CHANCE, (chances * mistakes).sum(axis=1)


def doubt(as_right: Array, as_wrong: Array, error_rate: float | Array) -> Array:
    """The probability that a label is wrong, by Bayes' rule."""
    return np.asarray(error_rate * as_wrong / ((1 - error_rate) * as_right + error_rate * as_wrong))


def likeliest_error_rate(as_right: Array, as_wrong: Array, weights: Array) -> float:
    """The share of wrong mappings that best explains a history, under a Beta(2, 20) prior."""
    likelihood = np.log(np.outer(1 - RATES, as_right) + np.outer(RATES, as_wrong)) @ weights
    return float(RATES[np.argmax(likelihood + np.log(RATES) + 19 * np.log(1 - RATES))] / NOTICED)


def refuted(catalog: Catalog, readings: Sequence[Reading], labels: Array) -> Array:
    """Where a check conflicts with a row's label, if that is a code that can be suggested."""
    is_code = (labels >= 0) & (labels < catalog.size)
    batches = in_batches(lambda part: catalog.conflicts(readings[part], (labels * is_code)[part]), len(labels))
    return np.asarray(np.concatenate([np.empty(0, bool), *batches]) & is_code)
