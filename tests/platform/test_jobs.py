import os
import socket
import subprocess
from datetime import timedelta
from threading import Barrier

import pytest
from django.core.management import CommandError, call_command
from django.db import OperationalError, connection, transaction
from django.utils import timezone

from mapping_workbench.jobs.models import Job, Worker, WorkerQueue
from mapping_workbench.jobs.registry import KINDS, JobError, JobKind
from mapping_workbench.jobs.runner import run_job
from mapping_workbench.jobs.services import MAX_ATTEMPTS, enqueue, sweep
from mapping_workbench.running.outages import DATABASE_AWAY
from predictions.schedule import LEARN
from tests.support.product import MANAGE, shared_database_environment
from tests.support.races import at_once

pytestmark = pytest.mark.django_db


@pytest.fixture
def job_of(monkeypatch):
    def queue(work, **arguments):
        monkeypatch.setitem(KINDS, "trial", JobKind("Trial", WorkerQueue.PREDICT, work))
        return enqueue("trial", **arguments)

    return queue


def after_running(job):
    run_job(job.pk)
    job.refresh_from_db()
    return job


def test_a_message_delivered_twice_runs_the_job_once(job_of):
    runs = []
    job = job_of(lambda progress, word: runs.append(word), word="once")
    run_job(job.pk)
    assert (after_running(job).state, runs) == (Job.State.DONE, ["once"])


def test_progress_is_visible_while_the_job_runs(job_of, client_for):
    client, seen = client_for("viewer"), []

    def work(progress):
        progress("Counting", 1200, 5000)
        seen.extend([client.get(f"/jobs/{job.pk}/progress/").text, client.get(f"/jobs/{job.pk}/status/").json()])
        return "Counted."

    job = job_of(work)
    assert after_running(job).message == "Counted."
    assert "1,200 of 5,000" in seen[0]
    assert {"state": "running", "stage": "Counting", "done": 1200, "total": 5000}.items() <= seen[1].items()


def test_a_failed_job_shows_its_message_and_can_be_tried_again(job_of, client_for):
    faults = [JobError("The file is gone.")]

    def work(progress):
        if faults:
            raise faults.pop()

    job = after_running(job_of(work))
    client = client_for("terminologist")
    assert "The file is gone." in client.get("/jobs/").text
    client.post(f"/jobs/{job.pk}/retry/")
    assert after_running(job).state == Job.State.DONE
    client.post(f"/jobs/{job.pk}/retry/")
    assert after_running(job).attempts == 2


def test_an_unexpected_error_goes_to_the_log_and_not_the_page(job_of, caplog):
    job = after_running(job_of(lambda progress: {}["private detail"]))
    assert job.state == Job.State.FAILED
    assert "private detail" in caplog.text
    assert "private detail" not in job.message


def test_jobs_coalesce_only_while_they_wait(job_of):
    first = job_of(lambda progress: None, coalesce=True)
    assert enqueue("trial", coalesce=True) == first
    assert enqueue("trial", coalesce=True, subject="another") != first
    Job.objects.update(state=Job.State.RUNNING)
    assert enqueue("trial", coalesce=True) != first


@pytest.mark.django_db(transaction=True)
def test_two_writers_ask_for_the_same_jobs_in_opposite_orders(job_of):
    """As a switch of LOINC and a withdrawal do. SQLite lets in one writer at a time."""
    halfway = Barrier(2 if connection.vendor == "postgresql" else 1, timeout=20)
    for subject in ("model", "audit"):
        job_of(lambda progress: None, subject=subject)

    @transaction.atomic
    def ask(first, second):
        jobs = [enqueue("trial", subject=first, coalesce=True)]
        halfway.wait()
        return [job.subject for job in (*jobs, enqueue("trial", subject=second, coalesce=True))]

    asked = at_once(lambda: ask("model", "audit"), lambda: ask("audit", "model"))
    assert asked == [["model", "audit"], ["audit", "model"]]


@pytest.mark.parametrize(
    ("silent_seconds", "attempts", "state"),
    [(5, 1, Job.State.RUNNING), (90, 1, Job.State.QUEUED), (90, MAX_ATTEMPTS, Job.State.FAILED)],
)
def test_the_sweep_takes_jobs_from_dead_workers_alone(job_of, silent_seconds, attempts, state):
    job = job_of(lambda progress: None)
    last_heard = timezone.now() - timedelta(seconds=silent_seconds)
    Job.objects.update(state=Job.State.RUNNING, attempts=attempts, heartbeat_at=last_heard)
    sweep()
    job.refresh_from_db()
    assert job.state == state


def test_a_worker_given_up_for_dead_cannot_overwrite_its_successor(job_of):
    def work(progress):
        if Job.objects.get().attempts == 2:
            return "The successor's outcome."
        sweep(silence=timedelta(0))
        run_job(job.pk)
        raise JobError("Too late.")

    job = job_of(work)
    assert (after_running(job).state, job.message) == (Job.State.DONE, "The successor's outcome.")


def test_a_worker_given_up_for_dead_stops_at_its_next_step(job_of):
    steps = []

    def work(progress):
        for stage in ("first", "second"):
            progress(stage, 0, 0)
            steps.append(stage)
            sweep(silence=timedelta(0))

    assert (after_running(job_of(work)).state, steps) == (Job.State.QUEUED, ["first"])


def test_a_job_that_loses_the_database_is_run_again_but_not_for_ever(job_of):
    def work(progress):
        raise OperationalError("the connection is lost")

    job = job_of(work)
    assert [after_running(job).state for _ in range(MAX_ATTEMPTS)] == ["queued", "queued", "failed"]
    assert job.message == DATABASE_AWAY


def test_a_queue_without_a_worker_is_reported(client_for):
    Worker.objects.create(queue="predict", seen_at=timezone.now())
    Worker.objects.create(queue="train", seen_at=timezone.now() - timedelta(minutes=5))
    client = client_for("viewer")
    assert "No worker is running for the train queue" in client.get("/jobs/").text
    assert client.get("/health/").json()["queues_without_worker"] == ["train"]
    call_command("worker", "--check", "--queue", "predict")
    with pytest.raises(CommandError, match="train"):
        call_command("worker", "--check")


def test_a_job_is_kept_when_the_broker_is_away(transactional_db):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        away = shared_database_environment() | {"REDIS_URL": f"redis://127.0.0.1:{closed.getsockname()[1]}/0"}
        script = f"from mapping_workbench.jobs.services import enqueue; enqueue('{LEARN}')"
        result = subprocess.run(
            [*MANAGE, "shell", "-c", script], env=os.environ | away, capture_output=True, check=True
        )
    assert b"The broker did not take job" in result.stderr
    assert Job.objects.get().state == Job.State.QUEUED


@pytest.mark.parametrize(
    ("kind", "who", "is_retried"),
    [
        ("catalogs.import", "starter", True),
        ("catalogs.import", "admin", True),
        ("catalogs.import", "qa", False),
        ("catalogs.freeze", "terminologist", False),
        ("predictions.predict", "terminologist", True),
    ],
)
def test_nobody_borrows_a_starter_s_rights_by_trying_their_job_again(make_user, client_for, kind, who, is_retried):
    starter = make_user("terminologist", "starter")
    job = enqueue(kind, user=starter)
    Job.objects.update(state=Job.State.FAILED)
    client = client_for(starter if who == "starter" else who)
    assert ("Try again" in client.get("/jobs/").text) == is_retried
    client.post(f"/jobs/{job.pk}/retry/")
    assert Job.objects.get().is_active == is_retried
