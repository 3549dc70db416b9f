"""Bringing the queue's table up to date with whatever the catalogs and predictions announce."""

from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver

from catalogs import signals
from catalogs.models import Action, Site, SourceTerm, Upload
from mapping_workbench.common.bulk import refresh_statistics
from mapping_workbench.jobs.services import enqueue
from predictions.schedule import CHANGE_LANES
from predictions.signals import learning, many_rows_predicted, predictions_stored
from review.models import QueuedRow
from review.queue.table import requeue, rows_in_wrong_lane


@receiver(predictions_stored)
def requeue_predicted_rows(term_ids: Sequence[int], **_: Any) -> None:
    requeue(term_ids)


@receiver(signals.mappings_changed)
def requeue_changed_rows(action: Action, **_: Any) -> None:
    requeue(action.changes.values("source_term"))


@receiver([signals.upload_imported, signals.upload_withdrawn])
def requeue_uploaded_rows(upload: Upload, **_: Any) -> None:
    requeue(upload.rows.values("source_term"))


@receiver(signals.site_changed)
def requeue_merged_rows(site: Site, merged: Site | None, **_: Any) -> None:
    if merged:
        QueuedRow.objects.filter(site=merged).update(site=site)
        requeue(SourceTerm.with_hidden.filter(site=site).values("pk"))


@receiver(signals.erasing_terms)
def erase_queued_rows(terms: QuerySet[SourceTerm], **_: Any) -> None:
    QueuedRow.objects.filter(source_term__in=terms).delete()


@receiver(many_rows_predicted)
def refresh_queue_statistics(**_: Any) -> None:
    refresh_statistics(QueuedRow)


@receiver(learning)
def check_lanes(**_: Any) -> None:
    if any(rows.exists() for rows in rows_in_wrong_lane()):
        enqueue(CHANGE_LANES, coalesce=True)
