"""One one-core worker against two, which share only PostgreSQL, Redis and the storage."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from benchmarks.generated_rows import write_distinct_rows, write_history
from benchmarks.review.loading import generated, is_idle, load, wait_for
from benchmarks.speed import ROOT, Figure
from catalogs.services.uploads import import_file
from mapping_workbench.accounts.models import User
from mapping_workbench.jobs.models import Job
from mapping_workbench.jobs.services import enqueue
from predictions.services.schedule import PREDICT
from review.qa.schedule import request_audit

TRAINED_ON = 2_000
WARM_UP_ROWS = 6_000  # several parts, so that each worker takes one


def figures(user: User, rows: int) -> Iterator[Figure]:
    if len(cores := sorted(os.sched_getaffinity(0))) < 2:
        raise RuntimeError("Comparing one worker with two needs two cores.")
    load(user, generated(write_history, TRAINED_ON), is_history=True)
    import_file(user=user, name="mapped.csv", content=generated(write_history, rows), use_codes=True)
    import_file(user=user, name="open.csv", content=generated(write_distinct_rows, rows))
    warm_up = import_file(user=user, name="few.csv", content=generated(write_distinct_rows, WARM_UP_ROWS))
    Job.objects.all().delete()  # what the imports set off is timed below
    seconds = {}
    for count in (1, 2):
        with ExitStack() as stack:
            for core in cores[:count]:
                stack.enter_context(_worker(core))
            enqueue(PREDICT, upload_id=warm_up.pk)
            wait_for(is_idle)
            seconds["predicting", count] = _time(enqueue(PREDICT))
            seconds["auditing", count] = _time(request_audit())
        Job.objects.all().delete()  # the training that the audit asks for
    for work in ("predicting", "auditing"):
        yield Figure(f"{work} {rows:,} rows, one worker", seconds[work, 1], "s")
        yield Figure("  two workers", seconds[work, 2], "s")
        yield Figure("  as fast", seconds[work, 1] / seconds[work, 2], "times", at_least=1.7)


def _time(job: Job) -> float:
    return wait_for(Job.objects.filter(pk=job.pk, state=Job.State.DONE).exists)


@contextmanager
def _worker(core: int) -> Iterator[None]:
    command = ["taskset", "--cpu-list", str(core), sys.executable, str(ROOT / "manage.py"), "worker"]
    with subprocess.Popen(command) as worker:
        try:
            yield
        finally:
            worker.kill()
