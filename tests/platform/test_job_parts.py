from datetime import timedelta

import pytest

from mapping_workbench.jobs.models import Job, WorkerQueue
from mapping_workbench.jobs.plans import JobPart, Plan
from mapping_workbench.jobs.registry import KINDS, JobError, JobKind
from mapping_workbench.jobs.runner import run_job, take_turn
from mapping_workbench.jobs.services import MAX_ATTEMPTS, enqueue, retry, sweep

pytestmark = pytest.mark.django_db


@pytest.fixture
def said(monkeypatch):
    """The letters that parts have said. A job of the kind "spell" has a phase for each word."""
    letters = []

    def say(progress, letter):
        if letter == "!" and "?" not in letters:
            raise JobError("No shouting.")
        letters.append(letter)
        return f"Said {letter}."

    def spell(progress, words, is_small=False):
        return Plan([[JobPart("say", {"letter": letter}, 10) for letter in word] for word in words.split()], is_small)

    monkeypatch.setitem(KINDS, "say", JobKind("Saying", WorkerQueue.PREDICT, say))
    monkeypatch.setitem(KINDS, "spell", JobKind("Spelling", WorkerQueue.TRAIN, spell))
    monkeypatch.setitem(KINDS, "say aside", JobKind("Saying", WorkerQueue.TRAIN, say))
    return letters


def started(words, **more):
    run_job((job := enqueue("spell", words=words, **more)).pk)
    return job


def part(letter):
    return Job.objects.get(arguments__letter=letter)


def standing(job):
    job.refresh_from_db()
    return job.state, job.done, job.total, job.message


def test_a_phase_waits_for_the_one_before_and_the_last_part_gives_the_outcome(said, client_for):
    job = started("ab c")
    run_job(part("c").pk)
    run_job(part("b").pk)
    run_job(part("b").pk)
    assert (said, standing(job)) == (["b"], ("running", 10, 30, ""))
    assert part("a").queue == WorkerQueue.TRAIN
    assert list(client_for("viewer").get("/jobs/").context["page"]) == [job]
    run_job(part("a").pk)
    run_job(part("c").pk)
    assert standing(job) == ("done", 30, 30, "Said c.")
    assert Job.objects.get() == job


def test_a_small_plan_runs_in_its_own_job(said):
    assert standing(started("ab c", is_small=True))[::3] == ("done", "Said c.")
    assert said == list("abc")


def test_a_whole_job_and_a_short_one_pass_a_long_one(said):
    started("abcdef")
    message = part("f").pk
    for _ in range(3):
        take_turn(message, WorkerQueue.TRAIN)
    started("xy")
    enqueue("say aside", letter="1")
    for _ in range(3):
        take_turn(message, WorkerQueue.TRAIN)
    assert "".join(said) == "abc1xyd"


def test_every_part_runs_even_if_a_short_job_ends_on_a_long_one_s_messages(said):
    started("abcd")
    started("xy")
    for message in [part(letter).pk for letter in "abcdxy"]:
        take_turn(message, WorkerQueue.TRAIN)
    assert sorted(said) == list("abcdxy")


def test_a_failed_part_fails_the_job_which_can_be_tried_again(said, run_jobs, admin):
    job = started("!? z")
    run_jobs(may_fail=True)
    assert (said, standing(job)) == (["?"], ("failed", 10, 30, "No shouting."))
    retry(user=admin, job=job)
    run_jobs()
    assert standing(job) == ("done", 30, 30, "Said z.")


@pytest.mark.parametrize(("attempts", "state"), [(1, "done"), (MAX_ATTEMPTS, "failed")])
def test_a_dead_worker_costs_only_its_part(said, run_jobs, attempts, state):
    job = started("ab")
    run_job(part("a").pk)
    Job.objects.filter(pk=part("b").pk).update(state=Job.State.RUNNING, attempts=attempts)
    sweep(silence=timedelta(0))
    run_jobs()
    assert (said.count("a"), standing(job)[0]) == (1, state)


@pytest.fixture
def one_at_a_time(said, monkeypatch):
    monkeypatch.setitem(KINDS, "spell", KINDS["spell"]._replace(one_at_a_time=True))


def test_a_job_of_a_one_at_a_time_kind_waits_for_the_last_part_of_the_one_before(
    said, one_at_a_time, django_capture_on_commit_callbacks
):
    first = started("ab")
    waiting = {started("xy", coalesce=True) for _ in range(4)}
    take_turn(part("a").pk, WorkerQueue.TRAIN)
    assert [standing(job)[0] for job in (first, *waiting)] == ["running", "queued"]
    with django_capture_on_commit_callbacks() as messages:
        take_turn(part("b").pk, WorkerQueue.TRAIN)
    assert [message.args for message in messages] == [tuple(waiting)]


def test_jobs_that_wait_for_each_other_all_run_in_turn(said, one_at_a_time, run_jobs):
    for words in ("a b", "c d", "e f"):
        enqueue("spell", words=words)
    run_jobs()
    assert "".join(said) == "abcdef"
