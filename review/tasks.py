"""The jobs of review. The engine is imported only when one runs."""

from datetime import datetime

from django.dispatch import receiver

from mapping_workbench.common.progress import Progress
from mapping_workbench.jobs.models import ACTIVE_STATES, Job, WorkerQueue
from mapping_workbench.jobs.plans import Plan
from mapping_workbench.jobs.registry import job_kind
from mapping_workbench.jobs.signals import tidying
from review.audit.judge_cache import judge_cache
from review.audit.schedule import AUDIT, END_AUDIT, FINE_TUNE, JUDGE, LOOK_AGAIN


@job_kind(AUDIT, title="Auditing mappings", queue=WorkerQueue.TRAIN, one_at_a_time=True, any_editor_retries=True)
def audit(progress: Progress) -> Plan:
    from review.audit import auditing

    return auditing.plan_audit()


@job_kind(FINE_TUNE, title="Learning the sites' conventions")
def fine_tune(progress: Progress, *, started: str, fold: int) -> None:
    from review.audit import auditing

    auditing.fine_tune(datetime.fromisoformat(started), fold)


@job_kind(JUDGE, title="Judging the mappings")
def judge(progress: Progress, *, started: str, fold: int, share: int, shares: int) -> None:
    from review.audit import auditing

    auditing.judge_share(datetime.fromisoformat(started), fold, share, shares)


@job_kind(LOOK_AGAIN, title="Looking again at rows that had no suitable code")
def look_again(progress: Progress, *, started: str) -> None:
    from review.audit import auditing

    auditing.look_again(datetime.fromisoformat(started))


@job_kind(END_AUDIT, title="Marking the suspect mappings")
def end_audit(progress: Progress, *, started: str, count: int) -> str:
    from review.audit import auditing

    raised = auditing.end_audit(datetime.fromisoformat(started), count)
    return f"Audited {count:,} mapping{'s' * (count != 1)}, with {raised:,} finding{'s' * (raised != 1)}."


@receiver(tidying)
def forget_ended_audit(**_: object) -> None:
    """Only the worker that takes an audit's last part knows that it has ended."""
    if not Job.objects.filter(kind=AUDIT, state__in=ACTIVE_STATES).exists():
        judge_cache.clear()
