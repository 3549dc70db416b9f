"""The jobs. Each imports the engine only when it runs, so that pages and commands start without it."""

from catalogs.models import LoincRelease
from catalogs.progress import Progress
from mapping_workbench.jobs.models import Queue
from mapping_workbench.jobs.registry import job_kind
from predictions.models import ModelVersion
from predictions.services.schedule import LEARN, PREDICT, TRAIN, changes_until_training, request_training


@job_kind(PREDICT, title="Suggesting codes")
def predict(progress: Progress, *, upload_id: int | None = None) -> str:
    from predictions.services.predicting import predict_open_rows

    return _outcome(predict_open_rows(progress, upload_id=upload_id))


@job_kind(LEARN, title="Learning from decisions")
def learn(progress: Progress) -> str:
    if not LoincRelease.current():
        return "Waiting for a LOINC release."
    from predictions.services.predicting import predict_like_rows

    if not changes_until_training():
        request_training()
    return _outcome(predict_like_rows(progress))


@job_kind(TRAIN, title="Retraining", queue=Queue.TRAIN)
def train(progress: Progress) -> str:
    from predictions.services.predicting import predict_open_rows
    from predictions.services.retraining import retrain

    version = retrain(progress)
    if version.state != ModelVersion.State.LIVE:
        return f"{version} did not go live. {version.verdict}"
    # Here and not on the predict queue, where it would keep uploads and decisions waiting.
    return f"{version} is live. {_outcome(predict_open_rows(progress))}"


def _outcome(count: int) -> str:
    return (
        f"Suggested codes for {count:,} open row{'s' * (count != 1)}." if count else "No open row needed a suggestion."
    )
