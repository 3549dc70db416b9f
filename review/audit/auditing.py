"""The audit job, in parts: fine-tune the ranker for each fold, judge the folds share by share, and mark suspects."""

import math
from contextlib import suppress
from datetime import datetime
from io import BytesIO

from django.core.files import File
from django.core.files.storage import default_storage

from catalogs.models import SourceTerm
from mapping_workbench.common.arrays import ArrayFileError, load_arrays, save_arrays
from mapping_workbench.common.bulk import BATCH, refresh_statistics
from mapping_workbench.jobs.plans import JobPart, Plan
from predictions.engine.audit.auditor import FOLDS
from predictions.engine.training.model import VERSION
from predictions.predicting.engine_inputs import require_index
from predictions.predicting.storing import shared_now
from review.audit.findings import mark_suspects, store_findings
from review.audit.inconsistencies import compare_all_groups
from review.audit.judge_cache import judge_cache
from review.audit.judging import Judge
from review.audit.schedule import END_AUDIT, FINE_TUNE, JUDGE, LOOK_AGAIN
from review.models import Finding

PART_MAPPINGS = 2_500
FOLDER = "audits"  # in the storage, where workers hand each other their fine-tuned weights


def plan_audit() -> Plan:
    require_index()
    count, audit = SourceTerm.objects.mapped().count(), {"started": shared_now().isoformat()}
    shares = max(1, math.ceil(count / FOLDS / PART_MAPPINGS))
    parts = FOLDS * shares
    judging = [
        JobPart(JUDGE, audit | {"fold": at // shares, "share": at % shares, "shares": shares}, (count + at) // parts)
        for at in range(parts)
    ]
    fine_tuning = [JobPart(FINE_TUNE, audit | {"fold": fold}) for fold in range(FOLDS)]
    ending = JobPart(END_AUDIT, audit | {"count": count})
    return Plan([fine_tuning, [*judging, JobPart(LOOK_AGAIN, audit)], [ending]], is_small=count <= PART_MAPPINGS)


def fine_tune(started: datetime, fold: int) -> None:
    save_arrays(content := BytesIO(), _judge_for(started).auditor.fine_tune(fold), VERSION)
    default_storage.delete(name := _file_name(started, fold))  # what an interrupted attempt left
    default_storage.save(name, File(content))


def judge_share(started: datetime, fold: int, share: int, shares: int) -> None:
    judge = _judge_for(started)
    try:
        with default_storage.open(_file_name(started, fold)) as file:
            fine_tuned = load_arrays(file, VERSION)
    except (ArrayFileError, OSError):
        fine_tuned = judge.auditor.fine_tune(fold)
    store_findings(judge.share(fold, share, shares, fine_tuned), started)


def look_again(started: datetime) -> None:
    store_findings(_judge_for(started).uncoded(), started)


def end_audit(started: datetime, count: int) -> int:
    """Returns how many findings are open."""
    judge_cache.clear()
    compare_all_groups()
    mark_suspects()
    if count > BATCH:
        refresh_statistics(Finding)
    with suppress(FileNotFoundError):
        for name in (f"{FOLDER}/{name}" for name in default_storage.listdir(FOLDER)[1]):
            if name < _file_name(started, FOLDS):  # this audit's, and those of earlier ones that failed
                default_storage.delete(name)
    return Finding.objects.open().count()


def _judge_for(started: datetime) -> Judge:
    return judge_cache.get(started, lambda: Judge(require_index()))


def _file_name(started: datetime, fold: int) -> str:
    return f"{FOLDER}/{started:%Y%m%d-%H%M%S-%f}-{fold}.npz"
