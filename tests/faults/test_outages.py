"""A team whose web server and two workers each have a data folder of their own, while its servers crash."""

from contextlib import ExitStack
from types import SimpleNamespace

import psycopg
import pytest
from celery import Celery

from mapping_workbench.jobs.messages import RUN_TASK
from mapping_workbench.running.outages import DATABASE_AWAY
from tests.backups.support import SAMPLE
from tests.faults.support import admin_of
from tests.support import servers
from tests.support.product import DOOMED, manage, own_installation, running, wait_until

ROWS = "term,unit\nSodium,mmol/L\nPotassium,mmol/L\nChloride,mmol/L\n"


@pytest.fixture(scope="module")
def team(own_postgres, own_redis, tmp_path_factory):
    folder, database = tmp_path_factory.mktemp("team"), servers.new_database(own_postgres.url, "team")
    shared = {
        "DATABASE_URL": database,
        "REDIS_URL": own_redis.url,
        "WORKBENCH_STORAGE": "tests.faults.remote.RemoteStorage",
        "WORKBENCH_STORAGE_OPTIONS": f'{{"bucket": "{folder / "bucket"}"}}',
        "WORKBENCH_LOG_LEVEL": "INFO",
    }

    def apart(name):
        return own_installation(folder / name, WORKBENCH_CACHE_DIR=str(folder / name / "cache"), **shared)

    def start(name, *arguments):
        return stack.enter_context(
            running(*arguments, environment=apart(name), log=folder / f"{name}.log", program=DOOMED)
        )

    def query(sql):
        with psycopg.connect(database) as connection:
            return connection.execute(sql).fetchall()

    with ExitStack() as stack:
        workers = [start(name, "worker") for name in ("first", "second")]  # too early: they must wait
        assert not manage("restore", SAMPLE, environment=apart("restorer")).returncode
        web = start("web", "serve", "--port", "0")
        admin = stack.enter_context(admin_of(web))
        wait_until(lambda: admin.get("/review/").ok, "the index")
        yield SimpleNamespace(admin=admin, web=web, workers=workers, database=database, query=query)
        assert [process.popen.poll() for process in (web, *workers)] == [None, None, None]
        assert not [name for name in ("web", "first", "second") if (folder / name / "files").exists()]
        for worker in workers:
            worker.popen.kill()  # quicker than Celery's own way


def assert_imported_once(team, upload, site):
    followed = team.admin.follow(upload, lambda states: len(states) > 1 and not {"queued", "running"} & set(states))
    assert [job["state"] for job in followed["jobs"]] == ["done", "done"]
    assert team.query(
        "SELECT count(*), count(DISTINCT p.source_term_id) FROM catalogs_sourceterm t"
        " JOIN catalogs_site s ON s.id = t.site_id"
        " LEFT JOIN predictions_prediction p ON p.source_term_id = t.id AND p.superseded_at IS NULL"
        f" WHERE s.name = '{site}'"
    ) == [(3, 3)]
    return followed["jobs"]


def test_postgresql_crashes_during_an_import(team, own_postgres):
    admin = team.admin
    assert admin.decide(admin.term()).ok
    decided = admin.term()
    with psycopg.connect(team.database) as blocker:
        blocker.execute("LOCK catalogs_sourceterm IN SHARE MODE")
        upload = admin.upload("crash", ROWS)
        waiting = "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE 'COPY catalogs_source%'"
        wait_until(lambda: team.query(waiting), "the import to reach the lock")
        own_postgres.stop()
        blocker.close()
    try:
        assert (admin.get("/health/").status_code, admin.get("/health/live/").status_code) == (503, 200)
        for refusal in (admin.get("/review/"), admin.decide(decided)):
            assert (refusal.status_code, DATABASE_AWAY in refusal.text) == (503, True)
    finally:
        own_postgres.start()
    assert admin.term() == decided
    assert_imported_once(team, upload, "crash")
    assert admin.decide(decided).ok
    assert "Traceback" not in team.web.output


def test_redis_restarts_empty(team, own_redis):
    admin = team.admin
    own_redis.stop()
    try:
        upload = admin.upload("forgotten", ROWS)
        assert admin.decide(admin.term()).ok
        assert admin.get("/health/").json()["broker"] is False
        wait_until(lambda: all("broker is not answering" in worker.output for worker in team.workers), "the workers")
        team.query("UPDATE jobs_worker SET seen_at = seen_at - interval '5 minutes' RETURNING 1")
        assert "No worker is running" in admin.get("/").text
    finally:
        own_redis.start()
    team.query("UPDATE jobs_job SET heartbeat_at = now() - interval '5 minutes' WHERE state = 'queued' RETURNING 1")
    assert_imported_once(team, upload, "forgotten")
    assert admin.get("/health/").json()["queues_without_worker"] == []


def test_a_message_is_delivered_again_and_again(team, own_redis):
    with psycopg.connect(team.database) as blocker, Celery(broker=own_redis.url, set_as_current=False) as sender:
        blocker.execute("LOCK catalogs_sourceterm IN SHARE MODE")
        upload = team.admin.upload("twice", ROWS)
        job = upload.json()["jobs"][0]["id"]
        for _ in range(4):
            sender.send_task(RUN_TASK, args=[job, "predict"], queue="predict")
        team.admin.follow(upload, lambda states: states == ["running"])
    assert_imported_once(team, upload, "twice")
    assert team.query(f"SELECT attempts FROM jobs_job WHERE id = {job}") == [(1,)]
    assert sum(worker.output.count(f"Job {job} (catalogs.import) began") for worker in team.workers) == 1


def test_a_model_that_one_worker_trains_serves_the_others(team):
    live = "SELECT id FROM predictions_modelversion WHERE state = 'live'"
    before = team.query(live)
    team.admin.post("/models/retrain/", headers={"X-CSRFToken": team.admin.cookies["csrftoken"]})
    wait_until(lambda: team.query(live) not in (before, []), "a new model")
    trained = team.query(live)
    assert team.admin.post("/api/v1/suggest/", json={"rows": [{"term": "Sodium"}]}).ok  # in the web server
    assert team.query(live) == trained
    assert team.admin.get("/api/v1/releases/1/export/", params={"format": "xlsx"}).content.startswith(b"PK")
    assert "GET /api/v1/releases/<int:pk>/export/ gave 200" in team.web.output
