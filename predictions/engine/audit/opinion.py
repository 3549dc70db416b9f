"""What the ranker makes of a mapped row, as the audit takes it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mapping_workbench.common.arrays import Array
from predictions.engine.catalog import Catalog
from predictions.engine.ranking.features import EXPLAINED, Evidence
from predictions.engine.ranking.omissions import OMISSION_ODDS

PLAINLY_NAMED = 0.6  # the probability, by the row's words alone, of other components that it names in full


class Opinion(NamedTuple):
    """The ranker's, on a row whose mapping it has not seen. Each array is indexed by place, as in Evidence."""

    labels: Array
    chances: Array
    conflicts: Array
    named: Array
    explained: Array  # the share of the row's name
    omits_detail: Array


def opinions(evidence: Evidence, chances: Array) -> Iterator[Opinion]:
    by_place = evidence.conflicts, evidence.named, evidence.pairs[:, :, EXPLAINED], evidence.omits_detail
    leaning = chances * evidence.present * np.where(evidence.omits_detail, OMISSION_ODDS, 1)
    return map(Opinion, evidence.labels, leaning / leaning.sum(axis=1, keepdims=True), *by_place)


def unvouched(catalog: Catalog, evidence: Evidence, labels: Array, chances: Array, by_words: Array) -> Array:
    """The chances, less what a mapped code owes to other mappings where the row plainly names another test.

    A wrong code is often copied from a look-alike row, and that row's mapping would vouch for it.
    """
    component = catalog.label_axis(("component",))
    is_mapped = component[evidence.labels] == component[labels][:, None]
    names_another = (by_words * (evidence.named & ~is_mapped)).sum(axis=1, keepdims=True) > PLAINLY_NAMED
    return np.where(names_another & is_mapped, np.minimum(chances, by_words), chances)
