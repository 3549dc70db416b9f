from datetime import timedelta
from typing import Any

from django.db.models import Count, Max, Q
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone

from catalogs.forms import ReleaseForm
from catalogs.loinc_releases.loading import LOAD_JOB
from catalogs.models import LoincRelease, SourceTerm, Upload
from catalogs.rights import editable_sites
from catalogs.sites.tallies import site_progress
from mapping_workbench.accounts.gate import SignedInRequest, allow
from mapping_workbench.accounts.models import Role, User
from mapping_workbench.common.counting import counted
from mapping_workbench.jobs.models import Job
from predictions.models import LanguageModel, Policy
from predictions.second_opinions.schedule import ASK
from review.audit.queue import AuditQueue
from review.home.chart import day_chart
from review.home.figures import DAYS, LATEST_DECISIONS, acceptance, decisions_per_day
from review.lab_answers.preview import visible_answers
from review.models import Decision, Note, Sample
from review.queue.base import Show
from review.queue.open_rows import ReviewQueue
from review.term_requests.matching import with_matches

SITES_SHOWN = 15
MOST_COUNTED = 1_000  # of each kind of side work


@allow(Role.VIEWER)
def home(request: SignedInRequest) -> HttpResponse:
    release = LoincRelease.current()
    sites = [progress for progress in site_progress() if progress.rows]
    context: dict[str, Any] = {
        "release": release,
        "sites": sorted(sites, key=lambda progress: -progress.open_rows)[:SITES_SHOWN]
        if len(sites) > SITES_SHOWN
        else sites,
        "site_count": len(sites),
        "rows": sum(progress.rows for progress in sites),
        "open_rows": sum(progress.open_rows for progress in sites),
        "mapped_rows": sum(progress.mapped_rows for progress in sites),
        "jobs": _jobs_to_show(),
        "previews": Upload.objects.filter(state=Upload.State.PREVIEW, uploaded_by=request.user)[:3],
    }
    if not (release and sites):
        context |= {
            "form": ReleaseForm(),
            "is_loading": any(job.kind == LOAD_JOB and job.is_active for job in context["jobs"]),
            "waiting": Upload.objects.filter(state=Upload.State.WAITING).count(),
        }
        return render(request, "home/start.html", context)
    rates, target = acceptance(), Policy.get().target_precision
    context |= _work_for(request.user) | {
        "is_first_review": not Decision.objects.exists(),
        "chart": day_chart(decisions_per_day()),
        "days": DAYS,
        "acceptance": rates,
        "latest_decisions": LATEST_DECISIONS,
        "target": target,
        "ready_lane_misses": rates.ready_lane_misses(target),
    }
    return render(request, "home/home.html", context)


def _jobs_to_show() -> list[Job]:
    """The latest job of each kind, while someone may be waiting for it or if it has just failed."""
    recent = Job.objects.filter(created_at__gt=timezone.now() - timedelta(days=1)).exclude(subject="")
    if not LanguageModel.get().is_on:  # trying again could only fail
        recent = recent.exclude(kind=ASK)
    latest = recent.order_by().values("kind").annotate(latest=Max("pk")).values("latest")
    return list(Job.objects.filter(pk__in=latest).exclude(state=Job.State.DONE))


def _work_for(user: User) -> dict[str, Any]:
    work: dict[str, Any] = {
        "lanes": ReviewQueue(user).lane_sizes(),
        "findings": counted(AuditQueue(user).matching(), MOST_COUNTED),
        "samples": Sample.objects.exclude(stage=Sample.Stage.CANCELLED)
        .filter(
            Q(first_reviewer=user, items__first="")
            | Q(second_reviewer=user, items__second="")
            | Q(Q(first_reviewer=user) | Q(second_reviewer=user), stage=Sample.Stage.RECONCILING)
        )
        .distinct()[:3],
        "lab_answers": counted(visible_answers().filter(recorded_at=None), MOST_COUNTED),
        "matched_requests": with_matches().count(),
        "notes": dict(
            Note.objects.unresolved()
            .exclude(kind=Note.Kind.SKIP)
            .filter(source_term__is_visible=True)
            .order_by()
            .values_list("kind")
            .annotate(size=Count("*"))
        ),
    }
    open_rows = SourceTerm.objects.open()
    if user.can_edit:
        work["assigned"] = counted(open_rows.filter(pk__in=user.assignments.values("source_term")), MOST_COUNTED)
        work["skipped"] = ReviewQueue(user, show=Show.SKIPPED).matching().count()
    if user.can_approve:
        awaiting = SourceTerm.objects.awaiting_approval().filter(site__in=editable_sites(user))
        work["approvals"] = counted(awaiting.exclude(mapping__decided_by=user), MOST_COUNTED)
    return work
