"""The judge that a worker keeps between an audit's parts, so that it reads the mappings once for all of them."""

from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # a worker's rounds call this module, and must not load the engine
    from review.audit.judging import Judge


class JudgeCache:
    def __init__(self) -> None:
        self._judge: Judge | None = None

    def get(self, since: datetime, build: Callable[[], "Judge"]) -> "Judge":
        """One that read the mappings at that moment or later."""
        if not (judge := self._judge) or judge.read_at < since:
            judge = self._judge = None  # first, so that two are never held at once
            judge = self._judge = build()
        return judge

    def clear(self) -> None:
        self._judge = None


judge_cache = JudgeCache()
