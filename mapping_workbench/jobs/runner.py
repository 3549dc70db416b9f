"""Running a job: claim it, keep its heartbeat going, record how it ended."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db import connection
from django.db.models import F, QuerySet
from django.utils import timezone

from mapping_workbench.jobs.models import Job
from mapping_workbench.jobs.parts import Plan, advance, run_here, share_out, waiting_parts
from mapping_workbench.jobs.registry import KINDS, JobError

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 10
PROGRESS_SECONDS = 0.3


def take_turn(job_id: int) -> None:
    """Answer a message. One for a part stands for any part, and lets the whole jobs that are waiting go first."""
    if not (job := Job.objects.filter(pk=job_id).only("queue", "parent").first()):
        return
    if not job.parent_id:
        run_job(job_id)
        return
    whole = Job.objects.filter(queue=job.queue, state=Job.State.QUEUED, parent=None)
    for whole_id in whole.order_by("id").values_list("pk", flat=True):
        run_job(whole_id)
    any(map(run_job, waiting_parts(job.queue)))


def run_job(job_id: int) -> bool:
    """Run the job, unless another worker has it: a message may be delivered twice. Returns whether it ran."""
    now = timezone.now()
    if not Job.objects.filter(pk=job_id, state=Job.State.QUEUED).update(
        state=Job.State.RUNNING, attempts=F("attempts") + 1, started_at=now, heartbeat_at=now
    ):
        return False
    job = Job.objects.get(pk=job_id)
    # Empty once the sweep has given the job to another worker.
    claim = Job.objects.filter(pk=job_id, state=Job.State.RUNNING, attempts=job.attempts)
    state = Job.State.FAILED
    try:
        with repeating(lambda: claim.update(heartbeat_at=timezone.now()), seconds=HEARTBEAT_SECONDS):
            progress = _ProgressWriter(claim)
            outcome = KINDS[job.kind].work(progress, **job.arguments)
            if isinstance(outcome, Plan) and not outcome.is_small:
                share_out(outcome, job, claim)
                return True
            message = run_here(outcome, progress) if isinstance(outcome, Plan) else outcome or ""
        state = Job.State.DONE
    except JobError as error:
        message = str(error)
    except Exception as error:
        logger.exception("Job %s (%s) failed", job.pk, job.kind)
        message = f"An unexpected {type(error).__name__} stopped this job. The server's log has the details."
    claim.update(state=state, message=message, finished_at=timezone.now())
    if job.parent_id:
        advance(job.parent_id)
    return True


def run_queued_jobs() -> list[Job]:
    """Run every waiting job in this process, and those that they queue. Returns them as they ended."""
    ran = []
    while job := Job.objects.filter(state=Job.State.QUEUED).order_by("id").first():
        run_job(job.pk)
        ran.append(job.pk)
    return list(Job.objects.filter(pk__in=ran, parent=None).order_by("id"))


@contextmanager
def repeating(action: Callable[[], object], *, seconds: float) -> Iterator[None]:
    """Repeat a database action in a thread while the block runs, outlasting a server that is briefly away."""
    stopped = threading.Event()

    def repeat() -> None:
        while not stopped.wait(seconds):
            try:
                action()
            except Exception as error:
                logger.warning("A heartbeat was missed: %s", error)
            finally:
                connection.close()

    # Inside a transaction nobody can see the job, and on SQLite the thread would only wait for the lock.
    if not connection.in_atomic_block:
        threading.Thread(target=repeat, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


class _ProgressWriter:
    def __init__(self, claim: QuerySet[Job]) -> None:
        self.claim = claim
        self.stage = ""
        self.written_at = 0.0

    def __call__(self, stage: str, done: int, total: int) -> None:
        if stage != self.stage or done == total or time.monotonic() - self.written_at > PROGRESS_SECONDS:
            self.claim.update(stage=stage[:200], done=done, total=total)
            self.stage, self.written_at = stage, time.monotonic()
