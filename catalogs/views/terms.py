"""The pages of the source and mapping catalogs."""

from django.core.paginator import Page
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from catalogs.exports.formats import FORMATS
from catalogs.exports.selection import in_conflict
from catalogs.files.columns import summary_in_order
from catalogs.filters import MappingFilter, SourceTermFilter
from catalogs.mappings.unaudited import is_audit_pending
from catalogs.models import LoincTerm, SourceTerm, Upload
from catalogs.models.sources import AWAITING_APPROVAL
from catalogs.rights import editable_sites, require_readable_rows
from catalogs.selectors import loinc_names
from catalogs.terms.remarks import remarks_on
from catalogs.views.responses import page_of
from mapping_workbench.accounts.gate import SignedInRequest, allow
from mapping_workbench.accounts.models import Role
from mapping_workbench.common.counting import AtLeast, counted

MOST_RECOUNTED = 1_000  # of a list too long to count, less its rows that await approval


def term_page(request: SignedInRequest, terms: QuerySet[SourceTerm]) -> Page:
    """A page of (source term, its code's name)."""
    shown = SourceTerm.with_hidden.select_related("site", "mapping__decided_by", "mapping__suspicion")
    page = page_of(request, terms.values_list("pk", flat=True), shown)
    names = loinc_names(term.mapping.code for term in page.object_list if term.mapping)
    page.object_list = [(term, term.mapping and names.get(term.mapping.code)) for term in page.object_list]
    return page


@allow(Role.VIEWER)
def source_term_list(request: SignedInRequest) -> HttpResponse:
    filters = SourceTermFilter(request.GET, SourceTerm.objects.by_volume())
    return render(request, "catalogs/source_terms.html", {"form": filters.form, "page": term_page(request, filters.qs)})


def mapping_filters(request: HttpRequest) -> MappingFilter:
    return MappingFilter(request.GET, SourceTerm.objects.mapped().order_by("-mapping_id"))


@allow(Role.VIEWER)
def mapping_list(request: SignedInRequest) -> HttpResponse:
    filters = mapping_filters(request)
    page = term_page(request, filters.qs)
    ready = page.paginator.count
    held_back = ready and counted(filters.qs.awaiting_approval())
    if held_back and isinstance(ready, AtLeast):
        ready = counted(filters.qs.exclude(AWAITING_APPROVAL), MOST_RECOUNTED)
    elif held_back:
        ready -= held_back
    conflicts = ready and counted(in_conflict(filters.qs))
    context = {"form": filters.form, "page": page, "held_back": held_back, "conflicts": conflicts, "ready": ready}
    context |= {"is_audit_pending": is_audit_pending(), "formats": FORMATS}
    return render(request, "catalogs/mappings.html", context)


@allow(Role.VIEWER)
def source_term_detail(request: SignedInRequest, pk: int) -> HttpResponse:
    """A source term with its mapping. A withdrawn one keeps its page, since the history still names it."""
    published = SourceTerm.with_hidden.exclude(is_visible=False, upload__state=Upload.State.IMPORTING)
    term = get_object_or_404(published.select_related("site", "mapping__decided_by", "mapping__approved_by"), pk=pk)
    if not term.is_visible:
        require_readable_rows(request.user, term.upload)
    changes = term.changes.select_related("action__user", "action__upload", "before", "after").order_by("-pk")
    names = loinc_names(change.after.code for change in changes if change.after)
    context = {
        "term": term,
        "mapping": term.mapping,
        "loinc": term.mapping and LoincTerm.objects.current().filter(code=term.mapping.code).first(),
        "summary": summary_in_order(term.summary),
        "remarks": remarks_on([term.pk]).get(term.pk),
        "kept": term.context.items(),
        "history": [(change, change.after and names.get(change.after.code)) for change in changes],
        "rows": term.upload_rows.exclude(upload__state=Upload.State.IMPORTING)
        .select_related("upload")
        .order_by("-pk")[:20],
        "may_edit": term.is_visible and editable_sites(request.user).filter(pk=term.site_id).exists(),
    }
    return render(request, "catalogs/source_term.html", context)
