"""The ready lane: a table to scan and accept."""

from typing import Any

from django.contrib import messages
from django.db.models import Max
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from catalogs.mappings.deciding import Written
from catalogs.models import MappingChange
from catalogs.selectors import loinc_names, objects_for
from catalogs.views.responses import PAGE_SIZE
from mapping_workbench.accounts.gate import SignedInRequest, allow
from mapping_workbench.accounts.models import Role
from mapping_workbench.common.counting import ListedPages, count_of
from predictions.models import ModelVersion, Prediction
from predictions.ready_lane.spot_checks import Verdicts, current_verdicts
from predictions.ready_lane.withholding import is_withheld, set_left_out
from review.deciding import acceptance
from review.forms.reviewing import PackedIdsField, ReadyQueueForm, RowsForm, UntickedForm, WholeListForm
from review.queue import claims
from review.queue.base import Show
from review.queue.open_rows import ReviewQueue
from review.views.common import explains_refusals, go_back, receipt_for, valid


@allow(Role.VIEWER)
@require_safe
@never_cache
def ready(request: SignedInRequest) -> HttpResponse:
    form, verdicts = ReadyQueueForm(request.GET), current_verdicts()
    context = {
        "form": form,
        "model": ModelVersion.objects.live(),
        "spot_checks": verdicts.overall,
        "worse_sites": verdicts.worse_sites,
        "receipt": receipt_for(request.user),
    }
    if form.is_valid():
        context |= _listing(_ready_lane(request), request.GET.get("page"), verdicts)
    return render(request, "review/ready.html", context)


def _listing(queue: ReviewQueue, number: str | None, verdicts: Verdicts) -> dict[str, Any]:
    last_change = MappingChange.objects.aggregate(last=Max("pk"))["last"] or 0
    has_no_notes = queue.show in (Show.TO_DO, Show.MINE)  # so 10,000 rows need not be looked up among them twice
    is_fit = ~is_withheld(verdicts) if has_no_notes else acceptance.is_fit_for_bulk(verdicts)
    pages = ListedPages(queue.rows().filter(is_fit).values_list("pk", flat=True), PAGE_SIZE, acceptance.MAX_BULK)
    page = pages.get_page(number)
    # A row that was decided a moment ago must not be listed with its new version, or accepting would overwrite it.
    found = Prediction.objects.of_open_rows().select_related("source_term__site").defer("candidates", "votes")
    shown = objects_for(list(page), found)
    claims.claim_only(queue, [prediction.group_key for prediction in shown])
    names = loinc_names(prediction.suggestion for prediction in shown)
    acceptable = list(pages.object_list[: acceptance.MAX_BULK])
    return {
        "page": page,
        "rows": [(prediction, names.get(prediction.suggestion, "")) for prediction in shown],
        "prediction_ids": PackedIdsField.pack(acceptable),
        "last_change": last_change,
        "acceptable": len(acceptable),
        "with_colleagues": not acceptable and queue.matching().filter(is_fit).exists(),
    }


@allow(Role.TERMINOLOGIST)
@require_POST
@explains_refusals
def accept_row(request: SignedInRequest) -> HttpResponse:
    written = acceptance.accept_one(user=request.user, row=valid(RowsForm(request.POST)).cleaned_data["rows"][0])
    return render(request, "review/_accepted.html", {"receipt": receipt_for(request.user, str(written.action))})


@allow(Role.TERMINOLOGIST)
@require_POST
@explains_refusals
def leave_out(request: SignedInRequest) -> HttpResponse:
    """Each change of a tick is saved at once, so that it outlasts the page."""
    _save_ticks(request)
    return HttpResponse(status=204)


@allow(Role.TERMINOLOGIST)
@require_POST
@explains_refusals
def accept_page(request: SignedInRequest) -> HttpResponse:
    _save_ticks(request)
    rows = valid(RowsForm(request.POST)).cleaned_data["rows"]
    written = acceptance.accept_ready(user=request.user, rows=rows, queue=_ready_lane(request))
    return _report(request, written, len(rows))


@allow(Role.TERMINOLOGIST)
@require_POST
@explains_refusals
def accept_filter(request: SignedInRequest) -> HttpResponse:
    _save_ticks(request)
    shown = valid(WholeListForm(request.POST)).cleaned_data
    written = acceptance.accept_list(queue=_ready_lane(request), **shown)
    return _report(request, written, len(shown["prediction_ids"]))


def _ready_lane(request: SignedInRequest) -> ReviewQueue:
    return ReviewQueue(request.user, **valid(ReadyQueueForm(request.GET)).cleaned_data)


def _save_ticks(request: SignedInRequest) -> None:
    """An acceptance names the unticked rows too, since it may overtake the request that saves a tick."""
    ticks = valid(UntickedForm(request.POST)).cleaned_data
    set_left_out(user=request.user, term_ids=ticks["unticked"])
    set_left_out(user=request.user, term_ids=ticks["ticked_again"], is_left_out=False)


def _report(request: SignedInRequest, written: Written, asked: int) -> HttpResponse:
    if written.change_ids:
        messages.success(request, f"Accepted {count_of(len(written.change_ids), 'row')}.")
    if left := asked - len(written.change_ids):
        why = "unticked, or decided, set aside or taken out of the lane since you looked"
        messages.warning(request, f"Left {count_of(left, 'row')} alone: {why}.")
    return go_back(request)
