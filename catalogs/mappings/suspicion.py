"""Doubting mappings and clearing them. The caller has locked their source terms."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import QuerySet

from catalogs.mappings.history import Move
from catalogs.models import Mapping, Suspicion, Upload
from catalogs.signals import suspicions_changed
from mapping_workbench.common.bulk import batches, insert_rows, insert_selected


class Doubt(NamedTuple):
    is_grave: bool
    reason: str


_COLUMNS = ("mapping_id", *Doubt._fields)


def set_suspicions(doubts: dict[int, Doubt | None]) -> None:
    """By mapping id. None clears the mapping."""
    before = _doubts_about(list(doubts))
    changed = {pk: doubt for pk, doubt in doubts.items() if doubt != before.get(pk)}
    for batch in batches(changed):
        Suspicion.objects.filter(pk__in=batch).delete()
    insert_rows(Suspicion, _COLUMNS, [(pk, *doubt) for pk, doubt in changed.items() if doubt])
    if mapping_ids := [pk for pk, doubt in changed.items() if doubt is None or pk not in before]:
        suspicions_changed.send(Suspicion, mapping_ids=mapping_ids)


def carry_suspicions(moves: Sequence[Move]) -> None:
    """For an approval and its undo, which swap a mapping for its twin: the doubt goes with it."""
    twins = {move.before_id: move.after_id for move in moves if move.before_id and move.after_id}
    doubts = _doubts_about(list(twins))
    set_suspicions({after: doubts.get(before) for before, after in twins.items()})


def restore_suspicions(upload: Upload, doubts: dict[int, Doubt]) -> None:
    """By source term id, for staged mappings that an export doubts. The audit after the import judges them anew."""
    staged = Mapping.with_past.filter(upload=upload, source_term__in=list(doubts)).values_list("pk", "source_term")
    insert_rows(Suspicion, _COLUMNS, [(pk, *doubts[term_id]) for pk, term_id in staged])


def inherit_suspicions(mappings: QuerySet[Mapping]) -> None:
    """For mappings that are about to become current: a copy of a doubted one is as doubtful, until it is audited."""
    copies = mappings.filter(inherited_from__mapping__suspicion__isnull=False)
    of_parent = (f"inherited_from__mapping__suspicion__{field}" for field in Doubt._fields)
    insert_selected(Suspicion, _COLUMNS, copies.values_list("pk", *of_parent))


def _doubts_about(mapping_ids: list[int]) -> dict[int, Doubt]:
    stored = Suspicion.objects.values_list("pk", *Doubt._fields)
    return {pk: Doubt(*doubt) for batch in batches(mapping_ids) for pk, *doubt in stored.filter(pk__in=batch)}
