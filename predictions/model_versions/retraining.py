"""Training a model on today's mappings, and checking it against the live one."""

import tempfile
import uuid

from django.core.files import File
from django.utils import timezone

from catalogs.models import LoincRelease
from mapping_workbench.common.progress import Progress
from predictions.engine.training.train import compare, train
from predictions.model_versions.promotion import add_version, why_unfit
from predictions.models import ModelVersion, Policy
from predictions.predicting.engine_cache import clear_engine_cache
from predictions.predicting.engine_inputs import live_model, read_history, require_index, shipped_ranker
from predictions.umls import concepts_of


def retrain(progress: Progress) -> ModelVersion:
    clear_engine_cache()
    index, target = require_index(), Policy.get().target_precision
    version = ModelVersion(release=LoincRelease.objects.get(digest=index.digest), history_at=timezone.now())
    history = read_history()
    model = train(
        index, history, ranker=shipped_ranker(), target_precision=target, concepts_of=concepts_of, progress=progress
    )
    version.report = model.report._asdict()

    progress("Checking the new model", 0, 0)
    live_version, live = live_model()
    passed = True
    if live_version is None or live is None:
        version.verdict = "No other model was live."
    elif reason := why_unfit(live_version, version.release_id, target):
        version.verdict = reason
    else:
        comparison = compare(live, model, history)
        passed = not comparison.clearly_worse
        version.comparison = comparison._asdict()
        version.verdict = f"It is {'not ' if passed else ''}clearly worse than {live_version} on the same mappings."

    # The file is whole before any row names it.
    with tempfile.TemporaryFile() as file:
        model.save(file)
        version.file.save(f"{uuid.uuid4().hex}.npz", File(file), save=False)
    add_version(version, passed=passed)
    return version
