"""From an uploaded file to stored predictions, through real Celery workers, in a scratch installation."""

import os
import time
from pathlib import Path
from typing import NamedTuple

import django

from mapping_workbench.cli import use_settings


class Timings(NamedTuple):
    """In seconds, but for `rows`."""

    rows: int
    whole: float
    importing: float
    predicting: float
    storing: float


def time_upload(source: Path, release: Path, folder: Path) -> Timings:
    """Sets Django up, so it needs a process of its own."""
    # As a demo, the installation ignores any real database or broker that the environment names.
    os.environ.update(WORKBENCH_DEMO="true", WORKBENCH_DATA_DIR=str(folder))
    use_settings()
    django.setup()

    from django.core.files import File
    from django.core.management import call_command

    from catalogs.files.options import ReadOptions
    from catalogs.importing.uploads import IMPORT_JOB, start_import, store_upload
    from catalogs.loinc_releases.loading import load_release
    from mapping_workbench.accounts.models import Role, User
    from mapping_workbench.jobs.models import ACTIVE_STATES, Job, Worker, WorkerQueue
    from mapping_workbench.running.launcher import workers
    from predictions.schedule import PREDICT

    call_command("migrate", verbosity=0)
    user = User.objects.create(username="admin", role=Role.ADMIN)
    load_release(path=release)
    with workers(), source.open("rb") as file:
        while Worker.objects.count() < len(WorkerQueue):
            time.sleep(0.1)
        started = time.perf_counter()
        upload = store_upload(user=user, file=File(file, name=source.name))
        start_import(user=user, upload=upload, options=ReadOptions(), use_codes=False)
        while Job.objects.filter(state__in=ACTIVE_STATES).exists():
            time.sleep(0.1)
        whole = time.perf_counter() - started
    if failed := Job.objects.filter(state=Job.State.FAILED).first():
        raise RuntimeError(failed.message)
    lasted = {
        kind: (finished - began).total_seconds()
        for kind, began, finished in Job.objects.values_list("kind", "started_at", "finished_at")
        if began and finished
    }
    rows, storing = _store_again()
    return Timings(rows, whole, lasted[IMPORT_JOB], lasted[PREDICT], storing)


def _store_again() -> tuple[int, float]:
    """A worker does not time its parts. Storing the same predictions again is that work, and superseding besides."""
    from django.utils import timezone

    from mapping_workbench.common.bulk import batches
    from predictions.engine import records
    from predictions.models import Prediction
    from predictions.predicting.storing import store_predictions

    stored, seconds = list(Prediction.objects.all()), 0.0
    for batch in batches(stored):
        predictions = [
            records.Prediction(
                each.suggestion,
                each.confidence,
                records.Lane(each.lane),
                records.Reason(each.reason),
                each.explanation,
                each.candidates,
                each.votes,
            )
            for each in batch
        ]
        started = time.perf_counter()
        store_predictions(
            term_ids=[each.source_term_id for each in batch],
            predictions=predictions,
            group_keys=[each.group_key for each in batch],
            version=None,
            history_at=timezone.now(),
        )
        seconds += time.perf_counter() - started
    return len(stored), seconds
