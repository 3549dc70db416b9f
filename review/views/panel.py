"""Drawing the current row, and choosing the one after it."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render

from catalogs.loinc.index import LoincIndex
from catalogs.mappings.code_details import code_details
from catalogs.models import EXCLUDED, Equivalence, ExclusionReason, MappingChange, SourceTerm
from catalogs.models.sources import WITH_MAPPING
from catalogs.rights import editable_sites
from catalogs.selectors import loaded_index
from mapping_workbench.accounts.gate import SignedInRequest
from predictions.models import Prediction
from predictions.predicting.engine_rows import engine_row
from review.evidence.candidates import candidate_codes, options, votes
from review.evidence.for_and_against import cases
from review.evidence.order_members import compare_members, members_of
from review.evidence.panel_mates import panel_mates
from review.evidence.second_opinion import opinion_for
from review.evidence.similar_rows import leading_decision, similar_rows
from review.models import Assignment, Finding, Note
from review.queue.base import Advice, Entry, Queue
from review.queue.claims import hand_out, hold
from review.views.common import AUDIT_MARK, SCREENS, Place

TOP_UP_AT = 12  # undecided rows left below the current one
HISTORY_SHOWN = 5
LISTED_FOR_AN_ORDER = 5  # candidates, which leaves room for its members
USES_COUNTED = 100  # of each candidate, at other sites


def terms() -> QuerySet[SourceTerm]:
    return SourceTerm.objects.select_related(*WITH_MAPPING)


def filters_of(request: SignedInRequest, queue: Queue) -> str:
    """The query string that every request from the screen carries."""
    filters = request.GET.copy()
    for name in ("row", AUDIT_MARK):
        filters.pop(name, None)
    filters.update(SCREENS[type(queue)].marks)
    return filters.urlencode()


def panel_context(queue: Queue, term: SourceTerm) -> dict[str, Any]:
    index = loaded_index()
    prediction = queue.advice_on(term)
    editable = editable_sites(queue.user).filter(pk=term.site_id).exists()
    is_open = not Entry(term, prediction).is_decided
    mates = queue.group(prediction) if prediction else []
    changes = MappingChange.objects.filter(source_term=term).select_related(
        "action__user", "after", "decision", "ruling"
    )
    return {
        **table_context(index, term, prediction),
        "entry": Entry(term, prediction, len(mates) + 1),
        "editable": editable,
        "holder": hold(queue, prediction.group_key) if prediction and is_open and editable else None,
        "assignment": Assignment.objects.select_related("assignee").filter(source_term=term).first(),
        "mates": mates,
        "panel_mates": panel_mates(index, term),
        "votes": votes(index, prediction) if isinstance(prediction, Prediction) else [],
        "opinion": opinion_for(index, term, prediction),
        "notes": notes_on(term),
        "history": changes.order_by("-pk")[:HISTORY_SHOWN] if term.version else [],
        "equivalences": Equivalence.choices,
    }


def table_context(
    index: LoincIndex, term: SourceTerm, prediction: Advice | None, highlighted: str = ""
) -> dict[str, Any]:
    """The candidates. A highlighted code that is not one of them is listed last."""
    similar = similar_rows(index, term, prediction, candidate_codes(term.mapping, prediction))
    # A decision on an identical row leads at once, without waiting for a worker to predict this row again.
    preset = term.mapping or leading_decision(index, similar)
    codes = candidate_codes(preset, prediction)[: LISTED_FOR_AN_ORDER if term.is_order else None]
    finding = prediction if isinstance(prediction, Finding) else None
    proposed = finding.suggestion if finding and finding.is_open else ""
    exclusion = None
    if highlighted in ExclusionReason.values:
        exclusion = ExclusionReason(highlighted)
    elif preset and preset.is_excluded:
        exclusion = ExclusionReason(preset.exclusion_reason or ExclusionReason.NOT_A_TEST)
    elif (proposed or not preset) and prediction and prediction.suggestion == EXCLUDED:
        exclusion = ExclusionReason.NOT_A_TEST
    extra = highlighted if highlighted not in codes else ""
    row = engine_row(term)
    listed = options(index, row, [*codes, extra], prediction)
    first = exclusion or (listed[0].term.code if listed else "")
    if term.mapping and not exclusion and first != term.mapping.code:
        first = ""  # the release lacks the mapped code, and the next one is only a guess
    if prediction and not prediction.suggestion and not preset:
        first = ""  # no candidate names the analyte, so Enter must not take the nearest
    if finding and finding.is_open and not proposed:
        first = ""  # nor is a doubted mapping kept by the key that replaces others
    return {
        "term": term,
        "finding": finding,
        "proposed": proposed,
        "prediction": prediction,
        "similar": similar,
        "identical": [other for other in similar if other.is_identical],
        "preset": preset,
        "options": listed,
        "cases": cases(index, row, listed, similar),
        "details_of_options": [
            (each.term, code_details(index.digest, each.term.code, besides=term.site, most_rows=USES_COUNTED))
            for each in listed
        ],
        **_members_context(index, term, [each.term.code for each in listed]),
        "extra": extra,
        "exclusion": exclusion,
        "highlighted": highlighted or (proposed if proposed in index else first),
    }


def _members_context(index: LoincIndex, term: SourceTerm, codes: list[str]) -> dict[str, Any]:
    if not term.is_order:
        return {}
    members = members_of(index, term)
    comparisons = [compare_members(index, members, code) for code in codes or [""]]
    return {"member_count": len(members), "member_comparisons": comparisons}


def notes_on(term: SourceTerm) -> QuerySet[Note]:
    return term.notes.exclude(kind=Note.Kind.SKIP).select_related("author", "resolved_by")


def show(
    request: SignedInRequest, queue: Queue, term: SourceTerm | None, *, status: int = 200, **context: Any
) -> HttpResponse:
    """One step's answer: the row to show, and whatever else on the screen has changed."""
    context |= panel_context(queue, term) if term else {}
    context |= {"filters": filters_of(request, queue), "queue": queue}
    return render(request, "review/_step.html", context, status=status)


def advance(request: SignedInRequest, place: Place, **context: Any) -> HttpResponse:
    """Show the next row that is still open and in nobody else's hand, lengthening the list when it runs low."""
    queue = place.queue
    term = terms().filter(pk=free).first() if (free := queue.first_free([*place.group, *place.ahead])) else None
    added = []
    if term is None or len(place.ahead) == TOP_UP_AT:
        added = hand_out(queue, besides=place.listed)
    if term is None and added:
        term = terms().filter(pk=added[0].term.pk).first()
    passed_over = term is None and queue.matching().exists()
    return show(request, queue, term, added=added, passed_over=passed_over, **context)
