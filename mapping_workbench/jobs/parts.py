"""Sharing one job among workers. Each part is a job of its own, so a dead worker costs only the part that it held."""

from collections.abc import Callable, Iterator

from django.db import transaction
from django.db.models import QuerySet, Sum
from django.utils import timezone

from mapping_workbench.jobs.messages import wake_worker
from mapping_workbench.jobs.models import ACTIVE_STATES, Job
from mapping_workbench.jobs.plans import Plan
from mapping_workbench.jobs.registry import KINDS


def run_here(plan: Plan, progress: Callable[[str, int, int], None]) -> str:
    done, outcome = 0, None
    for part in (part for phase in plan.phases for part in phase):
        progress(KINDS[part.kind].title, done, plan.size)
        outcome = KINDS[part.kind].work(lambda *_: None, **part.arguments)
        done += part.size
    return str(outcome or "")


@transaction.atomic
def share_out(plan: Plan, job: Job, claim: QuerySet[Job]) -> None:
    """From here on no worker holds the job itself: it runs for as long as it has parts."""
    if not claim.update(done=0, total=plan.size):
        return
    Job.objects.bulk_create(
        Job(
            parent=job,
            queue=job.queue,
            state=Job.State.HELD,
            phase=phase,
            place=place,
            title=KINDS[part.kind].title,
            **part._asdict(),
        )
        for phase, parts in enumerate(plan.phases)
        for place, part in enumerate(parts)
    )
    advance(job.pk)


@transaction.atomic
def advance(job_id: int) -> None:
    """Take stock of a job's parts. When a phase has ended, start the next or end the job."""
    now, job = timezone.now(), Job.objects.filter(pk=job_id, state=Job.State.RUNNING)
    parts = Job.objects.filter(parent=job_id).defer("arguments").order_by("phase", "place")
    # The write locks the job, so that of two parts that end together, the second sees both.
    if not job.update(heartbeat_at=now) or not (last := parts.last()):
        return
    job.update(**parts.filter(state=Job.State.DONE).aggregate(done=Sum("size", default=0)))
    if parts.filter(state__in=ACTIVE_STATES).exists():
        return
    failed = parts.filter(state=Job.State.FAILED).first()
    if not failed and (held := parts.filter(state=Job.State.HELD).first()):
        job.update(stage=held.title)
        phase = parts.filter(phase=held.phase)
        phase.update(state=Job.State.QUEUED, heartbeat_at=now)
        for part in phase:
            wake_worker(part)
        return
    last = failed or parts.get(pk=last.pk)
    job.update(state=last.state, message=last.message, finished_at=now)
    parts.delete()


def advance_all() -> None:
    """For when a worker died after ending a part, or the sweep gave up on one."""
    for job_id in set(Job.objects.filter(parent__isnull=False).values_list("parent", flat=True)):
        advance(job_id)


def waiting_parts(queue: str) -> Iterator[int]:
    """The next part, again and again. Jobs that have just begun go first, so a small one never waits for a large."""
    waiting = Job.objects.filter(queue=queue, state=Job.State.QUEUED, parent__isnull=False).order_by("place", "id")
    while part_id := waiting.values_list("pk", flat=True).first():
        yield part_id
