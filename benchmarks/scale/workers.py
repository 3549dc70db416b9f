"""One one-core worker against two, which share only PostgreSQL, Redis and the storage."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.generated_rows import write_distinct_rows, write_history
from benchmarks.review.loading import generated, is_idle, load, wait_for
from benchmarks.speed import ROOT, Figure
from catalogs.importing.uploads import import_file
from mapping_workbench.accounts.models import User
from mapping_workbench.jobs.models import Job
from mapping_workbench.jobs.services import enqueue
from predictions.schedule import PREDICT
from review.audit.schedule import request_audit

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
    times = {}
    for count in (1, 2):
        with ExitStack() as stack:
            workers = [stack.enter_context(_worker(core)) for core in cores[:count]]
            enqueue(PREDICT, upload_id=warm_up.pk)
            wait_for(is_idle)
            times["predicting", count] = _time(enqueue(PREDICT), workers)
            times["auditing", count] = _time(request_audit(), workers)
        Job.objects.all().delete()  # the training that the audit asks for
    for work in ("predicting", "auditing"):
        (one, cpu_of_one), (two, cpu_of_two) = times[work, 1], times[work, 2]
        yield Figure(f"{work} {rows:,} rows, one worker", one, "s")
        yield Figure("  two workers", two, "s")
        yield Figure("  as fast", one / two, "times", at_least=1.7)
        yield Figure("  their CPU time, of one's", 100 * cpu_of_two / cpu_of_one, "%")
        yield Figure("  their time on a core", 50 * cpu_of_two / two, "%")


def _time(job: Job, workers: list[int]) -> tuple[float, float]:
    """The job's seconds, and the workers' seconds of CPU."""
    before = sum(map(_cpu_seconds, workers))
    seconds = wait_for(Job.objects.filter(pk=job.pk, state=Job.State.DONE).exists)
    return seconds, sum(map(_cpu_seconds, workers)) - before


def _cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


@contextmanager
def _worker(core: int) -> Iterator[int]:
    command = ["taskset", "--cpu-list", str(core), sys.executable, str(ROOT / "manage.py"), "worker"]
    with subprocess.Popen(command) as worker:
        try:
            yield worker.pid
        finally:
            worker.kill()
