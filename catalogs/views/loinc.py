"""The target catalog's pages."""

from collections.abc import Sequence

from django.db.models import QuerySet
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from catalogs.filters import LoincFilter
from catalogs.forms import ReleaseForm
from catalogs.index_cache import release_index
from catalogs.loinc import NOTICE
from catalogs.loinc_releases.loading import LOAD_JOB, queue_release
from catalogs.mappings.code_details import code_details
from catalogs.models import LoincRelease, LoincTerm, SourceTerm
from catalogs.selectors import loinc_names, replacement_comments
from catalogs.sites.profiles import sites_translators
from catalogs.views.responses import page_of, refusal_shown
from catalogs.views.terms import term_page
from mapping_workbench.accounts.gate import SignedInRequest, allow, public
from mapping_workbench.accounts.models import Role
from mapping_workbench.common.counting import MOST_COUNTED
from mapping_workbench.jobs.models import Job


@allow(Role.VIEWER)
def term_list(request: SignedInRequest) -> HttpResponse:
    if not (release := LoincRelease.current()):
        return redirect("catalogs:releases")
    filters = LoincFilter(request.GET, release)
    page = page_of(request, listed_codes(filters, release), release.terms.all(), "code")
    return render(request, "catalogs/loinc_terms.html", {"release": release, "form": filters.form, "page": page})


def listed_codes(filters: LoincFilter, release: LoincRelease) -> Sequence[str] | QuerySet:
    codes = filters.qs.values_list("code", flat=True)
    if not filters.is_valid() or not (query := filters.form.cleaned_data["q"]):
        return codes
    from catalogs.loinc.search import search_places  # late, as in release_index

    index = release_index(release.digest)
    every_code = index.column("code")
    found = [every_code[place] for place in search_places(index, query, translators=sites_translators()).tolist()]
    if not any(value for name, value in filters.form.cleaned_data.items() if name != "q"):
        return found
    allowed = set(codes.order_by())
    return [code for code in found if code in allowed]


@allow(Role.VIEWER)
def term_detail(request: SignedInRequest, code: str) -> HttpResponse:
    if not code.isprintable():  # PostgreSQL refuses even to look for a NUL
        raise Http404
    editions = LoincTerm.objects.filter(release__in=LoincRelease.objects.filter(term_count__gt=0), code=code)
    term = get_object_or_404(editions.select_related("release").order_by("-release__is_current", "-release")[:1])
    context = {
        "term": term,
        "details": code_details(term.release.digest, code, most_rows=MOST_COUNTED),
        "replacements": _replacements(term),
        "page": term_page(request, SourceTerm.objects.filter(mapping__code=code).by_volume()),
    }
    return render(request, "catalogs/loinc_term.html", context)


def _replacements(term: LoincTerm) -> list[tuple[str, str, str]]:
    """Each of MapTo's codes, with its name and MapTo's comment."""
    if not (names := loinc_names(term.replacements.split())):
        return []
    comments = replacement_comments(term.release.digest, term.code)
    return [(code, name, comments.get(code, "")) for code, name in sorted(names.items())]


@allow(Role.VIEWER)
def releases(request: SignedInRequest) -> HttpResponse:
    return _releases_page(request, ReleaseForm())


@allow(Role.ADMIN)
def load(request: SignedInRequest) -> HttpResponse:
    if request.method != "POST":
        return redirect("catalogs:releases")
    form = ReleaseForm(request.POST, request.FILES)
    if form.is_valid():
        with refusal_shown(form, "file"):
            queue_release(user=request.user, file=form.cleaned_data["file"])
            return redirect("catalogs:releases")
    return _releases_page(request, form)


def _releases_page(request: SignedInRequest, form: ReleaseForm) -> HttpResponse:
    context = {
        "form": form,
        "job": None if form.errors else Job.objects.filter(kind=LOAD_JOB).first(),
        "current": LoincRelease.current(),
        "lacks_ranks": LoincTerm.objects.current().filter(position=0, rank=0).exists(),  # the commonest is first
        "releases": LoincRelease.objects.filter(term_count__gt=0).select_related("loaded_by"),
    }
    return render(request, "catalogs/releases.html", context)


@public
def notice(request: SignedInRequest) -> HttpResponse:
    """Every page's footer links here, the sign-in page's too."""
    return render(request, "catalogs/loinc_notice.html", {"notice": NOTICE})
