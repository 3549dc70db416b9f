"""The Celery message, which only wakes a worker."""

import logging
from functools import partial

from django.db import transaction

from mapping_workbench.celery import app
from mapping_workbench.jobs.models import Job

logger = logging.getLogger(__name__)

RUN_TASK = "jobs.run"


def wake_worker(job: Job) -> None:
    transaction.on_commit(partial(_send, job))


def _send(job: Job) -> None:
    try:
        app.send_task(RUN_TASK, args=[job.pk, str(job.queue)], queue=str(job.queue))
    except Exception as error:  # the work is committed, and the sweep sends the message again
        logger.warning("The broker did not take job %s: %s", job.pk, type(error).__name__)
