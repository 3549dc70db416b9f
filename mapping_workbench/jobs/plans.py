"""How a job says that its work can be shared among workers. parts.py carries that out."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class JobPart(NamedTuple):
    kind: str
    arguments: dict[str, Any]
    size: int = 0  # its share of the job's progress


class Plan(NamedTuple):
    """What a job's work may return in place of its outcome, which is then that of the very last part.

    A phase's parts run side by side, on the job's queue, once the phase before has ended.
    """

    phases: Sequence[Sequence[JobPart]]
    is_small: bool  # too small to be worth sharing

    @property
    def size(self) -> int:
        return sum(part.size for phase in self.phases for part in phase)
