"""Deciding and approving mappings, one row or thousands at a time."""

from collections.abc import Sequence
from typing import NamedTuple

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from catalogs.errors import CatalogError, ConflictError
from catalogs.mappings.history import Move, record
from catalogs.mappings.locks import Standing, lock_terms
from catalogs.mappings.suspicion import carry_suspicions
from catalogs.mappings.targets import Target, code_faults
from catalogs.mappings.ucum import ucum_fault
from catalogs.models import EXCLUDED, Action, Equivalence, ExclusionReason, Mapping, MappingChange, Trust
from catalogs.rights import require_edit_right
from mapping_workbench.accounts.models import User
from mapping_workbench.common.bulk import insert_rows, listed_ids

MAX_CORRECTION_LENGTH = 200


class Choice(NamedTuple):
    source_term_id: int
    version: int  # of the source term, as the user saw it
    target: Target


class Written(NamedTuple):
    action: Action | None  # None when every row was skipped
    change_ids: dict[int, int]  # by source term id
    skipped: list[int]  # source term ids


@transaction.atomic
def set_mappings(
    *, user: User, choices: Sequence[Choice], bulk: bool = False, description: str = "", skip_stale: bool = False
) -> Written:
    """Map the rows in one action. A row changed since the user saw it stops them all, unless `skip_stale`."""
    targets = _checked_targets({choice.target for choice in choices})
    terms, stale = _claim(user, {choice.source_term_id: choice.version for choice in choices}, skip_stale)
    chosen = {choice.source_term_id: targets[choice.target] for choice in choices if choice.source_term_id in terms}
    if not chosen:
        return Written(None, {}, stale)
    action = Action(kind=Action.Kind.BULK if bulk else Action.Kind.DECIDE, user=user, description=description)
    insert_rows(
        Mapping,
        ("source_term_id", *Target._fields),
        ((term_id, *target) for term_id, target in chosen.items()),
        trust=Trust.BULK if bulk else Trust.SINGLE,
        decided_by=user,
        decided_at=action.created_at,
    )
    made = Mapping.with_past.filter(source_term__in=listed_ids(list(chosen))).values_list("source_term")
    moves = [Move(pk, terms[pk].mapping_id, newest) for pk, newest in made.annotate(Max("pk"))]
    return _written(action, moves, stale)


@transaction.atomic
def approve_mappings(*, user: User, versions: dict[int, int], skip_stale: bool = False) -> Written:
    """Approve, as a second person, the mappings of these source terms, given as id and version seen."""
    if not user.can_approve:
        raise PermissionDenied("Only a QA reviewer or an admin may approve mappings.")
    terms, stale = _claim(user, versions, skip_stale)
    if any(term.mapping_id is None for term in terms.values()):
        raise CatalogError("An open row has no mapping to approve.")
    mappings = list(Mapping.with_past.in_bulk([term.mapping_id for term in terms.values()]).values())
    if any(mapping.decided_by_id == user.pk for mapping in mappings):
        raise CatalogError("You cannot approve a mapping that you made or imported. A second person must.")
    skipped = stale + [mapping.source_term_id for mapping in mappings if mapping.approved_by_id]
    mappings = [mapping for mapping in mappings if not mapping.approved_by_id]
    if not mappings:
        return Written(None, {}, skipped)
    now = timezone.now()
    for mapping in mappings:
        mapping.trust, mapping.approved_by, mapping.approved_at = Trust.APPROVED, user, now
    moves = _copy(mappings)
    written = _written(Action(kind=Action.Kind.APPROVE, user=user, created_at=now), moves, skipped)
    carry_suspicions(moves)
    return written


@transaction.atomic
def keep_mappings(*, user: User, versions: dict[int, int], description: str) -> Written:
    """Stand by the mappings of these source terms as they are, even a deprecated code. An approval stands too."""
    terms, _ = _claim(user, versions, skip_stale=False)
    if any(term.mapping_id is None for term in terms.values()):
        raise CatalogError("An open row has no mapping to keep.")
    action = Action(kind=Action.Kind.DECIDE, user=user, description=description)
    mappings = list(Mapping.with_past.in_bulk([term.mapping_id for term in terms.values()]).values())
    for mapping in mappings:
        if not mapping.approved_by_id:
            mapping.trust, mapping.decided_by, mapping.decided_at = Trust.SINGLE, user, action.created_at
    return _written(action, _copy(mappings), [])


def _copy(mappings: list[Mapping]) -> list[Move]:
    """Store these current mappings anew, as the caller has altered them."""
    before = {mapping.source_term_id: mapping.pk for mapping in mappings}
    for mapping in mappings:
        mapping.pk = mapping.upload = mapping.inherited_from = None  # now a person's decision, which stands by itself
    copies = Mapping.with_past.bulk_create(mappings)
    return [Move(copy.source_term_id, before[copy.source_term_id], copy.pk) for copy in copies]


def _claim(user: User, versions: dict[int, int], skip_stale: bool) -> tuple[dict[int, Standing], list[int]]:
    """Lock the rows. Returns those that are still as the user saw them, and the ids of the others."""
    terms = lock_terms(versions)
    require_edit_right(user, (term.site_id for term in terms.values()))
    fresh = {pk: term for pk, term in terms.items() if term.is_visible and term.version == versions[pk]}
    stale = [pk for pk in versions if pk not in fresh]
    if stale and not skip_stale:
        raise ConflictError(_conflict_message(stale[0], terms.get(stale[0]), versions[stale[0]]), stale)
    return fresh, stale


def _conflict_message(term_id: int, term: Standing | None, seen: int) -> str:
    changes = MappingChange.objects.filter(source_term=term_id).order_by("pk")
    if not term or not term.is_visible:
        return "This row was withdrawn after you saw it. Nothing was saved."
    # The audit raises a version too, so only more changes than versions seen prove that a person came later.
    if changes.count() <= seen or not (change := changes.last()):
        return "This row, or the audit's finding on it, changed after you saw it. Nothing was saved."
    deed = f"mapped “{change.source_term}” to {change.after}" if change.after else f"reopened “{change.source_term}”"
    return f"{change.action.user} {deed} after you saw it. Nothing was saved."


def _checked_targets(targets: set[Target]) -> dict[Target, Target]:
    """Each target as it is stored."""
    for fault in code_faults(target.code for target in targets).values():
        raise fault
    return {target: _as_stored(target) for target in targets}


def _as_stored(target: Target) -> Target:
    if target.code == EXCLUDED:
        if target.exclusion_reason not in ExclusionReason.values:
            raise CatalogError("Say why the row is excluded.")
        return Target(EXCLUDED, "", str(target.exclusion_reason))
    if target.equivalence not in Equivalence.values:
        raise CatalogError("Say whether the code is exact, broader or inexact.")
    specimen, unit = target.corrected_specimen.strip(), target.corrected_unit.strip()
    if max(len(specimen), len(unit)) > MAX_CORRECTION_LENGTH or "\0" in specimen + unit:
        raise CatalogError(f"A corrected specimen or unit is plain text of up to {MAX_CORRECTION_LENGTH} characters.")
    if fault := ucum_fault(unit):
        raise CatalogError(fault)
    return Target(target.code, str(target.equivalence), "", specimen, unit)


def _written(action: Action, moves: Sequence[Move], skipped: list[int]) -> Written:
    change_ids = dict(record(action, moves).changes.values_list("source_term", "pk"))
    return Written(action, {move.source_term_id: change_ids[move.source_term_id] for move in moves}, skipped)
