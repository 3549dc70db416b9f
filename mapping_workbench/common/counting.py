"""Counts for pages. They stop early, since counting every row of a large catalog takes longer than all the rest."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet

MOST_COUNTED = 10_000


class AtLeast(int):
    """A count that stopped early. A template follows each count with its `plus`, which an exact one lacks."""

    plus = "+"


def counted(rows: QuerySet, most: int | None = None) -> int:
    most = most or MOST_COUNTED
    count = rows.order_by().values("pk")[: most + 1].count()
    return AtLeast(most) if count > most else count


def total(counts: Iterable[int]) -> int:
    counts = list(counts)
    return AtLeast(sum(counts)) if any(isinstance(count, AtLeast) for count in counts) else sum(counts)


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


class Pages(Paginator):
    """Counts only as far as `most`, or the page after the one that is asked for."""

    def __init__(self, rows: Any, per_page: int, most: int | None = None) -> None:
        super().__init__(rows, per_page)
        self._most = most or MOST_COUNTED

    def get_page(self, number: Any) -> Page:
        with suppress(TypeError, ValueError):
            self._most = max(self._most, min(int(number) + 1, 2**31) * self.per_page)
        return super().get_page(number)

    @cached_property
    def count(self) -> int:
        rows = self.object_list
        return counted(rows, self._most) if isinstance(rows, QuerySet) else len(rows)


class ListedPages(Pages):
    """Reads the rows that it counts, so that `object_list`, the count and the page are all of one moment."""

    @cached_property
    def count(self) -> int:
        self.object_list = list(self.object_list[: self._most + 1])
        return AtLeast(self._most) if len(self.object_list) > self._most else len(self.object_list)
