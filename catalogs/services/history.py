"""The one place where a source term's mapping changes, always together with its history."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from django.db.models import F, OuterRef, QuerySet, Subquery

from catalogs.bulk import batches, insert_rows
from catalogs.models import Action, MappingChange, SourceTerm
from catalogs.signals import mappings_changed


class Standing(NamedTuple):
    """A source term as it stands, locked until the transaction ends."""

    site_id: int
    version: int
    mapping_id: int | None
    is_visible: bool


class Move(NamedTuple):
    source_term_id: int
    before_id: int | None
    after_id: int | None


def lock_all(terms: QuerySet[SourceTerm]) -> dict[int, Standing]:
    # Always in id order, so that two writers cannot deadlock. On SQLite the transaction itself is the lock.
    locked = terms.select_for_update(no_key=True, of=["self"]).order_by("pk")
    return {row[0]: Standing(*row[1:]) for row in locked.values_list("pk", *Standing._fields)}


def lock_terms(ids: Iterable[int]) -> dict[int, Standing]:
    terms: dict[int, Standing] = {}
    for batch in batches(sorted(ids)):
        terms |= lock_all(SourceTerm.with_hidden.filter(pk__in=batch))
    return terms


def record(action: Action, moves: Sequence[Move], **also: object) -> Action:
    """Save the action and make its moves. The caller has locked their source terms, and may `also` set their fields."""
    action.size = len(moves)
    action.save()
    insert_rows(MappingChange, Move._fields, moves, action=action)
    changes = MappingChange.objects.filter(action=action)
    SourceTerm.with_hidden.filter(pk__in=changes.values("source_term")).update(
        mapping=Subquery(changes.filter(source_term=OuterRef("pk")).values("after")), version=F("version") + 1, **also
    )
    mappings_changed.send(Action, action=action)
    return action
