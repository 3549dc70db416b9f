"""The jobs. Each imports the engine only when it runs, so that pages and commands start without it."""

from datetime import datetime

from catalogs.models import LoincRelease, Site
from mapping_workbench.common.bulk import BATCH, refresh_statistics
from mapping_workbench.common.counting import count_of
from mapping_workbench.common.progress import Progress
from mapping_workbench.jobs.models import WorkerQueue
from mapping_workbench.jobs.plans import Plan
from mapping_workbench.jobs.registry import job_kind
from mapping_workbench.jobs.services import enqueue
from predictions.models import ModelVersion, Prediction
from predictions.predicting.storing import forgotten_predictions, prune_predictions
from predictions.schedule import (
    APPLY_RULES,
    END_PREDICTING,
    LEARN,
    PREDICT,
    PREDICT_PART,
    PRUNE,
    TRAIN,
    changes_until_training,
    request_training,
)
from predictions.second_opinions.schedule import WEIGH
from predictions.second_opinions.weights import predict_outdated_rows
from predictions.signals import learning, many_rows_predicted, new_model_applied


@job_kind(PREDICT, title="Suggesting codes", any_editor_retries=True)
def predict(
    progress: Progress, *, upload_id: int | None = None, site_id: int | None = None, term_ids: list[int] | None = None
) -> Plan:
    from predictions.predicting.open_rows import plan_predictions

    return plan_predictions(upload_id=upload_id, site_id=site_id, term_ids=term_ids)


@job_kind(APPLY_RULES, title="Applying house rules", any_editor_retries=True)
def apply_rules(progress: Progress, *, site_id: int) -> Plan:
    from predictions.predicting.open_rows import plan_predictions
    from predictions.predicting.ruled_rows import rows_touched_by_rules

    site = Site.objects.filter(pk=site_id).first()  # a merge predicts every row again
    return plan_predictions(term_ids=rows_touched_by_rules(site) if site else [])


@job_kind(PREDICT_PART, title="Suggesting codes")
def predict_part(progress: Progress, *, term_ids: list[int], since: str) -> None:
    from predictions.predicting.open_rows import predict_rows

    predict_rows(term_ids, datetime.fromisoformat(since))


@job_kind(END_PREDICTING, title="Suggesting codes")
def end_predicting(progress: Progress, *, count: int, preface: str) -> str:
    from predictions.predicting.engine_cache import store_engine_cache

    if forgotten_predictions().exists():
        enqueue(PRUNE, coalesce=True)
    if count > BATCH:
        refresh_statistics(Prediction)
        many_rows_predicted.send(Prediction)
    if preface:  # it names the new model
        new_model_applied.send(Prediction)
    store_engine_cache()
    return preface + _outcome(count)


@job_kind(PRUNE, title="Clearing away old suggestions", queue=WorkerQueue.TRAIN)
def prune(progress: Progress) -> None:
    prune_predictions()


@job_kind(LEARN, title="Learning from decisions")
def learn(progress: Progress) -> str:
    if not LoincRelease.current():
        return "Waiting for a LOINC release."
    from predictions.predicting.open_rows import predict_like_rows

    if not changes_until_training():
        request_training()
    learning.send(Prediction)
    return _outcome(predict_like_rows())


@job_kind(WEIGH, title="Weighing second opinions", one_at_a_time=True)
def weigh_opinions(progress: Progress) -> None:
    predict_outdated_rows()


@job_kind(TRAIN, title="Retraining", queue=WorkerQueue.TRAIN, any_editor_retries=True)
def train(progress: Progress) -> str | Plan:
    from predictions.model_versions.retraining import retrain
    from predictions.predicting.open_rows import plan_predictions

    version = retrain(progress)
    if version.state != ModelVersion.State.LIVE:
        return f"{version} did not go live. {version.verdict}"
    # On this queue and not the other, where it would slow uploads down.
    return plan_predictions(preface=f"{version} is live. ")


def _outcome(count: int) -> str:
    return f"Suggested codes for {count_of(count, 'open row')}." if count else "No open row needed a suggestion."
