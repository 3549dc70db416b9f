"""Sites, their rules, and who may edit them."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST

from catalogs.forms import SiteLimitForm
from catalogs.models import Site
from catalogs.rights import editable_sites, is_limited
from catalogs.sites.rules import limit_to_sites, set_inheritance, set_second_approval
from catalogs.sites.tallies import site_progress
from mapping_workbench.accounts.gate import SignedInRequest, allow
from mapping_workbench.accounts.models import Role, User

_LIMITABLE_ROLES = (Role.TERMINOLOGIST, Role.QA)


@allow(Role.VIEWER)
def site_list(request: SignedInRequest) -> HttpResponse:
    editors = User.objects.filter(is_active=True, role__in=_LIMITABLE_ROLES).select_related("site_limit")
    context = {"sites": site_progress(), "editors": editors.prefetch_related("site_limit__sites")}
    return render(request, "catalogs/sites.html", context)


@allow(Role.ADMIN)
@require_POST
def approval(request: SignedInRequest, pk: int) -> HttpResponse:
    site = get_object_or_404(Site, pk=pk)
    set_second_approval(user=request.user, site=site, required=request.POST.get("required") == "yes")
    rule = "are exported only after" if site.needs_approval else "are exported without"
    messages.success(request, f"The mappings of {site} {rule} a second person's approval.")
    return redirect("catalogs:sites")


@allow(Role.ADMIN)
@require_POST
def inheritance(request: SignedInRequest, pk: int) -> HttpResponse:
    site = get_object_or_404(Site, pk=pk)
    filled = set_inheritance(user=request.user, site=site, inherits=request.POST.get("inherits") == "yes")
    rule = "inherits its mapping" if site.panels_inherit else "is reviewed as a new row"
    messages.success(request, f"From now on, a test of {site} under a new panel {rule}.")
    if filled:
        inherited = f"{filled.size:,} open row{pluralize(filled.size)} inherited a mapping"
        messages.success(request, f"{inherited}. You can see and undo that under Activity.")
    return redirect("catalogs:sites")


@allow(Role.ADMIN)
def editor(request: SignedInRequest, pk: int) -> HttpResponse:
    person = get_object_or_404(User, pk=pk, role__in=_LIMITABLE_ROLES)
    initial = {"scope": "some", "sites": editable_sites(person)} if is_limited(person) else {"scope": "all"}
    form = SiteLimitForm(request.POST if request.method == "POST" else None, initial=initial)
    if form.is_valid():
        sites = form.cleaned_data["sites"] if form.cleaned_data["scope"] == "some" else None
        limit_to_sites(user=request.user, person=person, sites=sites)
        messages.success(request, f"Saved the sites that {person} may edit.")
        return redirect("catalogs:sites")
    return render(request, "catalogs/site_editor.html", {"person": person, "form": form})
