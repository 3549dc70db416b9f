"""Exports of the mappings, frozen releases and their comparison, and OMOP's vocabulary."""

from collections import Counter
from collections.abc import Callable
from itertools import islice, takewhile
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from catalogs.errors import CatalogError, ExportError
from catalogs.exports.comparison import comparison_download, differences
from catalogs.exports.formats import FORMATS, Choices, Download, export
from catalogs.exports.selection import exportable, select_mappings
from catalogs.exports.snapshots import select_release
from catalogs.exports.source_codes import KEY_NAMES
from catalogs.exports.uploads import upload_download
from catalogs.forms import ComparisonForm, ConceptsForm, ExportForm, FreezeForm
from catalogs.models import MappingRelease, OmopConcept, Upload
from catalogs.services.concepts import load_concepts
from catalogs.services.mapping_releases import FREEZE_SUBJECT, release_download, start_freezing
from catalogs.views.responses import PAGE_SIZE, page_of, streamed
from catalogs.views.terms import mapping_filters
from mapping_workbench.accounts.gate import SignedInRequest, allow
from mapping_workbench.accounts.models import Role
from mapping_workbench.jobs.models import Job

DIFFERENCES_SHOWN = 200
JOBS_SHOWN = 10
_REMEDIES: dict[str, dict[Any, str]] = {
    "key": KEY_NAMES,
    "format": {"csv": "Export as CSV"},
    "unknown_as_zero": {True: "Write them as concept 0, which means no match"},
}


def _download(request: SignedInRequest, write: Callable[[Choices], Download], back: str) -> HttpResponseBase:
    """The file, or a page that says why it would mislead and offers what would not."""
    form = ExportForm(request.GET)
    if not form.is_valid():
        raise Http404
    try:
        return streamed(write(form.choices()))
    except ExportError as error:
        remedies = []
        for name, values in error.remedies.items():
            for value in values:
                query = request.GET.copy()
                query[name] = str(value)
                remedies.append((_REMEDIES[name][value], f"?{query.urlencode()}"))
        context = {"error": error, "remedies": remedies, "back": back, "format": form.choices().format}
        return render(request, "catalogs/export_refused.html", context, status=409)


@allow(Role.VIEWER)
def mappings(request: SignedInRequest) -> HttpResponseBase:
    filters = mapping_filters(request)
    back = f"{reverse('catalogs:mappings')}?{request.GET.urlencode()}"
    if not filters.is_valid():
        return redirect(back)
    return _download(request, lambda choices: export(select_mappings(filters.qs), choices), back)


@allow(Role.VIEWER)
def upload(request: SignedInRequest, pk: int) -> HttpResponseBase:
    stored = get_object_or_404(Upload, pk=pk, state=Upload.State.IMPORTED)
    if request.GET.get("format") in ("fhir", "omop"):
        raise Http404
    return _download(request, lambda choices: upload_download(stored, choices.format), stored.get_absolute_url())


@allow(Role.VIEWER)
def release_list(request: SignedInRequest) -> HttpResponse:
    releases = MappingRelease.objects.select_related("frozen_by")
    page = page_of(request, releases.values_list("pk", flat=True), releases)
    # A failure is shown only until a later release has been frozen.
    jobs = takewhile(lambda job: job.state != Job.State.DONE, Job.objects.filter(subject=FREEZE_SUBJECT)[:JOBS_SHOWN])
    return render(request, "catalogs/mapping_releases.html", {"page": page, "jobs": list(jobs)})


@allow(Role.TERMINOLOGIST)
def freeze(request: SignedInRequest) -> HttpResponse:
    filters = mapping_filters(request)
    form = FreezeForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            release = start_freezing(user=request.user, query=request.GET.urlencode(), **form.cleaned_data)
            return redirect(release or "catalogs:mapping_releases")
        except CatalogError as error:
            form.add_error(None, str(error))
    return render(request, "catalogs/freeze.html", {"form": form, "size": exportable(filters.qs).count()})


@allow(Role.VIEWER)
def release_detail(request: SignedInRequest, pk: int) -> HttpResponseBase:
    release = get_object_or_404(MappingRelease, pk=pk)
    form = ComparisonForm(request.GET if "against" in request.GET else None, release)
    context: dict[str, Any] = {"release": release, "formats": FORMATS, "form": form}
    if form.is_valid():
        old, new = sorted([release, form.cleaned_data["against"]], key=lambda one: one.pk)
        if "download" in request.GET:
            return streamed(comparison_download(old, new))
        counts: Counter[str] = Counter()
        shown = []
        for difference in differences(old, new):
            counts[difference.change] += 1
            if counts[difference.change] <= DIFFERENCES_SHOWN:
                shown.append(difference)
        shown.sort(key=lambda difference: ("changed", "removed", "added").index(difference.change))
        context |= {"old": old, "new": new, "counts": counts, "shown": shown, "unshown": counts.total() - len(shown)}
    else:
        context["first_rows"] = list(islice(select_release(release).rows(), PAGE_SIZE))
    return render(request, "catalogs/mapping_release.html", context)


@allow(Role.VIEWER)
def release_file(request: SignedInRequest, pk: int) -> HttpResponseBase:
    release = get_object_or_404(MappingRelease, pk=pk)
    return _download(request, lambda choices: release_download(release, choices), release.get_absolute_url())


@allow(Role.ADMIN)
def concepts(request: SignedInRequest) -> HttpResponse:
    form = ConceptsForm(request.POST, request.FILES) if request.method == "POST" else ConceptsForm()
    if form.is_valid():
        try:
            loaded = load_concepts(form.cleaned_data["file"].file)
            messages.success(request, f"Loaded the concepts of {loaded:,} LOINC terms.")
            return redirect("catalogs:concepts")
        except CatalogError as error:
            form.add_error("file", str(error))
    return render(request, "catalogs/concepts.html", {"form": form, "loaded": OmopConcept.objects.count()})
