"""Putting jobs in the queue, and back in it."""

import logging
from datetime import timedelta
from functools import partial
from typing import Any

from django.db import transaction
from django.utils import timezone

from mapping_workbench.accounts.models import User
from mapping_workbench.celery import app
from mapping_workbench.jobs.models import ROUTINE, SILENCE, Job
from mapping_workbench.jobs.registry import KINDS

logger = logging.getLogger(__name__)

RUN_TASK = "jobs.run"
MAX_ATTEMPTS = 3
KEEP_ROUTINE_JOBS = timedelta(hours=1)


def enqueue(kind: str, *, user: User | None = None, subject: str = "", coalesce: bool = False, **arguments: Any) -> Job:
    """Record a job, which starts once the current transaction commits.

    With `coalesce`, a job of this kind and subject that has not started yet serves for both.
    """
    if coalesce:
        waiting = Job.objects.filter(kind=kind, subject=subject, state=Job.State.QUEUED)
        job = waiting.first()
        # The write locks the row, so that no worker claims the job before the caller's changes are visible.
        if job and waiting.filter(pk=job.pk).update(state=Job.State.QUEUED):
            return job
    job = Job.objects.create(
        kind=kind,
        title=KINDS[kind].title,
        queue=KINDS[kind].queue,
        subject=subject,
        arguments=arguments,
        created_by=user,
    )
    _wake_worker(job)
    return job


def retry(job: Job) -> None:
    if Job.objects.filter(pk=job.pk, state=Job.State.FAILED).update(
        state=Job.State.QUEUED, message="", stage="", done=0, total=0, finished_at=None, heartbeat_at=timezone.now()
    ):
        _wake_worker(job)


def sweep(*, silence: timedelta = SILENCE) -> None:
    """Queue again the jobs whose worker died or whose message was lost."""
    now = timezone.now()
    silent = Job.objects.filter(heartbeat_at__lte=now - silence)
    abandoned = silent.filter(state=Job.State.RUNNING)
    abandoned.filter(attempts__gte=MAX_ATTEMPTS).update(
        state=Job.State.FAILED,
        finished_at=now,
        message="The worker stopped each time that it ran this job. It may have run out of memory.",
    )
    abandoned.update(state=Job.State.QUEUED)
    for job in silent.filter(state=Job.State.QUEUED).order_by("id"):
        Job.objects.filter(pk=job.pk).update(heartbeat_at=now)
        _wake_worker(job)
    Job.objects.filter(ROUTINE, finished_at__lt=now - KEEP_ROUTINE_JOBS).delete()


def _wake_worker(job: Job) -> None:
    transaction.on_commit(partial(_send, job))


def _send(job: Job) -> None:
    try:
        app.send_task(RUN_TASK, args=[job.pk], queue=str(job.queue))
    except Exception as error:  # the work is committed, and the sweep sends the message again
        logger.warning("The broker did not take job %s: %s", job.pk, type(error).__name__)
