"""Requests for new LOINC terms."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from catalogs.errors import CatalogError, ConflictError
from catalogs.models import Action, SourceTerm
from catalogs.rights import editable_site_ids, require_edit_right
from catalogs.selectors import loaded_index, loinc_names
from catalogs.views.responses import page_of, refusal_shown, streamed
from mapping_workbench.accounts.gate import SignedInRequest, allow
from mapping_workbench.accounts.models import Role
from mapping_workbench.common.counting import count_of
from review.deciding.decisions import NeedsConfirmationError
from review.forms.reviewing import SiteForm
from review.forms.term_requests import (
    LISTED_AXES,
    CodeForm,
    DetailsForm,
    EditForm,
    MatchForm,
    RequestExportForm,
    RequestFilterForm,
    StatusForm,
)
from review.models import RequestStatus, TermRequest
from review.term_requests import writing
from review.term_requests.drafting import draft_for, nearest_terms, usual_values
from review.term_requests.export import requests_download
from review.term_requests.matching import offers_for
from review.term_requests.rows import covered_rows, request_for, unrequested_rows
from review.views.common import explains_refusals, go_back, valid

NEAREST_SHOWN = 5
_WITH_ROW = ("source_term__site", "source_term__mapping", "created_by")


@allow(Role.VIEWER)
@require_safe
def listing(request: SignedInRequest) -> HttpResponse:
    form = RequestFilterForm(request.GET)
    whole = TermRequest.objects.visible().select_related(*_WITH_ROW)
    page = page_of(request, form.requests().values_list("pk", flat=True), whole)
    offers, mappings = offers_for(page), [each.source_term.mapping for each in page]
    names = loinc_names(mapping.code for mapping in mappings if mapping)
    lines = [
        (each, mapping and names.get(mapping.code), offers.get(each.pk))
        for each, mapping in zip(page, mappings, strict=True)
    ]
    context = {"form": form, "page": page, "lines": lines, "editable_sites": editable_site_ids(request.user)}
    return render(request, "term_requests/list.html", context)


@allow(Role.VIEWER)
@require_safe
def unrequested(request: SignedInRequest) -> HttpResponse:
    form = SiteForm(request.GET)
    terms = unrequested_rows(form.cleaned_data["site"]) if form.is_valid() else SourceTerm.objects.none()
    page = page_of(
        request, terms.values_list("pk", flat=True), SourceTerm.objects.select_related("site", "mapping__decided_by")
    )
    context = {"form": form, "page": page, "editable_sites": editable_site_ids(request.user)}
    return render(request, "term_requests/unrequested.html", context)


@allow(Role.VIEWER)
@require_safe
def download(request: SignedInRequest) -> HttpResponseBase:
    with refusal_shown(request):
        form = valid(RequestExportForm(request.GET))
        return streamed(requests_download(form.requests(), form.choices().format))
    return redirect("review:term_requests")


@allow(Role.TERMINOLOGIST)
def new(request: SignedInRequest, pk: int) -> HttpResponse:
    term = get_object_or_404(SourceTerm.objects.select_related("site", "mapping"), pk=pk)
    require_edit_right(request.user, [term.site_id])
    # Other words than the saved ones are refused below, where they stay in their form.
    earlier = request_for(term)
    if earlier and not (request.POST and DetailsForm(request.POST, instance=earlier).has_changed()):
        return redirect(earlier)
    if request.method == "POST":
        if (form := DetailsForm(request.POST)).is_valid():
            with refusal_shown(form):
                made = writing.create_request(user=request.user, term=term, **form.cleaned_data)
                messages.success(request, "Saved the request. You can give the row an interim code below.")
                return redirect(made)
        return _form_page(request, term, form)
    with refusal_shown(request):
        writing.require_requestable(term)
        return _form_page(request, term, DetailsForm(initial=draft_for(term, nearest_terms(term))))
    return redirect(term)


@allow(Role.TERMINOLOGIST)
def edit(request: SignedInRequest, pk: int) -> HttpResponse:
    shown = _request(pk)
    require_edit_right(request.user, [shown.source_term.site_id])
    if request.method != "POST":
        return _form_page(
            request, shown.source_term, EditForm(instance=shown, initial={"version": shown.version}), shown
        )
    if (form := EditForm(request.POST)).is_valid():
        try:
            writing.edit_request(user=request.user, request=shown, **form.cleaned_data)
        except ConflictError as error:
            form.data = {**request.POST.dict(), "version": shown.version}
            form.add_error(None, f"{error} Look at it in another tab. Saving again replaces their changes with yours.")
        except CatalogError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, "Saved the request.")
            return redirect(shown)
    return _form_page(request, shown.source_term, form, shown)


def _form_page(
    request: SignedInRequest, term: SourceTerm, form: DetailsForm, edited: TermRequest | None = None
) -> HttpResponse:
    index = loaded_index()
    context = {
        "term": term,
        "form": form,
        "edited": edited,
        "nearest": nearest_terms(term)[:NEAREST_SHOWN],
        "usual": {axis: usual_values(index, axis) for axis in LISTED_AXES},
    }
    return render(request, "term_requests/form.html", context)


@allow(Role.VIEWER)
@require_safe
def detail(request: SignedInRequest, pk: int) -> HttpResponse:
    return _detail_page(request, _request(pk))


def _detail_page(request: SignedInRequest, shown: TermRequest, **more: Any) -> HttpResponse:
    term = shown.source_term
    context = {
        "shown": shown,
        "term": term,
        "rows": list(covered_rows(term)),
        "offers": offers_for([shown]).get(shown.pk),
        "nearest": nearest_terms(term)[:NEAREST_SHOWN],
        "may_edit": term.site_id in editable_site_ids(request.user),
        "action": Action.objects.filter(changes__source_term=term).first(),
        "back": shown.get_absolute_url(),
    }
    return render(request, "term_requests/detail.html", context | more)


@allow(Role.TERMINOLOGIST)
@require_POST
@explains_refusals
def give_code(request: SignedInRequest, pk: int) -> HttpResponse:
    shown, values = _request(pk), valid(CodeForm(request.POST)).cleaned_data
    try:
        written = writing.give_code(user=request.user, request=shown, **values)
    except NeedsConfirmationError as question:
        return _detail_page(request, shown, conflicts=question.conflicts, asked=values)
    messages.success(request, f"{written.action}.")
    return redirect(shown)


@allow(Role.TERMINOLOGIST)
@require_POST
@explains_refusals
def dismiss(request: SignedInRequest, pk: int) -> HttpResponse:
    shown, code = _request(pk), valid(MatchForm(request.POST)).cleaned_data["code"]
    writing.dismiss_match(user=request.user, request=shown, code=code)
    messages.success(request, f"{code} will not be offered for this request again.")
    return redirect(shown)


@allow(Role.TERMINOLOGIST)
@require_POST
@explains_refusals
def set_status(request: SignedInRequest) -> HttpResponse:
    values = valid(StatusForm(request.POST)).cleaned_data
    ids, status = [each.pk for each in values["requests"]], RequestStatus(values["status"])
    writing.set_status(user=request.user, request_ids=ids, status=status)
    messages.success(request, f"Marked {count_of(len(ids), 'request')} as {status.label.lower()}.")
    return go_back(request)


def _request(pk: int) -> TermRequest:
    return get_object_or_404(TermRequest.objects.visible().select_related(*_WITH_ROW), pk=pk)
