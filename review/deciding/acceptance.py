"""Accepting the ready lane's suggestions, singly or in bulk."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import Q, QuerySet

from catalogs.errors import CatalogError
from catalogs.mappings.deciding import Choice, Written, set_mappings
from catalogs.mappings.locks import lock_terms
from catalogs.mappings.targets import Target
from catalogs.models import MappingChange, Trust
from catalogs.rights import require_edit_right
from mapping_workbench.accounts.models import User
from mapping_workbench.common.bulk import insert_rows, listed_ids
from predictions.engine.records import Lane
from predictions.models import Prediction
from predictions.ready_lane.spot_checks import Verdicts, current_verdicts
from predictions.ready_lane.withholding import is_withheld
from review.deciding.decisions import NeedsConfirmationError, Seen, decide
from review.models import Decision
from review.queue.base import is_unquestioned
from review.queue.open_rows import ReviewQueue

MAX_BULK = 10_000  # rows in one action, which holds SQLite's only write lock
NEEDS_REVIEW = "This row needs a closer look: open it in review. Nothing was saved."


def is_fit_for_bulk(verdicts: Verdicts) -> Q:
    """For a query of ready predictions or queued rows. It holds whichever filter a person has chosen."""
    return is_unquestioned() & ~is_withheld(verdicts)


def accept_one(*, user: User, row: Seen) -> Written:
    """Accept one ready suggestion that the person looked at."""
    target = Target(_ready_suggestions([row])[row.prediction_id])
    shown = Prediction.objects.filter(pk=row.prediction_id or 0)
    if not shown.filter(is_unquestioned()).exists() or overridden(shown):
        raise CatalogError(NEEDS_REVIEW)
    try:
        return decide(user=user, rows=[row], target=target)
    except NeedsConfirmationError as question:
        raise CatalogError(NEEDS_REVIEW) from question


@transaction.atomic
def accept_ready(*, user: User, rows: Sequence[Seen], queue: ReviewQueue | None = None) -> Written:
    """Accept in bulk the ready suggestions that were shown in this queue, or else in the person's own.

    It fills only rows that are still open and on offer there. The others are skipped.
    """
    suggestions = _ready_suggestions(rows)
    require_edit_right(user, (term.site_id for term in lock_terms(row.source_term_id for row in rows).values()))
    offered = (queue or ReviewQueue(user)).still_offered(list(filter(None, suggestions)))
    offered = offered.filter(is_fit_for_bulk(current_verdicts()))
    acceptable = set(offered.values_list("pk", flat=True))
    acceptable -= overridden(Prediction.objects.filter(pk__in=listed_ids(list(acceptable))))
    taken = {row.source_term_id: row for row in rows if row.prediction_id in acceptable}
    written = set_mappings(
        user=user,
        choices=[Choice(pk, version, Target(suggestions[shown])) for pk, version, shown in taken.values()],
        bulk=True,
        description="Accepted ready suggestions",
        skip_stale=True,
    )
    insert_rows(
        Decision,
        ("change_id", "prediction_id"),
        ((change_id, taken[pk].prediction_id) for pk, change_id in written.change_ids.items()),
        outcome=Decision.Outcome.ACCEPTED,
    )
    return written._replace(skipped=[pk for pk, _, _ in rows if pk not in written.change_ids])


def accept_list(*, queue: ReviewQueue, prediction_ids: Sequence[int], last_change: int) -> Written:
    """Accept a whole list as it stood when its page was drawn. `last_change` was then the latest of any mapping."""
    changed_since = MappingChange.objects.filter(pk__gt=last_change).values("source_term")
    listed = queue.not_with_colleagues(queue.still_offered(prediction_ids)).exclude(source_term__in=changed_since)
    if not (rows := [Seen(*row) for row in listed.values_list("source_term", "source_term__version", "pk")]):
        raise CatalogError("These rows have all been decided or taken since you saw them. Nothing was saved.")
    return accept_ready(user=queue.user, rows=rows, queue=queue)


def overridden(shown: QuerySet[Prediction]) -> set[int]:
    """The ids of those that did not know a person's latest decision on the same test, which was for another code."""
    decided = Prediction.objects.current().filter(
        group_key__in=shown.values("group_key"), source_term__mapping__trust__in=(Trust.SINGLE, Trust.APPROVED)
    )
    fields = ("source_term__mapping__decided_at", "source_term__mapping__code")
    latest = {key: (when, code) for key, when, code in decided.order_by(fields[0]).values_list("group_key", *fields)}
    return {
        pk
        for pk, key, history_at, suggestion in shown.values_list("pk", "group_key", "history_at", "suggestion")
        if key in latest and latest[key][0] > history_at and latest[key][1] != suggestion
    }


def _ready_suggestions(rows: Sequence[Seen]) -> dict[int | None, str]:
    """The code that each row was shown with, by prediction id."""
    ids = [row.prediction_id for row in rows if row.prediction_id]
    found = Prediction.objects.filter(pk__in=listed_ids(ids)).values_list("pk", "source_term", "lane", "suggestion")
    shown = {(pk, term_id) for pk, term_id, lane, _ in found if lane == Lane.READY}
    if any((row.prediction_id, row.source_term_id) not in shown for row in rows):
        raise CatalogError("These suggestions are no longer on record. Nothing was saved; look at the list again.")
    return {pk: code for pk, _, _, code in found}
