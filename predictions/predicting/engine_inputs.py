"""What the engine is given: the index, the ranker, the live model and the history."""

import logging
from functools import cache, lru_cache

from django.core.files.storage import default_storage
from django.db import transaction

from catalogs.loinc.index import LoincIndex
from catalogs.selectors import current_index, training_history
from mapping_workbench.common.arrays import ArrayFileError
from mapping_workbench.jobs.registry import JobError
from predictions.engine.ranking.ranker import Ranker
from predictions.engine.records import Example, Trust
from predictions.engine.training.model import Model
from predictions.models import ModelVersion
from predictions.predicting.engine_rows import read_rows
from predictions.schedule import request_training
from predictions.umls import concepts_of

logger = logging.getLogger(__name__)


def require_index() -> LoincIndex:
    if (index := current_index()) is None:
        raise JobError("Load a LOINC release first.")
    return index


@cache
def shipped_ranker() -> Ranker:
    return Ranker.load()


def read_history() -> list[Example]:
    mapped = read_rows(training_history(), "mapping__code", "trust")
    return [Example(row, label, Trust(trust)) for row, (label, trust) in mapped]


def live_model() -> tuple[ModelVersion, Model] | tuple[None, None]:
    """The live model. One whose file is lost, damaged or of another version is set aside and trained again."""
    if not (version := ModelVersion.objects.live()):
        return None, None
    try:
        return version, _load(version.file.name)
    except (ArrayFileError, OSError) as error:
        logger.warning("%s cannot be read and is trained again: %s", version, error)
    with transaction.atomic():
        ModelVersion.objects.filter(pk=version.pk).update(
            state=ModelVersion.State.UNREADABLE, verdict="Its file is lost, damaged or from another version."
        )
        request_training()
    return None, None


@lru_cache(maxsize=1)
def _load(file_name: str) -> Model:
    with default_storage.open(file_name) as file:
        return Model.load(file, concepts_of)
