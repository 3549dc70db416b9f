"""The grid: open rows as a table, where a person ticks those that they accept."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.utils.functional import SimpleLazyObject
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from catalogs.forms import TableExportForm
from catalogs.loinc.index import LoincIndex
from catalogs.mappings.deciding import Written
from catalogs.mappings.targets import Target, code_faults
from catalogs.models import ExclusionReason, SourceTerm
from catalogs.selectors import current_index, loaded_index
from catalogs.views.responses import refusal_shown, streamed
from mapping_workbench.accounts.gate import SignedInRequest, allow
from mapping_workbench.accounts.models import Role
from mapping_workbench.common.counting import Pages, count_of
from mapping_workbench.running.streamed_pages import streamed_page
from predictions.models import Prediction
from predictions.predicting.engine_rows import engine_row
from predictions.schedule import is_predicting
from review.deciding.ticked_rows import MAX_TICKED, ConflictingTicksError, accept_ticked
from review.evidence.candidates import Option, candidate_codes, mapping_conflicts, options
from review.evidence.code_search import search_for_row
from review.evidence.suggestion_table import Line, lines_for, suggestions_download
from review.evidence.track_record import TrackRecord, band_of, track_records
from review.forms.grid import GridForm, TicksForm
from review.forms.reviewing import LookupForm
from review.queue import claims
from review.queue.base import Show
from review.queue.open_rows import ReviewQueue, Sort
from review.views.common import explains_refusals, receipt_for, valid

NAMED_IN_REPORT = 10
OPTIONAL_COLUMNS = ("specimen", "panel", "count")  # many laboratories give none, and the others need the room


class Grouping(NamedTuple):
    heading: Callable[[Line], str]
    filter_name: str = ""  # of the filter that lists one group alone


class Group(NamedTuple):
    heading: str
    link: str  # to this group alone
    lines: list[tuple[Line, TrackRecord | None]]


_BY_CONFIDENCE = Grouping(lambda line: band_of(line.prediction.confidence))
GROUPINGS: dict[str, Grouping] = {
    Sort.PANEL: Grouping(lambda line: line.term.panel, "panel"),
    Sort.SPECIMEN: Grouping(lambda line: line.term.specimen, "specimen"),
    Sort.LOINC_CLASS: Grouping(lambda line: line.loinc_class, "loinc_class"),
    Sort.CONFIDENCE: _BY_CONFIDENCE,
    Sort.LOW_CONFIDENCE: _BY_CONFIDENCE,
}


@allow(Role.VIEWER)
@require_safe
@never_cache
def grid(request: SignedInRequest) -> HttpResponseBase:
    index = current_index()  # now, while the page can still say to come back for it
    return streamed_page(request, "review/grid.html", {}, _parts(request, index))


def _parts(request: SignedInRequest, index: LoincIndex | None) -> Iterator[str]:
    """The browser lays out the rows while they are claimed and counted."""
    form = GridForm(request.GET)
    form.hide_unused()
    context: dict[str, Any] = {"form": form, "exclusion_reasons": ExclusionReason.choices}
    yield render_to_string("partials/filters.html", context, request)
    queue = ReviewQueue(request.user, **form.cleaned_data) if form.is_valid() else None
    context |= _listing(queue, index, request.GET) if queue else {}
    yield render_to_string("review/_grid_rows.html", context, request)
    if queue and "group_keys" in context:
        claims.claim_only(queue, context["group_keys"])
    yield render_to_string("review/_grid_foot.html", context | {"receipt": receipt_for(request.user)}, request)


def _listing(queue: ReviewQueue, index: LoincIndex | None, query: QueryDict) -> dict[str, Any]:
    rows = queue.rows()
    pages = Pages(rows, MAX_TICKED, queue.most_counted)
    number = pages.get_page(query["page"]).number if "page" in query else 1
    if not (listed := queue.first(rows, number * MAX_TICKED)[(number - 1) * MAX_TICKED :]):
        return {"with_colleagues": queue.matching().exists()}
    lines = lines_for(index, [pk for pk, _ in listed])
    return {
        "page": SimpleLazyObject(lambda: pages.get_page(number)),
        "group_keys": [group_key for _, group_key in listed],
        "groups": _groups(lines, GROUPINGS.get(queue.sort), query),
        "is_grouped": queue.sort in GROUPINGS,
        "site_ids": (site_ids := {line.term.site_id for line in lines}),
        "has_several_sites": len(site_ids) > 1,
        "empty_columns": [name for name in OPTIONAL_COLUMNS if not any(getattr(line.term, name) for line in lines)],
        "is_reranking": is_predicting(site_ids),
        "editable": queue.user.can_edit and queue.show not in (Show.FLAGGED, Show.ASKED),
    }


def _groups(lines: list[Line], grouping: Grouping | None, query: QueryDict) -> list[Group]:
    records = track_records({line.term.site_id for line in lines})
    heading_of, filter_name = grouping or Grouping(lambda _: "")
    filters, groups = {name: value for name, value in query.items() if name != "page"}, []
    for _, alike in groupby(lines, lambda line: heading_of(line).upper()):
        members = [(line, records.get((line.term.site_id, band_of(line.prediction.confidence)))) for line in alike]
        heading, link = heading_of(members[0][0])[:100], ""
        if heading and filter_name and not query.get(filter_name):
            link = f"?{urlencode(filters | {filter_name: heading})}"
        groups.append(Group(heading, link, members))
    return groups


@allow(Role.VIEWER)
@require_safe
@explains_refusals
def codes(request: SignedInRequest, pk: int) -> HttpResponse:
    """The codes that a line could be changed to: its candidates, or what a search finds."""
    prediction, index = _prediction(pk), loaded_index()
    term, query = prediction.source_term, valid(LookupForm(request.GET)).cleaned_data["query"]
    found: Iterable[Option]
    if query:
        found = search_for_row(index, term, query, prediction, request.GET.get("page"))
    else:
        found = options(index, engine_row(term), candidate_codes(None, prediction), prediction)
    return render(request, "review/_grid_codes.html", {"options": found, "query": query, "prediction": prediction})


@allow(Role.VIEWER)
@require_safe
@explains_refusals
def pick(request: SignedInRequest, pk: int) -> HttpResponse:
    """Redraw a line's code as another. Nothing is saved until the line is accepted."""
    prediction, index = _prediction(pk), loaded_index()
    claims.renew(request.user)  # a page takes longer to read than its rows are held
    chosen = valid(LookupForm(request.GET)).cleaned_data["pick"]
    context: dict[str, Any] = {"prediction": prediction, "pick": chosen}
    if chosen in ExclusionReason.values:
        context["exclusion"] = ExclusionReason(chosen)
    elif fault := code_faults([chosen]).get(chosen):
        raise fault
    else:
        conflicts = mapping_conflicts(index, prediction.source_term, Target(chosen))
        context |= {"loinc_term": index.term(chosen), "conflicts": conflicts}
    return render(request, "review/_grid_pick.html", context)


@allow(Role.TERMINOLOGIST)
@require_POST
@explains_refusals
def accept(request: SignedInRequest) -> HttpResponse:
    values = valid(TicksForm(request.POST)).cleaned_data
    try:
        written = accept_ticked(
            user=request.user, ticks=values["ticks"], confirmed=values["confirmed"], queue=_queue(request)
        )
    except ConflictingTicksError as question:
        return render(request, "review/_grid_confirm.html", {"question": question})
    _report(request, written)
    return HttpResponse(headers={"HX-Refresh": "true"})


def _report(request: SignedInRequest, written: Written) -> None:
    if written.change_ids:
        messages.success(request, f"Accepted {count_of(len(written.change_ids), 'row')}.")
    if written.skipped:
        names = [f"“{term}”" for term in SourceTerm.objects.filter(pk__in=written.skipped[:NAMED_IN_REPORT])]
        if others := len(written.skipped) - len(names):
            names.append(f"{others} not named here")
        messages.warning(
            request,
            f"Left {count_of(len(written.skipped), 'row')} alone: {', '.join(names)}. Since you looked, each was "
            "decided, set aside or assigned to a colleague, or an identical row was given another code.",
        )


@allow(Role.VIEWER)
@require_safe
def download(request: SignedInRequest) -> HttpResponseBase:
    with refusal_shown(request):
        return streamed(suggestions_download(_queue(request), valid(TableExportForm(request.GET)).choices().format))
    return redirect("review:grid")


def _queue(request: SignedInRequest) -> ReviewQueue:
    return ReviewQueue(request.user, **valid(GridForm(request.GET)).cleaned_data)


def _prediction(pk: int) -> Prediction:
    return get_object_or_404(
        Prediction.objects.select_related("source_term__site"), pk=pk, source_term__is_visible=True
    )
