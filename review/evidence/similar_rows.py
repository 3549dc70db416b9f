"""How rows like the one on screen were mapped, and by whom."""

import math
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import Value
from django.db.models.functions import Lower
from rapidfuzz.fuzz import token_sort_ratio
from rapidfuzz.utils import default_process

from catalogs.loinc.index import LoincIndex
from catalogs.models import EXCLUDED, ExclusionReason, Mapping, SourceTerm, Trust
from catalogs.models.mappings import SHOWN_TRUSTS, shown_trust
from mapping_workbench.common.bulk import listed_ids
from predictions.engine.reading.same_test import group_key
from predictions.engine.records import Row
from predictions.models import Prediction
from predictions.predicting.engine_rows import engine_row, read_rows
from review.queue.base import Advice

MAPPING_FIELDS = ("code", "exclusion_reason", "trust", "decided_at", "decided_by__full_name", "decided_by__username")
READ = 100  # rows from each look-up
SHOWN = 5
LEAST_LIKENESS = 55  # of 100, between the two terms


class Similar(NamedTuple):
    """Mapped rows that read alike and have one target, told by the latest of them."""

    source_term_id: int
    row: Row
    code: str
    choice: str  # what deciding alike would choose: the code, or the reason to exclude
    name: str
    trust: str
    person: str
    is_identical: bool
    size: int = 1
    leads: bool = False  # a person's latest decision on this very test, which outranks the suggestion


def similar_rows(index: LoincIndex, term: SourceTerm, prediction: Advice | None, codes: Sequence[str]) -> list[Similar]:
    return similar_to_each(index, [(term, prediction, codes)])[0]


def similar_to_each(
    index: LoincIndex, asked: Sequence[tuple[SourceTerm, Advice | None, Sequence[str]]]
) -> list[list[Similar]]:
    """As `similar_rows`, with all their neighbours read at once."""
    ids = [_neighbour_ids(*each) for each in asked]
    decided = (f"mapping__{name}" for name in MAPPING_FIELDS)
    latest = SourceTerm.objects.mapped().filter(pk__in=listed_ids(list(set().union(*ids)))).order_by("-mapping_id")
    read = list(read_rows(latest, "pk", *decided, shown_trust("mapping__"), volumes={}))
    return [
        _most_alike(index, engine_row(term), [(row, values) for row, values in read if values[0] in own])
        for (term, _, _), own in zip(asked, ids, strict=True)
    ]


def _most_alike(index: LoincIndex, row: Row, neighbours: list[tuple[Row, tuple]]) -> list[Similar]:
    """The neighbours are latest first."""
    key = group_key(row)
    alike: dict[tuple[object, ...], Similar] = {}
    sizes: Counter[tuple[object, ...]] = Counter()
    likeness: dict[tuple[object, ...], float] = {}
    decisions: list[tuple[tuple[bool, datetime], tuple[object, ...], Similar]] = []
    for other, (pk, code, reason, made, when, full_name, username, trust) in neighbours:
        same_local_code = bool(row.code) and (other.site, other.code) == (row.site, row.code)
        score = token_sort_ratio(row.term, other.term, processor=default_process)
        identical = other.site == row.site and group_key(other) == key
        if score < LEAST_LIKENESS and not same_local_code and not identical:
            continue
        kind = (other.term.lower(), other.unit, other.specimen, other.site, code, identical)
        sizes[kind] += 1
        agreement = (other.unit == row.unit) + (other.specimen == row.specimen) + (other.site == row.site)
        likeness[kind] = max(likeness.get(kind, 0), 100 * identical + 30 * same_local_code + score + 5 * agreement)
        name = found.long_name if (found := index.term(code)) else ""
        choice = reason or ExclusionReason.NOT_A_TEST if code == EXCLUDED else code
        person = full_name or username
        similar = Similar(pk, other, code, choice, name, SHOWN_TRUSTS[trust], person, identical)
        alike.setdefault(kind, similar)
        if identical and made in (Trust.SINGLE, Trust.APPROVED):
            decisions.append(((same_local_code, when), kind, similar))
    if decisions:
        # As in the engine, a local code with a decision of its own keeps to that.
        _, leader, latest = max(decisions, key=lambda decision: decision[0])
        alike[leader], likeness[leader] = latest._replace(leads=True), math.inf
    best = sorted(alike, key=lambda kind: (-likeness[kind], -sizes[kind]))[:SHOWN]
    return [alike[kind]._replace(size=sizes[kind]) for kind in best]


def leading_decision(index: LoincIndex, similar: Sequence[Similar]) -> Mapping | None:
    """The mapping to offer first for an open row, unless LOINC has since retired its code."""
    if not similar or not similar[0].leads:
        return None
    found = index.term(similar[0].code)
    if similar[0].code != EXCLUDED and (not found or found.status == "DEPRECATED"):
        return None
    return Mapping.objects.filter(source_term=similar[0].source_term_id).first()


def _neighbour_ids(term: SourceTerm, prediction: Advice | None, codes: Sequence[str]) -> set[int]:
    """Each look-up has an index, so that the cost does not grow with the catalog."""
    others = SourceTerm.objects.mapped().filter(kind=term.kind).alias(folded=Lower("term")).exclude(pk=term.pk)
    mapped = others.values_list("pk", flat=True)
    lookups = [mapped.filter(folded=Lower(Value(term.term))), mapped.filter(mapping__code__in=codes[:3])]
    if term.code:
        lookups.append(mapped.filter(site=term.site_id, code=term.code))
    if prediction:
        twins = Prediction.objects.current().filter(group_key=prediction.group_key)
        lookups.append(mapped.filter(pk__in=twins.values("source_term")).order_by("-mapping__decided_at"))
    return {pk for lookup in lookups for pk in lookup[:READ]}
