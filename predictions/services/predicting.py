"""Predicting open rows with the live model and today's mappings."""

from collections.abc import Sequence

from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from catalogs.bulk import BATCH, batches
from catalogs.models import MappingChange, SourceTerm
from catalogs.progress import Progress
from predictions.engine.likeness import group_key, like_rows
from predictions.engine.records import Row
from predictions.engine.suggester import Suggester
from predictions.models import UnlearnedAction
from predictions.services.inputs import live_model, read_history, read_rows, require_index, shipped_ranker
from predictions.services.storing import prune_predictions, store_predictions

STAGE = "Suggesting codes"
# Comparing each changed row with each open one grows with their product; predicting them all does not.
MOST_TO_COMPARE = 20_000


def predict_open_rows(progress: Progress, *, upload_id: int | None = None) -> int:
    """Predict every open row, or an upload's. Those of highest volume are ready for review first."""
    terms = SourceTerm.objects.open().by_volume()
    count = _predict(_rows(terms if upload_id is None else terms.in_upload(upload_id)), progress)
    prune_predictions()
    if count > BATCH:
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE")  # the queue's query plans depend on the tables' sizes
    return count


def predict_like_rows(progress: Progress) -> int:
    """Predict again the open rows that recent changes of mapping bear on, with no retraining."""
    action_ids = list(UnlearnedAction.objects.values_list("pk", flat=True))
    changed: dict[int, Row] = {}
    for batch in batches(action_ids):
        changes = MappingChange.objects.filter(action__in=batch)
        changed |= _rows(SourceTerm.with_hidden.filter(pk__in=changes.values("source_term")))
    rows = _rows(SourceTerm.objects.open().by_volume()) if changed else {}
    if rows and len(changed) <= MOST_TO_COMPARE:
        like = set(like_rows(list(rows.values()), list(changed.values())))
        rows = {pk: row for place, (pk, row) in enumerate(rows.items()) if place in like or pk in changed}
    count = _predict(rows, progress)
    for batch in batches(action_ids):
        UnlearnedAction.objects.filter(pk__in=batch).delete()
    return count


def _rows(terms: QuerySet[SourceTerm]) -> dict[int, Row]:
    return {pk: row for row, (pk,) in read_rows(terms, "pk")}


def _predict(rows: dict[int, Row], progress: Progress) -> int:
    if not rows:
        return 0
    progress(STAGE, 0, len(rows))
    history_at = timezone.now()
    version, model = live_model()
    suggester = Suggester(require_index(), read_history(), model, shipped_ranker())
    done = 0
    for term_ids in batches(list(rows)):
        chunk = [rows[pk] for pk in term_ids]
        store_predictions(
            term_ids=term_ids,
            predictions=suggester.suggest(chunk, _within(progress, chunk, done, len(rows))),
            group_keys=[group_key(row) for row in chunk],
            version=version,
            history_at=history_at,
        )
        done += len(chunk)
        progress(STAGE, done, len(rows))
    return done


def _within(progress: Progress, chunk: Sequence[Row], before: int, total: int) -> Progress:
    """Report a chunk's progress as part of the whole."""
    return lambda stage, done, steps: progress(STAGE, before + len(chunk) * done // max(steps, 1), total)
