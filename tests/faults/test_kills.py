"""Real workers and a real web server, killed in the middle of their work."""

import signal
from datetime import timedelta

import pytest
import requests
from django.core.files.base import ContentFile
from django.utils import timezone

from catalogs.files.options import ReadOptions
from catalogs.importing.uploads import start_import, store_upload
from catalogs.loinc_releases.loading import load_release
from catalogs.models import Mapping, MappingChange, SourceTerm, Upload
from mapping_workbench.accounts.tokens import issue_token
from mapping_workbench.jobs.models import Job
from predictions.models import ModelVersion, Prediction
from predictions.schedule import request_training
from review.audit.schedule import request_audit
from review.demo.catalog import write_loinc_csv
from review.models import Decision, Finding
from tests.predictions.files import NEW_ROWS, SODIUM, history_csv
from tests.review.conftest import lab  # noqa: F401
from tests.support.product import DOOMED, PATIENCE, running, shared_database_environment, wait_for_jobs


@pytest.fixture
def start(transactional_db, settings, tmp_path):
    def start_process(*arguments, **environment):
        Job.objects.update(heartbeat_at=timezone.now() - timedelta(minutes=5))  # as if the silence had lasted
        shared = shared_database_environment() | {"WORKBENCH_FILES_DIR": str(settings.MEDIA_ROOT)}
        return running(*arguments, environment=shared | environment, log=tmp_path / "log", program=DOOMED)

    return start_process


def test_workers_killed_during_import_prediction_audit_and_training(start, admin, client_for, tmp_path):
    def upload(content, **options):
        stored = store_upload(user=admin, file=ContentFile(content.encode(), "rows.csv"))
        start_import(user=admin, upload=stored, options=ReadOptions(site="north"), **options)

    def kill_worker(queue, statement, time=1):
        with start("worker", "--queue", queue, DIE_AT=statement, DIE_TIME=str(time), TINY_PARTS="yes") as worker:
            assert worker.popen.wait(PATIENCE) == -signal.SIGKILL

    write_loinc_csv(tmp_path / "Loinc.csv")
    load_release(path=tmp_path / "Loinc.csv")
    upload(history_csv(12), use_codes=True)
    kill_worker("predict", "UPDATE catalogs_upload ")
    assert SourceTerm.with_hidden.exists()
    assert not SourceTerm.objects.exists()
    assert not MappingChange.objects.exists()

    upload(NEW_ROWS, use_codes=False)
    kill_worker("predict", "(INSERT INTO|COPY) predictions_prediction ", time=2)
    assert 0 < Prediction.objects.count() < SourceTerm.objects.open().count()
    client, sodium = client_for(admin), SourceTerm.objects.get(code="007")
    assert client.get("/review/").status_code == 200
    client.post("/review/decide/", {"rows": f"{sodium.pk},0", "choice": SODIUM})

    request_audit()
    kill_worker("train", "(INSERT INTO|COPY) review_finding ", time=2)
    assert 0 < Finding.objects.count() < Mapping.objects.count()

    live = ModelVersion.objects.live()
    request_training()
    kill_worker("train", "INSERT INTO predictions_modelversion ")
    assert ModelVersion.objects.live() == live

    with start("worker") as worker:
        wait_for_jobs()
        worker.popen.kill()
    new, history = Upload.objects.all()
    assert (new.row_count, history.row_count) == (len(NEW_ROWS.splitlines()) - 1, len(history_csv(12).splitlines()) - 1)
    assert SourceTerm.with_hidden.count() == SourceTerm.objects.count() == new.new_count + history.new_count
    assert Mapping.objects.count() == MappingChange.objects.count() == history.new_count + 1
    assert Finding.objects.count() == Mapping.objects.count()
    assert Decision.objects.get().change.after == SourceTerm.objects.get(code="007").mapping
    suggested = Prediction.objects.current().filter(
        model_version=ModelVersion.objects.live(), source_term__mapping=None
    )
    assert suggested.count() == new.new_count - 1
    assert ModelVersion.objects.live() != live


def test_a_web_server_killed_during_a_bulk_accept(start, lab, terminologist):  # noqa: F811
    headers = {"Authorization": f"Bearer {issue_token(user=terminologist, name='trial')}"}

    def accept(server, *names):
        shown = Prediction.objects.current().filter(source_term__in=[lab[name] for name in names])
        rows = [{"source_term": each.source_term_id, "version": 0, "suggestion": each.pk} for each in shown]
        with requests.Session() as session:
            session.trust_env = False
            return session.post(f"{server.url}/api/v1/acceptances/", json={"rows": rows}, headers=headers)

    def accepted():
        assert Decision.objects.count() == MappingChange.objects.count() == Mapping.with_past.count()
        return sorted(SourceTerm.objects.mapped().values_list("term", flat=True))

    with start("serve", "--port", "0", DIE_AT="(INSERT INTO|COPY) review_decision ", DIE_TIME="2") as server:
        assert accept(server, "sodium").ok
        with pytest.raises(requests.ConnectionError):
            accept(server, "potassium", "chloride")
    assert accepted() == ["NA"]
    with start("serve", "--port", "0") as server:
        assert accept(server, "sodium", "potassium", "chloride").ok
    assert accepted() == ["Chloride", "NA", "Potassium"]
