"""Putting jobs in the queue, and back in it."""

import logging
from datetime import timedelta
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from mapping_workbench.accounts.models import User
from mapping_workbench.jobs.messages import wake_worker
from mapping_workbench.jobs.models import ROUTINE, SILENCE, Job
from mapping_workbench.jobs.parts import advance_all
from mapping_workbench.jobs.registry import KINDS, one_at_a_time_kinds

logger = logging.getLogger(__name__)

MAX_ATTEMPTS = 3
KEEP_ROUTINE_JOBS = timedelta(hours=1)


def enqueue(kind: str, *, user: User | None = None, subject: str = "", coalesce: bool = False, **arguments: Any) -> Job:
    """Record a job, which starts once the current transaction commits.

    With `coalesce`, a job of this kind and subject that has not started yet serves for both.
    """
    if coalesce:
        waiting = Job.objects.filter(kind=kind, subject=subject, state=Job.State.QUEUED)
        # Locked, so that no worker claims the job before the caller's changes are visible. One that another caller
        # holds is passed over: callers ask for their jobs in any order, so waiting for it could deadlock.
        with transaction.atomic(savepoint=False):
            if job := waiting.select_for_update(no_key=True, skip_locked=True).first():
                return job
    job = Job.objects.create(
        kind=kind,
        title=KINDS[kind].title,
        queue=KINDS[kind].queue,
        subject=subject,
        arguments=arguments,
        created_by=user,
    )
    wake_worker(job)
    return job


def startable_jobs() -> QuerySet[Job]:
    """The waiting jobs that need not wait for another of their kind, oldest first."""
    busy_kinds = Job.objects.filter(state=Job.State.RUNNING, kind__in=one_at_a_time_kinds()).values("kind")
    return Job.objects.filter(state=Job.State.QUEUED).exclude(kind__in=busy_kinds).order_by("id")


def may_retry(user: User, job: Job) -> bool:
    """A job acts with the rights of whoever started it, which nobody else may borrow."""
    is_open_to_all = job.kind in KINDS and KINDS[job.kind].any_editor_retries
    return user.is_admin or (user.can_edit and (is_open_to_all or job.created_by_id in (None, user.pk)))


def retry(*, user: User, job: Job) -> None:
    if not may_retry(user, job):
        raise PermissionDenied("Only the person who started this job, or an admin, may try it again.")
    if Job.objects.filter(pk=job.pk, state=Job.State.FAILED).update(
        state=Job.State.QUEUED, message="", stage="", done=0, total=0, finished_at=None, heartbeat_at=timezone.now()
    ):
        wake_worker(job)


def sweep(*, silence: timedelta = SILENCE) -> None:
    """Queue again the jobs whose worker died or whose message was lost."""
    now = timezone.now()
    silent = Job.objects.filter(heartbeat_at__lte=now - silence)
    abandoned = silent.filter(~Exists(Job.objects.filter(parent=OuterRef("pk"))), state=Job.State.RUNNING)
    for job in abandoned.defer("arguments"):
        logger.warning("The worker of job %s (%s) fell silent in attempt %s.", job.pk, job.kind, job.attempts)
    abandoned.filter(attempts__gte=MAX_ATTEMPTS).update(
        state=Job.State.FAILED,
        finished_at=now,
        message="The worker stopped each time that it ran this job. It may have run out of memory.",
    )
    abandoned.update(state=Job.State.QUEUED)
    for job in silent.filter(state=Job.State.QUEUED).order_by("id"):
        Job.objects.filter(pk=job.pk).update(heartbeat_at=now)
        wake_worker(job)
    advance_all()
    Job.objects.filter(ROUTINE, parent=None, finished_at__lt=now - KEEP_ROUTINE_JOBS).delete()
