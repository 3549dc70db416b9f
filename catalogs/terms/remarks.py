"""What people have said about source terms. The apps that keep it supply it, so the catalogs read none of theirs."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple, cast

from catalogs.signals import remarks_wanted


class Remark(NamedTuple):
    source_term_id: int
    kind: str  # as it is shown
    text: str
    author: str
    created_at: datetime
    answer: str
    resolved_by: str | None
    resolved_at: datetime | None


def remarks_on(source_term_ids: Sequence[int]) -> dict[int, list[Remark]]:
    """By source term, oldest first."""
    found: defaultdict[int, list[Remark]] = defaultdict(list)
    for _, remarks in remarks_wanted.send(Remark, source_term_ids=source_term_ids):
        for remark in cast(list[Remark], remarks):
            found[remark.source_term_id].append(remark)
    return found
