"""Storing predictions in bulk, and clearing away old ones."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from catalogs.mappings.locks import hold_all
from catalogs.models import SourceTerm
from mapping_workbench.common.bulk import batches, insert_rows
from predictions.engine import records
from predictions.engine.version import engine_version
from predictions.models import ModelVersion, Prediction
from predictions.ready_lane.withholding import withhold
from predictions.signals import predictions_stored

KEEP_SUPERSEDED = timedelta(days=1)  # longer than a sign-in, so that a page left open can still be accepted
SHOWN = [field for field in records.Prediction._fields if field != "conflict_free"]


def shared_now() -> datetime:
    """By the database's clock, so that workers on several hosts agree on which of them read the mappings later."""
    if connection.vendor == "sqlite":
        return timezone.now()
    with connection.cursor() as cursor:
        cursor.execute("SELECT clock_timestamp()")
        now: datetime = cursor.fetchone()[0]
    return now


def store_predictions(
    *,
    term_ids: Sequence[int],
    predictions: Sequence[records.Prediction],
    group_keys: Sequence[str],
    version: ModelVersion | None,
    history_at: datetime,
    opinions: Mapping[int, dict[str, Any]] | None = None,
    conflicts: Mapping[int, dict[str, str]] | None = None,
) -> None:
    """Make these the rows' current predictions, except where another worker has stored one that knew more."""
    shown, spot_checks = withhold(dict(zip(term_ids, predictions, strict=True)))
    heeded, against = ({pk: json.dumps(each) for pk, each in (by_id or {}).items()} for by_id in (opinions, conflicts))
    rows = {
        pk: (pk, short_hash(key), pk in spot_checks, heeded.get(pk), against.get(pk), *_as_stored(shown[pk]))
        for pk, key in zip(term_ids, group_keys, strict=True)
    }
    with transaction.atomic():
        hold_all(SourceTerm.with_hidden.filter(pk__in=term_ids))
        now = timezone.now()
        current = Prediction.objects.current().filter(source_term__in=term_ids)
        for term_id in current.filter(history_at__gt=history_at).values_list("source_term", flat=True):
            del rows[term_id]
        current.filter(history_at__lte=history_at).update(superseded_at=now)
        insert_rows(
            Prediction,
            ("source_term_id", "group_key", "is_spot_check", "opinion", "runner_up_conflicts", *SHOWN),
            rows.values(),
            model_version=version,
            engine_version=engine_version(),
            history_at=history_at,
            created_at=now,
        )
        predictions_stored.send(Prediction, term_ids=term_ids)


def forgotten_predictions() -> QuerySet[Prediction]:
    """Superseded ones that no page can still show and nothing refers to."""
    old = Prediction.objects.filter(superseded_at__lt=timezone.now() - KEEP_SUPERSEDED)
    return old.filter(**{f"{relation.name}__isnull": True for relation in Prediction._meta.related_objects})


def prune_predictions() -> None:
    for batch in batches(list(forgotten_predictions().values_list("pk", flat=True))):
        Prediction.objects.filter(pk__in=batch).only("pk").delete()


def _as_stored(prediction: records.Prediction) -> tuple[Any, ...]:
    return (
        prediction.suggestion,
        float(prediction.confidence),
        prediction.lane.value,
        prediction.reason.value,
        prediction.explanation,
        json.dumps([(code, round(float(probability), 4)) for code, probability in prediction.candidates]),
        json.dumps(prediction.votes),
        prediction.is_decided,
        json.dumps(prediction.house_rules),
        json.dumps(prediction.before_rules),
    )


def short_hash(key: str) -> str:
    return hashlib.blake2b(key.encode(), digest_size=8).hexdigest()
