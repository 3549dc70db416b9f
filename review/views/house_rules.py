"""House rules: a site's list, one rule with its preview, and the first questions."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.db.models.functions import Lower
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from catalogs.models import Site, SourceTerm
from catalogs.rights import editable_sites
from catalogs.selectors import loaded_index
from catalogs.views.responses import PAGE_SIZE, page_of, refusal_shown
from mapping_workbench.accounts.gate import SignedInRequest, allow
from mapping_workbench.accounts.models import Role
from mapping_workbench.common.counting import count_of
from predictions.engine.house_rules.rule import Rule
from predictions.house_rules import end_rule, make_rules
from predictions.models import HouseRule
from predictions.schedule import latest_site_job
from review.forms.house_rules import RuleForm
from review.house_rules.coded_rows import MOST_ROWS
from review.house_rules.first_questions import first_questions
from review.house_rules.offers import decline_offer
from review.house_rules.preview import MOST_PREVIEWED, preview
from review.models import RuleOffer
from review.views.common import explains_refusals, go_back, valid


@allow(Role.VIEWER)
@require_safe
def sites(request: SignedInRequest) -> HttpResponse:
    in_force = Count("house_rules", filter=Q(house_rules__ended_at=None))
    if len(listed := Site.objects.annotate(rules=in_force).order_by(Lower("name"))) == 1:
        return redirect("house_rules:site", listed[0].pk)
    return render(request, "house_rules/sites.html", {"sites": listed})


@allow(Role.VIEWER)
@require_safe
@never_cache
def site_rules(request: SignedInRequest, pk: int) -> HttpResponse:
    context = _about_site(request, pk)
    rules = context["site"].house_rules.select_related("made_by", "ended_by")
    ended = rules.exclude(ended_at=None).order_by("-ended_at")
    context |= {
        "rules": sorted(rules.in_force(), key=lambda stored: (stored.axis, stored.rule.scope.breadth)),
        "page": page_of(request, ended.values_list("pk", flat=True), rules),
        "offers": context["site"].rule_offers.waiting(),
        "job": latest_site_job(pk),
    }
    return render(request, "house_rules/site.html", context)


@allow(Role.VIEWER)
@require_safe
@never_cache
@explains_refusals
def rule(request: SignedInRequest, pk: int) -> HttpResponse:
    context, index = _about_site(request, pk), loaded_index()
    form = RuleForm(request.GET) if "prefer" in request.GET else RuleForm(initial=request.GET.dict())
    form.offer_choices(index)
    if form.is_valid():
        with refusal_shown(form):
            found = preview(context["site"], form.rule)
            shows_mappings = request.GET.get("show") == "mappings"
            swaps = found.mappings if shows_mappings else found.open_rows
            page = Paginator(swaps, PAGE_SIZE).get_page(request.GET.get("page"))
            context |= {"preview": found, "page": page, "shows_mappings": shows_mappings, "most": MOST_PREVIEWED}
    busiest = list(SourceTerm.objects.filter(site=pk).by_volume().values_list("panel", "specimen")[:MOST_ROWS])
    lists = {
        "panel": {panel for panel, _ in busiest},
        "specimen": {specimen for _, specimen in busiest},
        "loinc_class": set(index.column("loinc_class")[: index.suggestable]),
    }
    context |= {"form": form, "lists": {name: sorted(values - {""}) for name, values in lists.items()}}
    return render(request, "house_rules/rule.html", context)


@allow(Role.VIEWER)
@require_safe
@never_cache
@explains_refusals
def questions(request: SignedInRequest, pk: int) -> HttpResponse:
    context = _about_site(request, pk)
    context |= {"questions": first_questions(context["site"])}
    return render(request, "house_rules/questions.html", context)


@allow(Role.TERMINOLOGIST)
@require_POST
@explains_refusals
def make(request: SignedInRequest, pk: int) -> HttpResponse:
    """Each field whose name starts with `rule` holds one as a query string, or nothing."""
    site = get_object_or_404(Site, pk=pk)
    given = [text for name, text in request.POST.items() if name.startswith("rule") and text]
    rules: list[Rule] = [valid(RuleForm(QueryDict(str(text)))).rule for text in given]
    standing = list(site.house_rules.in_force().values_list("pk", flat=True))
    if made := make_rules(user=request.user, site=site, rules=rules):
        messages.success(request, f"Saved {count_of(len(made), 'house rule')}. No mapping has changed.")
        # A colleague may have answered the same question since this page was opened.
        for ended in site.house_rules.filter(pk__in=standing, ended_by=request.user):
            messages.warning(request, f"That ended {ended.made_by}'s rule for the same rows: {ended}")
    else:
        messages.info(request, "No answer was chosen, so no rule was made.")
    return redirect("house_rules:site", pk)


@allow(Role.TERMINOLOGIST)
@require_POST
@explains_refusals
def end(request: SignedInRequest, pk: int) -> HttpResponse:
    stored = get_object_or_404(HouseRule, pk=pk)
    end_rule(user=request.user, rule=stored)
    messages.success(request, f"Ended this rule: {stored} No mapping has changed.")
    return redirect("house_rules:site", stored.site_id)


@allow(Role.TERMINOLOGIST)
@require_POST
@explains_refusals
def decline(request: SignedInRequest, pk: int) -> HttpResponse:
    if offer := RuleOffer.objects.filter(pk=pk).first():  # later decisions may have withdrawn it
        decline_offer(user=request.user, offer=offer)
    return go_back(request)


def _about_site(request: SignedInRequest, pk: int) -> dict[str, Any]:
    return {"site": get_object_or_404(Site, pk=pk), "editable": editable_sites(request.user).filter(pk=pk).exists()}
