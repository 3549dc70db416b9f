"""After an upgrade, a worker makes afresh what the earlier engine stored."""

import pytest

from mapping_workbench.jobs.models import Worker
from mapping_workbench.jobs.signals import starting
from predictions.models import ModelVersion, Prediction
from review.models import Finding, QueuedRow
from tests.predictions.files import SODIUM


@pytest.fixture
def start_workers(run_jobs):
    def start():
        starting.send(Worker)
        starting.send(Worker)
        return [job.kind for job in run_jobs()]

    return start


@pytest.mark.parametrize("earlier", [None, 1])
def test_open_rows_are_predicted_again_though_no_model_was_ever_trained(open_rows, start_workers, earlier):
    groups = dict(QueuedRow.objects.values_list("source_term", "group_key"))
    for table in (Prediction, QueuedRow):
        table.objects.update(group_key="outdated")
    Prediction.objects.update(engine_version=earlier)
    assert start_workers() == ["predictions.predict"]
    assert dict(QueuedRow.objects.values_list("source_term", "group_key")) == groups
    assert (start_workers(), ModelVersion.objects.exists()) == ([], False)


def test_mappings_are_audited_again(release, upload_rows, run_jobs, start_workers):
    upload_rows(f"term,loinc\nSodium,{SODIUM}\n", use_codes=True)
    run_jobs()
    group = Finding.objects.get().group_key
    Finding.objects.update(engine_version=None, group_key="outdated")
    assert start_workers() == ["review.audit"]
    assert (Finding.objects.get().group_key, start_workers()) == (group, [])
