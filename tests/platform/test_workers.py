"""Jobs through the real broker and real Celery workers."""

from datetime import timedelta

from django.utils import timezone
from playwright.sync_api import expect

from mapping_workbench.jobs.models import Job
from mapping_workbench.jobs.services import enqueue
from predictions.schedule import LEARN
from tests.support.product import wait_for_jobs


def test_a_page_follows_a_job_that_a_worker_takes_over_from_a_dead_one(page_for):
    job = Job.objects.create(
        kind=LEARN,
        title="Learning",
        subject="a page",
        queue="predict",
        state=Job.State.RUNNING,
        attempts=1,
        stage="Half way",
    )
    page = page_for("viewer")
    page.goto("/jobs/")
    expect(page.get_by_text("Half way")).to_be_visible()
    Job.objects.update(heartbeat_at=timezone.now() - timedelta(minutes=5))
    wait_for_jobs()
    job.refresh_from_db()
    assert (job.state, job.attempts) == (Job.State.DONE, 2)
    expect(page.get_by_text(job.message)).to_be_visible()


def test_a_worker_runs_a_queued_job(product):
    job = enqueue(LEARN)
    wait_for_jobs()
    job.refresh_from_db()
    assert (job.state, job.attempts) == (Job.State.DONE, 1)
