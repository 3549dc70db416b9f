"""Everything on one machine: the database, the web server and a worker for each queue."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

import filelock
import psutil
from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import connection

from mapping_workbench.common.processes import kill_with_descendants
from mapping_workbench.jobs.attached import start_worker
from mapping_workbench.jobs.models import WorkerQueue
from mapping_workbench.jobs.services import sweep
from mapping_workbench.jobs.worker import tidy_embedded_broker
from mapping_workbench.running.upgrade import upgrade
from mapping_workbench.storage import check_storage

logger = logging.getLogger(__name__)

RESTART_SECONDS = 2


@contextmanager
def sole_launcher() -> Iterator[None]:
    lock = filelock.FileLock(settings.DATA_DIR / "launcher.lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise CommandError(f"The workbench is already running on the data in {settings.DATA_DIR}.") from None
    try:
        yield
    finally:
        lock.release()


def prepare(say: Callable[[str], object]) -> None:
    upgrade(say)
    check_storage()
    tidy_embedded_broker()  # before the workers, which would race to create it
    if settings.DEMO:
        call_command("load_demo")
    # On SQLite the only workers are this launcher's, so a job marked as running was cut short by the last stop.
    if connection.vendor == "sqlite":
        sweep(silence=timedelta(0))


@contextmanager
def workers() -> Iterator[None]:
    """Keep a worker running for each queue."""
    processes = {queue: start_worker("--queue", queue) for queue in WorkerQueue.values}
    stopping = threading.Event()

    def restart_the_dead() -> None:
        while not stopping.wait(RESTART_SECONDS):
            for queue, process in processes.items():
                if process.poll() is not None:
                    logger.warning("The %s worker stopped with status %s. Starting another.", queue, process.returncode)
                    _stop_worker(process)
                    processes[queue] = start_worker("--queue", queue)

    watcher = threading.Thread(target=restart_the_dead)
    watcher.start()
    try:
        yield
    finally:
        stopping.set()
        watcher.join()
        for process in processes.values():
            _stop_worker(process)


def _stop_worker(process: psutil.Popen) -> None:
    # At once, with any processes of its own: a job is safe to run again, and training may have minutes to go.
    if sys.platform == "win32":
        kill_with_descendants(process)
    else:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # its group also holds those that a dead worker left
    process.communicate()
