"""Locking source terms until the transaction ends."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from django.db import connection
from django.db.models import QuerySet

from catalogs.bulk import BATCH, batches
from catalogs.models import SourceTerm


class Standing(NamedTuple):
    """A source term as it stands, locked until the transaction ends."""

    site_id: int
    version: int
    mapping_id: int | None
    is_visible: bool


def _locking(terms: QuerySet[SourceTerm]) -> QuerySet[SourceTerm]:
    # Always in id order, to keep two writers from deadlock. On SQLite the transaction itself is the lock.
    return terms.select_for_update(no_key=True, of=["self"]).order_by("pk")


def lock_all(terms: QuerySet[SourceTerm]) -> dict[int, Standing]:
    return {row[0]: Standing(*row[1:]) for row in _locking(terms).values_list("pk", *Standing._fields)}


def lock_terms(ids: Iterable[int]) -> dict[int, Standing]:
    terms: dict[int, Standing] = {}
    for batch in batches(sorted(ids)):
        terms |= lock_all(SourceTerm.with_hidden.filter(pk__in=batch))
    return terms


def hold_all(terms: QuerySet[SourceTerm]) -> None:
    """As `lock_all`, for more terms than are worth keeping in memory."""
    if connection.features.has_select_for_update:
        deque(_locking(terms).values_list("pk").iterator(BATCH), maxlen=0)
