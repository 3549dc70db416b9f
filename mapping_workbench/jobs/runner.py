"""Running a job: claim it, keep its heartbeat going, record how it ended."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db import Error as DatabaseError
from django.db import connection, transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from mapping_workbench.jobs.attached import start_worker
from mapping_workbench.jobs.messages import wake_worker
from mapping_workbench.jobs.models import ACTIVE_STATES, Job
from mapping_workbench.jobs.parts import advance, run_here, share_out, waiting_parts
from mapping_workbench.jobs.plans import Plan
from mapping_workbench.jobs.registry import KINDS, JobError, one_at_a_time_kinds
from mapping_workbench.jobs.services import MAX_ATTEMPTS, startable_jobs
from mapping_workbench.running.outages import DATABASE_AWAY, DATABASE_BUSY, in_one_line, outage_behind

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 10
PROGRESS_SECONDS = 0.3
OUTAGE_PAUSE_SECONDS = 1


def take_turn(job_id: int, queue: str) -> None:
    """Answer a message. One for a part stands for any part, and lets the whole jobs that are waiting go first."""
    # Also when its own part is gone: that part was run on another's message, so the other may still be waiting.
    if kind := Job.objects.filter(pk=job_id, parent=None).values_list("kind", flat=True).first():
        _start(job_id, kind)
        return
    for whole in startable_jobs().filter(queue=queue, parent=None).values_list("pk", "kind"):
        _start(*whole)
    any(map(run_job, waiting_parts(queue)))


def _start(job_id: int, kind: str) -> None:
    if kind not in KINDS or not KINDS[kind].runs_apart:
        run_job(job_id)
    elif attempt := _claim(job_id):
        # Not a thread, which would share the interpreter's lock with training, and wait for it in mid-transaction.
        process = start_worker("--claimed", str(job_id), str(attempt), shares_session=True)
        threading.Thread(target=lambda: (process.wait(), process.communicate()), daemon=True).start()


def run_job(job_id: int) -> bool:
    """Run the job, unless another worker has it: a message may be delivered twice. Returns whether it ran."""
    if attempt := _claim(job_id):
        run_claimed(job_id, attempt)
    return bool(attempt)


def run_claimed(job_id: int, attempt: int) -> None:
    now, job = timezone.now(), Job.objects.get(pk=job_id)
    # Empty once the sweep has given the job to another worker.
    claim = Job.objects.filter(pk=job_id, state=Job.State.RUNNING, attempts=attempt)
    logger.info("Job %s (%s) began attempt %s", job.pk, job.kind, attempt)
    with repeating(lambda: claim.update(heartbeat_at=timezone.now()), seconds=HEARTBEAT_SECONDS):
        state, message = _attempt(job, claim)
        if state != Job.State.RUNNING:
            _record(job, claim, state, message)
    seconds = (timezone.now() - now).total_seconds()
    level = logging.WARNING if state in (Job.State.FAILED, Job.State.QUEUED) else logging.INFO
    logger.log(level, "Job %s (%s): %s after %.1f s. %s", job.pk, job.kind, state, seconds, message)


@transaction.atomic
def _claim(job_id: int) -> int | None:
    """The number of this attempt, if the job could be claimed."""
    now, job = timezone.now(), Job.objects.filter(pk=job_id)
    # Locked, so that of two workers that claim two such jobs together, the second sees the first's.
    alike = Job.objects.filter(kind__in=job.filter(kind__in=one_at_a_time_kinds()).values("kind"))
    list(alike.filter(state__in=ACTIVE_STATES).select_for_update().values_list("pk"))
    claimable = startable_jobs().filter(pk=job_id)
    if claimable.update(state=Job.State.RUNNING, attempts=F("attempts") + 1, started_at=now, heartbeat_at=now):
        return job.values_list("attempts", flat=True).get()
    return None


def _attempt(job: Job, claim: QuerySet[Job]) -> tuple[Job.State, str]:
    """The job's next state, and its message. It is still running if its parts, or another worker, have taken over."""
    progress = _ProgressWriter(claim)
    try:
        outcome = KINDS[job.kind].work(progress, **job.arguments)
        if isinstance(outcome, Plan) and not outcome.is_small:
            share_out(outcome, job, claim)
            return Job.State.RUNNING, "Its parts go on."
        return Job.State.DONE, run_here(outcome, progress) if isinstance(outcome, Plan) else outcome or ""
    except _ClaimLostError:
        return Job.State.RUNNING, "It was given to another worker."
    except JobError as error:
        return Job.State.FAILED, str(error)
    except Exception as error:
        if not (cause := outage_behind(error)):
            logger.exception("Job %s (%s) failed", job.pk, job.kind)
            kind = type(error).__name__
            return Job.State.FAILED, f"An unexpected {kind} stopped this job. The server's log has the details."
        logger.error("Job %s (%s) was stopped by %s", job.pk, job.kind, in_one_line(error))
        passes = cause in (DATABASE_AWAY, DATABASE_BUSY) and job.attempts < MAX_ATTEMPTS
        return (Job.State.QUEUED, "") if passes else (Job.State.FAILED, cause)


def _record(job: Job, claim: QuerySet[Job], state: Job.State, message: str) -> None:
    """Wait for as long as the database is away or full: this worker could do nothing else meanwhile."""
    while True:
        try:
            now = timezone.now()
            if state == Job.State.QUEUED:
                claim.update(state=state, heartbeat_at=now)
                wake_worker(job)
            else:
                claim.update(state=state, message=message, finished_at=now)
            if job.parent_id:
                advance(job.parent_id)
            if state != Job.State.QUEUED:
                _wake_successor(job.parent_id or job.pk)
        except DatabaseError as error:
            if connection.in_atomic_block or not outage_behind(error):
                raise
            connection.close()
            time.sleep(OUTAGE_PAUSE_SECONDS)
        else:
            return


def _wake_successor(job_id: int) -> None:
    """A job that had to wait for this one has used up its message."""
    kind = Job.objects.filter(pk=job_id, kind__in=one_at_a_time_kinds()).values("kind")
    if successor := startable_jobs().filter(kind__in=kind).first():
        wake_worker(successor)


def run_queued_jobs() -> list[Job]:
    """Run every waiting job in this process, and those that they queue. Returns them as they ended."""
    ran = []
    while job := startable_jobs().first():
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
                logger.warning("A heartbeat was missed: %s", in_one_line(error))
            finally:
                connection.close()

    # Inside a transaction nobody can see the job, and on SQLite the thread would only wait for the lock.
    if not connection.in_atomic_block:
        threading.Thread(target=repeat, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


class _ClaimLostError(Exception):
    """Stops a worker that was given up for dead, before it gets in its successor's way."""


class _ProgressWriter:
    def __init__(self, claim: QuerySet[Job]) -> None:
        self.claim = claim
        self.stage = ""
        self.written_at = 0.0

    def __call__(self, stage: str, done: int, total: int) -> None:
        if stage != self.stage or done == total or time.monotonic() - self.written_at > PROGRESS_SECONDS:
            if not self.claim.update(stage=stage[:200], done=done, total=total):
                raise _ClaimLostError
            self.stage, self.written_at = stage, time.monotonic()
