"""Accepting the ready lane's suggestions, singly or in bulk."""

from collections.abc import Sequence

from django.db import transaction

from catalogs.bulk import batches, insert_rows
from catalogs.errors import CatalogError
from catalogs.mappings.deciding import Choice, Written, set_mappings
from catalogs.models import MappingChange
from catalogs.targets import Target
from mapping_workbench.accounts.models import User
from predictions.engine.records import Lane
from predictions.models import Prediction
from review.models import Decision
from review.queue import Queue
from review.services.decisions import NeedsConfirmationError, Seen, decide

MAX_BULK = 10_000  # rows in one action, which holds SQLite's only write lock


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
