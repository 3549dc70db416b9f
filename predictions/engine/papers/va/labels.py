"""Codes that differ only in method count as one label, and labels with little support are not learned from."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from catalogs.loinc.index import LoincIndex
from mapping_workbench.common.arrays import Array, factorize
from predictions.engine.papers.va.settings import InclusionCriteria
from predictions.engine.records import Row

AXES = ("component", "property", "time", "system", "scale")


def equivalence_key(index: LoincIndex, code: str) -> str:
    """Codes that differ only in method share a key. EXCLUDED, or a code that the release lacks, is its own key."""
    place = index.position.get(code)
    return code if place is None else "|".join(index.column(axis)[place] for axis in AXES)


def equivalent(index: LoincIndex, code: str, other: str) -> bool:
    return equivalence_key(index, code) == equivalence_key(index, other)


def rolled_up(index: LoincIndex, labels: Sequence[str], weights: Array) -> list[str]:
    """Replace each label by the most used code of its key, so that a vote is always a code that the history has."""
    label_of, distinct = factorize(labels)
    keys = [equivalence_key(index, label) for label in distinct]
    lightest_first = sorted(zip(np.bincount(label_of, weights).tolist(), distinct, keys, strict=True))
    chosen = {key: label for _, label, key in lightest_first}
    return [chosen[keys[label]] for label in label_of.tolist()]


def held_back(rows: Sequence[Row], labels: Sequence[str], inclusion: InclusionCriteria) -> Array:
    """Flag the mappings that fail the criteria. `labels` must be rolled up."""
    sites: defaultdict[str, set[str]] = defaultdict(set)
    results: Counter[str] = Counter()
    for row, label in zip(rows, labels, strict=True):
        sites[label].add(row.site)
        # A test whose site gave no count is not known to be rare.
        results[label] += int(dict(row.results).get("count", inclusion.fewest_results))
    rules = (
        [results[label] < inclusion.fewest_results for label in labels],
        [len(sites[label]) < inclusion.fewest_sites for label in labels],
        [inclusion.needs_specimen and not row.specimen for row in rows],
    )
    held = np.zeros(len(rows), bool)
    for rule in rules:
        wider = held | np.array(rule, bool)
        if (~wider).sum() > inclusion.least_share * len(rows):
            held = wider
    return held
