"""What the catalogs' announcements set off. These run inside a user's request, so the engine's work is only queued."""

from typing import Any

from django.dispatch import receiver

from catalogs import signals
from catalogs.models import Action, LoincRelease, SourceTerm, Upload
from mapping_workbench.jobs.services import enqueue
from predictions.models import UnlearnedAction
from predictions.services.queueing import requeue
from predictions.services.schedule import LEARN, MODEL_SUBJECT, PREDICT, request_training
from predictions.services.spot_checks import record_outcomes


@receiver(signals.release_loaded)
def predict_with_new_release(**_: Any) -> None:
    if SourceTerm.objects.open().exists():
        enqueue(PREDICT, subject=MODEL_SUBJECT, coalesce=True)
    if SourceTerm.objects.mapped().exists():
        request_training()


@receiver([signals.upload_imported, signals.upload_withdrawn])
def requeue_uploaded_rows(upload: Upload, **_: Any) -> None:
    requeue(upload.rows.values("source_term"))


@receiver(signals.upload_imported)
def predict_new_rows(upload: Upload, **_: Any) -> None:
    if LoincRelease.current():  # otherwise the rows wait for a release
        enqueue(PREDICT, user=upload.uploaded_by, subject=upload.job_subject, coalesce=True, upload_id=upload.pk)


@receiver(signals.upload_withdrawn)
def forget_upload(**_: Any) -> None:
    if LoincRelease.current():
        request_training()


@receiver(signals.mappings_changed)
def learn_from_action(action: Action, **_: Any) -> None:
    requeue(action.changes.values("source_term"))
    record_outcomes(action)
    UnlearnedAction.objects.create(action=action)
    enqueue(LEARN, coalesce=True)
