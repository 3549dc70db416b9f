"""Freezing a release of the mappings, comparing it with another, and downloading it."""

from collections import Counter
from itertools import islice, takewhile
from typing import Any

from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render

from catalogs.exports.comparison import LEFT_OUT, comparison_download, differences
from catalogs.exports.formats import FORMATS
from catalogs.exports.freezing import FREEZE_SUBJECT, release_download, start_freezing
from catalogs.exports.selection import exportable, in_conflict
from catalogs.exports.snapshots import select_release
from catalogs.forms import ComparisonForm, FreezeForm
from catalogs.models import MappingRelease
from catalogs.views.exports import download
from catalogs.views.responses import PAGE_SIZE, page_of, refusal_shown, streamed
from catalogs.views.terms import mapping_filters
from mapping_workbench.accounts.gate import SignedInRequest, allow
from mapping_workbench.accounts.models import Role
from mapping_workbench.jobs.models import Job

DIFFERENCES_SHOWN = 200
JOBS_SHOWN = 10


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
        with refusal_shown(form):
            release = start_freezing(user=request.user, query=request.GET.urlencode(), **form.cleaned_data)
            return redirect(release or "catalogs:mapping_releases")
    context = {
        "form": form,
        "size": exportable(filters.qs).count(),
        "conflicts": in_conflict(filters.qs).count(),
        "filters": filters.in_words(),
    }
    return render(request, "catalogs/freeze.html", context)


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
            if difference.change != LEFT_OUT and counts[difference.change] <= DIFFERENCES_SHOWN:
                shown.append(difference)
        shown.sort(key=lambda difference: ("changed", "removed", "added").index(difference.change))
        context |= {"old": old, "new": new, "counts": counts, "shown": shown, "unshown": counts.total() - len(shown)}
    else:
        context["first_rows"] = list(islice(select_release(release).rows(), PAGE_SIZE))
    return render(request, "catalogs/mapping_release.html", context)


@allow(Role.VIEWER)
def release_file(request: SignedInRequest, pk: int) -> HttpResponseBase:
    release = get_object_or_404(MappingRelease, pk=pk)
    return download(request, lambda choices: release_download(release, choices), release.get_absolute_url())
