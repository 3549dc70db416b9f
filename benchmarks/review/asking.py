"""Second opinions on a large site: the estimate, the job under real workers, and everyone else's work meanwhile.

The service is a stand-in that answers at once, so the job works as hard as it ever can.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from statistics import median

import requests
from django.conf import settings
from django.db.models import QuerySet
from django.utils.crypto import get_random_string

from benchmarks.generated_rows import write_distinct_rows, write_history
from benchmarks.review.loading import generated, is_idle, load, running_product, session_cookie, wait_for
from benchmarks.speed import Figure
from catalogs.models import EXCLUDED
from mapping_workbench.accounts.models import Role, User
from mapping_workbench.jobs.models import Job
from mapping_workbench.jobs.services import enqueue
from predictions.models import ModelVersion
from predictions.schedule import PREDICT, request_training
from predictions.second_opinions.settings import save_settings
from review.models import QueuedRow
from review.second_opinions.asking import request_asking, stop_asking
from review.second_opinions.files import questions_download
from tests.support.stand_in_model import answer, serving

HISTORY, QUESTIONS, DECISIONS, PREDICTED = 5_000, 1_000, 40, 2_000
SLOWEST_PAGE = 200  # ms


class Reviewer(requests.Session):
    def __init__(self, url: str, user: User) -> None:
        super().__init__()
        self.url, self.trust_env = url, False
        self.cookies.set(*session_cookie(user))
        self.headers["X-CSRFToken"] = self.cookies[settings.CSRF_COOKIE_NAME] = get_random_string(32)

    def milliseconds(self, path: str, **form: str) -> float:
        started = time.perf_counter()
        self.request("POST" if form else "GET", self.url + path, data=form).raise_for_status()
        return 1_000 * (time.perf_counter() - started)


def figures(user: User, rows: int) -> Iterator[Figure]:
    load(user, generated(write_history, HISTORY), is_history=True)
    load(user, generated(write_distinct_rows, rows), is_history=False)
    yield from time_asking(User.objects.create(username="admin", role=Role.ADMIN))


def time_asking(admin: User) -> Iterator[Figure]:
    with serving() as service, running_product() as url, Reviewer(url, admin) as reviewer:
        answering = threading.Event()
        answering.set()
        service.reply = lambda question: answering.wait() and answer("2" if len(question["candidates"]) > 1 else "none")
        save_settings(user=admin, is_on=True, address=service.address, name="a", monthly_budget=10**9, timeout=60)
        wait_for(is_idle)
        estimates = [reviewer.milliseconds("/second-opinions/") for _ in range(9)]
        yield Figure("the estimate's page", median(estimates), "ms", at_most=SLOWEST_PAGE)
        yield from time_jobs("alone")
        wait_for(is_idle)
        request_asking(user=admin)
        yield Figure("from Ask to the first question", wait_for(lambda: service.sent), "s")
        yield Figure(f"asking {QUESTIONS:,} questions", wait_for(lambda: len(service.sent) >= QUESTIONS), "s")
        yield from time_review(reviewer, answering)
        yield from time_jobs("while asking")
        if not Job.objects.filter(created_by=admin, state=Job.State.RUNNING).exists():
            raise RuntimeError("The questions ran out too soon. Give more --rows.")
        stop_asking(user=admin)
        wait_for(is_idle)
        started = time.perf_counter()
        lines = sum(1 for _ in questions_download(user=admin).chunks)
        yield Figure(f"downloading {lines:,} questions", time.perf_counter() - started, "s")


def time_review(reviewer: Reviewer, answering: threading.Event) -> Iterator[Figure]:
    """The service stalls and answers by turns, so that the machine's other work weighs on both figures alike."""
    turns = {"asking stalled": answering.clear, "while asking": answering.set}
    times: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
    for when, switch in list(turns.items()) * DECISIONS:
        switch()
        time.sleep(1)
        row = surest_rows().select_related("prediction")[0]
        form = {"rows": f"{row.source_term_id},0,{row.prediction_id}", "choice": row.prediction.suggestion}
        times["the review page", when].append(reviewer.milliseconds("/review/"))
        times["a decision", when].append(reviewer.milliseconds("/review/decide/", confirmed="on", **form))
    for (name, when), taken in sorted(times.items()):
        yield Figure(f"{name}, {when}", median(taken), "ms", at_most=SLOWEST_PAGE)
        yield Figure("  at its slowest", max(taken), "ms")


def surest_rows() -> QuerySet[QueuedRow]:
    return QueuedRow.objects.exclude(prediction__suggestion__in=["", EXCLUDED]).order_by("-confidence")


def time_jobs(when: str) -> Iterator[Figure]:
    job = enqueue(PREDICT, term_ids=list(surest_rows().values_list("source_term", flat=True)[:PREDICTED]))
    done = Job.objects.filter(pk=job.pk, state=Job.State.DONE)
    yield Figure(f"predicting {PREDICTED:,} rows, {when}", wait_for(done.exists), "s")

    versions = ModelVersion.objects.count()
    request_training()
    yield Figure(f"training, {when}", wait_for(lambda: ModelVersion.objects.count() > versions), "s")
