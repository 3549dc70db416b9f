"""The kinds of job. An app declares its own in its tasks.py."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from mapping_workbench.jobs.models import WorkerQueue
from mapping_workbench.jobs.plans import Plan

AnyWork = Callable[..., str | Plan | None]
Work = TypeVar("Work", bound=AnyWork)


class JobError(Exception):
    """Fails a job with a message written for the user."""


class JobKind(NamedTuple):
    title: str
    queue: WorkerQueue
    work: AnyWork
    one_at_a_time: bool = False  # a job waits until the one before it has ended, parts and all
    any_editor_retries: bool = False  # for work that does nothing in its starter's name
    runs_apart: bool = False  # in a process of its own, at a lower priority: its worker goes on to other jobs


KINDS: dict[str, JobKind] = {}


def job_kind(
    name: str,
    *,
    title: str,
    queue: WorkerQueue = WorkerQueue.PREDICT,
    one_at_a_time: bool = False,
    any_editor_retries: bool = False,
    runs_apart: bool = False,
) -> Callable[[Work], Work]:
    """Register `work(progress, **arguments)`, which may return its outcome or a Plan. It must be safe to run twice."""

    def register(work: Work) -> Work:
        KINDS[name] = JobKind(title, queue, work, one_at_a_time, any_editor_retries, runs_apart)
        return work

    return register


def one_at_a_time_kinds() -> list[str]:
    return [name for name, kind in KINDS.items() if kind.one_at_a_time]
