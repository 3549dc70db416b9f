"""The pages for a language model's second opinion: asking it, and the admin's settings."""

import json
from typing import Any

from django.contrib import messages
from django.forms import model_to_dict
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from catalogs.errors import CatalogError
from catalogs.models import Site
from catalogs.views.responses import refusal_shown, streamed
from mapping_workbench.accounts.gate import SignedInRequest, allow
from mapping_workbench.accounts.models import Role
from predictions.engine.second_opinion.questions import INSTRUCTIONS, Question
from predictions.models import LanguageModel, SiteDescription
from predictions.second_opinions import settings
from review.forms.second_opinions import BacklogForm, LanguageModelForm, SiteDescriptionForm
from review.second_opinions import asking, files
from review.second_opinions.estimates import estimate_for
from review.views.common import valid


@allow(Role.VIEWER)
@require_safe
@never_cache
def overview(request: SignedInRequest) -> HttpResponse:
    form, chosen, job = BacklogForm(request.GET), LanguageModel.get(), asking.latest_asking()
    context: dict[str, Any] = {"form": form, "chosen": chosen, "job": job}
    context["may_stop"] = job and job.is_active and asking.may_stop(request.user, job)
    if form.is_valid():
        site, of_findings = form.chosen().values()
        estimate = estimate_for(chosen, asking.backlog_seen_by(request.user, site, of_findings=of_findings))
        described = SiteDescription.objects.filter(site=site).values_list("text", flat=True).first()
        context |= _sent(estimate.example) | {
            "site": site,
            "of_findings": of_findings,
            "estimate": estimate,
            "may_ask": request.user.can_approve if of_findings else request.user.can_edit,
            "description_form": SiteDescriptionForm(initial={"text": described}),
            "most_downloaded": files.MOST_DOWNLOADED,
        }
    return render(request, "second_opinions/overview.html", context)


@allow(Role.TERMINOLOGIST)
@require_POST
def ask(request: SignedInRequest) -> HttpResponse:
    with refusal_shown(request):
        asking.request_asking(user=request.user, **valid(BacklogForm(request.GET)).chosen())
    return _back(request)


@allow(Role.TERMINOLOGIST)
@require_POST
def stop(request: SignedInRequest) -> HttpResponse:
    asking.stop_asking(user=request.user)
    return _back(request)


@allow(Role.TERMINOLOGIST)
@require_POST
def download(request: SignedInRequest) -> HttpResponseBase:
    with refusal_shown(request):
        return streamed(files.questions_download(user=request.user, **valid(BacklogForm(request.GET)).chosen()))
    return _back(request)


@allow(Role.TERMINOLOGIST)
@require_POST
def upload(request: SignedInRequest) -> HttpResponse:
    with refusal_shown(request):
        if not (file := request.FILES.get("file")) or not file.file:
            raise CatalogError("Choose the file of answers.")
        messages.info(request, files.upload_answers(user=request.user, file=file.file))
    return _back(request)


@allow(Role.ADMIN)
@require_POST
def describe_site(request: SignedInRequest, pk: int) -> HttpResponse:
    with refusal_shown(request):
        text = valid(SiteDescriptionForm(request.POST)).cleaned_data["text"]
        settings.describe_site(user=request.user, site=get_object_or_404(Site, pk=pk), text=text)
        messages.success(request, "The site's description is saved. It goes with each question from now on.")
    return _back(request)


@allow(Role.ADMIN)
@sensitive_post_parameters("key")
@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def language_model(request: SignedInRequest) -> HttpResponse:
    chosen = LanguageModel.get()
    posted = request.POST if request.method == "POST" else None
    form = LanguageModelForm(posted, initial=model_to_dict(chosen), has_key=settings.has_key(chosen))
    if form.is_valid():
        with refusal_shown(form):
            _save(request, form, had_key=settings.has_key(chosen))
            return redirect("second_opinions:settings")
    estimate = estimate_for(chosen, asking.backlog_seen_by(request.user, None, of_findings=False))
    context = {"form": form, "estimate": estimate, "lost_key": bool(posted and posted.get("key"))}
    return render(request, "second_opinions/settings.html", context | _sent(estimate.example))


def _save(request: SignedInRequest, form: LanguageModelForm, *, had_key: bool) -> None:
    saved = settings.save_settings(user=request.user, **form.settings())
    messages.success(request, f"The settings are saved. Second opinions are {'on' if saved.is_on else 'off'}.")
    if had_key and saved.address and not settings.has_key(saved):
        messages.warning(request, "No key is stored now. If the service needs one, type it in.")
    if "test" in request.POST:
        with refusal_shown(request):
            messages.success(request, asking.try_service(user=request.user))


def _sent(question: Question | None) -> dict[str, str]:
    laid_out = json.dumps(json.loads(question.text), indent=2, ensure_ascii=False) if question else ""
    return {"instructions": INSTRUCTIONS, "question": laid_out}


def _back(request: SignedInRequest) -> HttpResponse:
    return redirect(f"{reverse('second_opinions:overview')}?{request.GET.urlencode()}".rstrip("?"))
