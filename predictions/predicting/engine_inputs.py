"""What the engine is given: the index, the ranker, the live model and the history."""

import json
import logging
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from catalogs.loinc.index import LoincIndex
from catalogs.models import SourceTerm
from catalogs.selectors import ROW_FIELDS, current_index, training_history
from catalogs.sites.tallies import site_progress
from mapping_workbench.common.arrays import ArrayFileError
from mapping_workbench.jobs.registry import JobError
from predictions.engine.ranking.ranker import Ranker
from predictions.engine.reading.result_values import results_of
from predictions.engine.records import Example, Row, Trust
from predictions.engine.training.model import Model
from predictions.models import ModelVersion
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


def site_volumes() -> dict[str, int]:
    return {progress.site.name: progress.volume for progress in site_progress()}


def read_rows(
    terms: QuerySet[SourceTerm, Any], *others: str, volumes: dict[str, int] | None = None
) -> Iterator[tuple[Row, tuple[Any, ...]]]:
    """Each term as the engine sees it, and its values of the other fields."""
    volumes = site_volumes() if volumes is None else volumes
    named = len(ROW_FIELDS)
    # As text, because most terms have no summary and need not pay for parsing one.
    for values in terms.values_list(*ROW_FIELDS, *others, "count", Cast("summary", TextField())):
        row, (count, summary) = Row(*values[:named]), values[-2:]
        if count or summary != "{}":
            row = row._replace(results=results_of(json.loads(summary), count, volumes.get(row.site, 0)))
        yield row, values[named:-2]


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
