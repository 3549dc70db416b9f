"""Mappings that stand out among their like: by another code than their twins', or by their result values."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import median

from catalogs.loinc.index import LoincIndex
from predictions.engine.papers.va.labels import equivalence_key
from predictions.engine.reading.rows import Reading
from predictions.engine.reading.same_test import same_test_key
from predictions.engine.records import EXCLUDED, Example

FAR_APART = 8  # times the usual median


def rival_labels(index: LoincIndex, mappings: Sequence[Example], readings: list[Reading]) -> dict[int, str]:
    """For a mapping that is not the clear majority of its identical rows, the label that most of the others have."""
    tests = defaultdict(list)
    for place, reading in enumerate(readings):
        tests[same_test_key(reading), reading.row.code or reading.panel.key].append(place)
    rivals = {}
    for places in tests.values():
        counts = Counter(mappings[place].label for place in places)
        for place in places if len(counts) > 1 else ():
            label = mappings[place].label
            others = (c for c, _ in counts.most_common() if equivalence_key(index, c) != equivalence_key(index, label))
            if (rival := next(others, "")) and counts[rival] >= counts[label]:
                rivals[place] = rival
    return rivals


def stray_values(mappings: Sequence[Example], readings: list[Reading]) -> dict[int, str]:
    """For a mapping whose median result is far from those of others with the same code and unit, a remark."""
    alike = defaultdict(list)
    for place, (mapping, reading) in enumerate(zip(mappings, readings, strict=True)):
        if (
            (middle := dict(mapping.row.results).get("median", 0)) > 0
            and reading.unit_key
            and mapping.label != EXCLUDED
        ):
            alike[mapping.label, reading.unit_key].append((place, middle))
    remarks = {}
    for medians in (medians for medians in alike.values() if len(medians) > 2):
        usual = median(middle for _, middle in medians)
        for place, middle in medians:
            if not usual / FAR_APART < middle < usual * FAR_APART:
                remarks[place] = (
                    f"Its median result is {middle:g}; other rows with this code and unit have about {usual:g}."
                )
    return remarks
