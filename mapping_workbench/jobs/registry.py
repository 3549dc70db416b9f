"""The kinds of job. An app declares its own in its tasks.py."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from mapping_workbench.jobs.models import Queue

if TYPE_CHECKING:
    from mapping_workbench.jobs.parts import Plan

AnyWork = Callable[..., "str | Plan | None"]
Work = TypeVar("Work", bound=AnyWork)


class JobError(Exception):
    """Fails a job with a message written for the user."""


class JobKind(NamedTuple):
    title: str
    queue: Queue
    work: AnyWork


KINDS: dict[str, JobKind] = {}


def job_kind(name: str, *, title: str, queue: Queue = Queue.PREDICT) -> Callable[[Work], Work]:
    """Register `work(progress, **arguments)`, which may return its outcome or a Plan. It must be safe to run twice."""

    def register(work: Work) -> Work:
        KINDS[name] = JobKind(title, queue, work)
        return work

    return register
