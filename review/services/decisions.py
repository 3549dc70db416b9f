"""Turning what a person saw and chose into mappings."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db import transaction

from catalogs.bulk import batches, insert_rows
from catalogs.errors import CatalogError
from catalogs.mappings.deciding import Choice, Written, set_mappings
from catalogs.models import EXCLUDED, MappingChange, SourceTerm
from catalogs.selectors import current_index
from catalogs.targets import Target
from mapping_workbench.accounts.models import User
from predictions.engine.records import Lane
from predictions.models import Prediction
from review.evidence import mapping_conflicts
from review.models import Decision
from review.queue import Queue

MAX_BULK = 10_000  # rows in one action, which holds SQLite's only write lock


class Seen(NamedTuple):
    """A row as it was on screen."""

    source_term_id: int
    version: int
    prediction_id: int | None = None


class NeedsConfirmationError(Exception):
    """Nothing was saved; the same decision is taken if it comes again, confirmed."""

    def __init__(self, conflicts: list[str], replaced: list[SourceTerm]) -> None:
        super().__init__("This decision needs confirming.")
        self.conflicts = conflicts
        self.replaced = replaced


def decide(*, user: User, rows: Sequence[Seen], target: Target, confirmed: bool = False) -> Written:
    """Give one target to a row, or to a row and the chosen rest of its group. A stale row stops them all."""
    terms = terms_seen(rows)
    predictions = Prediction.objects.in_bulk([row.prediction_id for row in rows if row.prediction_id])
    shown = {prediction.source_term_id: prediction for prediction in predictions.values()}
    index = current_index()
    overruled = {pk: mapping_conflicts(index, term, target) if index else [] for pk, term in terms.items()}
    replaced = [term for term in terms.values() if term.mapping]

    with transaction.atomic():
        written = set_mappings(
            user=user,
            choices=[Choice(row.source_term_id, row.version, target) for row in rows],
            description=describe(terms[rows[0].source_term_id], len(rows), target),
        )
        # Asked last, and rolled back, so that nobody confirms a decision which would be refused anyway.
        if not confirmed and (replaced or any(overruled.values())):
            raise NeedsConfirmationError(sorted(set().union(*overruled.values())), replaced)
        Decision.objects.bulk_create(
            Decision(
                change_id=change_id,
                prediction=shown.get(pk),
                outcome=_outcome(shown.get(pk), target.code),
                overruled="\n".join(overruled[pk]),
            )
            for pk, change_id in written.change_ids.items()
        )
    return written


def terms_seen(rows: Sequence[Seen]) -> dict[int, SourceTerm]:
    terms = SourceTerm.with_hidden.select_related("site", "mapping__decided_by").in_bulk(
        [row.source_term_id for row in rows]
    )
    if len(terms) != len(rows) or not rows:
        raise CatalogError("These are not the rows that were on screen. Nothing was saved.")
    return terms


def accept_one(*, user: User, row: Seen) -> Written:
    """Accept one ready suggestion that the person looked at."""
    target = Target(_ready_suggestions([row])[row.prediction_id])
    try:
        return decide(user=user, rows=[row], target=target)
    except NeedsConfirmationError as question:
        raise CatalogError("This row needs a closer look: open it in review. Nothing was saved.") from question


@transaction.atomic
def accept_ready(*, user: User, rows: Sequence[Seen]) -> Written:
    """Accept the ready suggestions that were shown, in bulk. Rows that changed meanwhile are left alone."""
    suggestions = _ready_suggestions(rows)
    written = set_mappings(
        user=user,
        choices=[Choice(pk, version, Target(suggestions[shown])) for pk, version, shown in rows],
        bulk=True,
        description="Accepted ready suggestions",
        skip_stale=True,
    )
    shown_for = {row.source_term_id: row.prediction_id for row in rows}
    insert_rows(
        Decision,
        ("change_id", "prediction_id"),
        ((change_id, shown_for[pk]) for pk, change_id in written.change_ids.items()),
        outcome=Decision.Outcome.ACCEPTED,
    )
    return written


def accept_list(*, queue: Queue, prediction_ids: Sequence[int], last_change: int) -> Written:
    """Accept a whole list as it stood when its page was drawn. `last_change` was then the latest of any mapping."""
    changed_since = MappingChange.objects.filter(pk__gt=last_change).values("source_term")
    listed = queue.still_offered(prediction_ids).exclude(source_term__in=changed_since)
    if not (rows := [Seen(*row) for row in listed.values_list("source_term", "source_term__version", "pk")]):
        raise CatalogError("These rows have all been decided or taken since you saw them. Nothing was saved.")
    return accept_ready(user=queue.user, rows=rows)


def _ready_suggestions(rows: Sequence[Seen]) -> dict[int | None, str]:
    """The code that each row was shown with, by prediction id."""
    ids = [row.prediction_id for row in rows if row.prediction_id]
    ready = Prediction.objects.values_list("pk", "source_term", "lane", "suggestion")
    found = [one for batch in batches(ids) for one in ready.filter(pk__in=batch)]
    shown = {(pk, term_id) for pk, term_id, lane, _ in found if lane == Lane.READY}
    if any((row.prediction_id, row.source_term_id) not in shown for row in rows):
        raise CatalogError("These suggestions are no longer on record. Nothing was saved; look at the list again.")
    return {pk: code for pk, _, _, code in found}


def _outcome(prediction: Prediction | None, code: str) -> Decision.Outcome:
    if prediction and code == prediction.suggestion:
        return Decision.Outcome.ACCEPTED
    if code == EXCLUDED:
        return Decision.Outcome.EXCLUDED
    if prediction and any(code == candidate for candidate, _ in prediction.candidates):
        return Decision.Outcome.PICKED
    return Decision.Outcome.SEARCHED


def name_rows(term: SourceTerm, size: int) -> str:
    return f"“{term}” and {size - 1} like it" if size > 1 else f"“{term}”"


def describe(term: SourceTerm, size: int, target: Target) -> str:
    subject = name_rows(term, size)
    return f"Excluded {subject}" if target.code == EXCLUDED else f"Mapped {subject} to {target.code}"
