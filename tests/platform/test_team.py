"""The commands of docker-compose.yml. With TEST_DATABASE_URL and TEST_REDIS_URL they run on those real servers."""

import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

import yaml

from catalogs.importing.uploads import import_file
from catalogs.loinc_releases.loading import load_release
from mapping_workbench.jobs.models import Worker
from predictions.models import ModelVersion, Prediction
from review.demo.catalog import write_loinc_csv
from tests.predictions.files import NEW_ROWS, SODIUM, history_csv
from tests.support.product import MANAGE, running, shared_database_environment, wait_for_jobs, wait_until

SERVICES = yaml.safe_load(Path(MANAGE[1]).with_name("docker-compose.yml").read_text())["services"]


def test_a_server_and_its_separate_workers_predict_and_train(transactional_db, settings, terminologist, tmp_path):
    settings.MEDIA_ROOT = settings.DATA_DIR / "files"
    environment = shared_database_environment()

    def is_healthy(service):
        _, _, *arguments = SERVICES[service]["healthcheck"]["test"]
        return not subprocess.run([*MANAGE, *arguments], env=os.environ | environment, capture_output=True).returncode

    with ExitStack() as stack:

        def start(service, *more):
            command = [*SERVICES[service]["command"], *more]
            return stack.enter_context(running(*command, environment=environment, log=tmp_path / service))

        web = start("web", "--host", "127.0.0.1", "--port", "0")
        assert web.health()["queues_without_worker"] == ["predict", "train"]
        assert not is_healthy("worker")
        start("worker")
        start("trainer")
        wait_until(lambda: not Worker.unserved_queues(), "the workers to report")
        assert is_healthy("worker")
        assert is_healthy("trainer")

        write_loinc_csv(tmp_path / "Loinc.csv")
        load_release(path=tmp_path / "Loinc.csv")
        import_file(user=terminologist, name="new.csv", content=NEW_ROWS.encode(), site="north")
        import_file(user=terminologist, name="old.csv", content=history_csv().encode(), site="north", use_codes=True)
        wait_for_jobs()

    assert ModelVersion.objects.live()
    assert Prediction.objects.current().get(source_term__code="007").suggestion == SODIUM
