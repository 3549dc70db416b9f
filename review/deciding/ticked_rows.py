"""Accepting the rows that a person ticked, each with its own code, on that person's authority."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db import transaction

from catalogs.errors import CatalogError
from catalogs.mappings.deciding import Choice, Written, set_mappings
from catalogs.mappings.locks import lock_terms
from catalogs.mappings.targets import Target
from catalogs.models import EXCLUDED, ExclusionReason, SourceTerm
from catalogs.rights import require_edit_right
from catalogs.selectors import current_index
from mapping_workbench.accounts.models import User
from predictions.models import Prediction
from predictions.ready_lane.withholding import IS_LEFT_OUT
from review.deciding.acceptance import overridden
from review.deciding.decisions import NeedsConfirmationError, Seen, record_decisions
from review.evidence.candidates import conflicts_by_term
from review.queue.base import is_unquestioned
from review.queue.open_rows import ReviewQueue

MAX_TICKED = 200  # a page of the grid: a person looks at each row


class Tick(NamedTuple):
    row: Seen
    target: Target | None = None  # in place of the suggestion that was shown


class ConflictingTicksError(NeedsConfirmationError):
    def __init__(self, rows: dict[SourceTerm, tuple[str, list[str]]]) -> None:
        """Takes each row's code, and what the checks have against it."""
        named = [f"“{term}” as {code}. {' '.join(conflicts)}" for term, (code, conflicts) in rows.items()]
        super().__init__(named, replaced=[])
        self.source_term_ids = [term.pk for term in rows]


def accept_ticked(
    *, user: User, ticks: Sequence[Tick], confirmed: bool = False, queue: ReviewQueue | None = None
) -> Written:
    """In one action, with the trust of a bulk acceptance. It never replaces a mapping.

    Only rows that are still open and on offer in this queue, or else in the person's own, are filled. The rest are
    skipped. If a check conflicts with a code that would be saved, nothing is saved until that is `confirmed`.
    """
    shown = _shown_predictions(ticks)
    targets = {row.source_term_id: target or _suggested(shown[row.source_term_id]) for row, target in ticks}
    index = current_index()
    chosen = [(shown[pk].source_term, target) for pk, target in targets.items()]
    # Before the rows are locked, since this is the slow part.
    conflicts = conflicts_by_term(index, chosen) if index else {pk: [] for pk in targets}
    with transaction.atomic():
        require_edit_right(user, (term.site_id for term in lock_terms(targets).values()))
        free = _still_free(queue or ReviewQueue(user), ticks)
        choices = [Choice(pk, version, targets[pk]) for (pk, version, _), _ in ticks if pk in free]
        written = set_mappings(
            user=user, choices=choices, bulk=True, description="Accepted in the grid", skip_stale=True
        )
        # Asked last, and rolled back, so that nobody confirms a row which would be left alone anyway.
        if not confirmed and (doubtful := [pk for pk in written.change_ids if conflicts[pk]]):
            raise ConflictingTicksError({shown[pk].source_term: (targets[pk].code, conflicts[pk]) for pk in doubtful})
        record_decisions(written, targets, shown, conflicts)
    return written._replace(skipped=[pk for pk in targets if pk not in written.change_ids])


def _shown_predictions(ticks: Sequence[Tick]) -> dict[int, Prediction]:
    """By source term id."""
    if not 0 < len(ticks) <= MAX_TICKED:
        raise CatalogError(f"Tick from 1 to {MAX_TICKED} rows. Nothing was saved.")
    if len({row.source_term_id for row, _ in ticks}) < len(ticks):
        raise CatalogError("Name each row only once. Nothing was saved.")
    found = Prediction.objects.select_related("source_term__site").filter(
        pk__in=[row.prediction_id or 0 for row, _ in ticks]
    )
    shown = {prediction.source_term_id: prediction for prediction in found}
    if any(pk not in shown or shown[pk].pk != seen for (pk, _, seen), _ in ticks):
        raise CatalogError("These suggestions are no longer on record. Nothing was saved; look at the list again.")
    return shown


def _suggested(prediction: Prediction) -> Target:
    if not prediction.suggestion:
        raise CatalogError(f"“{prediction.source_term}” has no suggestion, so choose its code. Nothing was saved.")
    if prediction.suggestion == EXCLUDED:
        return Target(EXCLUDED, exclusion_reason=ExclusionReason.NOT_A_TEST)
    return Target(prediction.suggestion)


def _still_free(queue: ReviewQueue, ticks: Sequence[Tick]) -> set[int]:
    """The source term ids of those that may be accepted together with others."""
    offered = queue.still_offered([row.prediction_id or 0 for row, _ in ticks])
    # A colleague's claim is no obstacle, or a page that was read slowly would be lost to whoever opened the grid since.
    free = offered.filter(is_unquestioned(), ~IS_LEFT_OUT)
    as_suggested = Prediction.objects.filter(pk__in=[row.prediction_id or 0 for row, target in ticks if target is None])
    return set(free.exclude(pk__in=overridden(as_suggested)).values_list("source_term", flat=True))
