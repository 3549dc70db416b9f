"""Putting rows into the scratch installation, and running it."""

import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.speed import ROOT
from catalogs.models import Upload
from catalogs.services.uploads import import_file
from mapping_workbench.accounts.models import User
from mapping_workbench.jobs.models import Job
from mapping_workbench.jobs.runner import run_queued_jobs


def load(user: User, content: bytes, *, is_history: bool) -> Upload:
    """Import a file, and do the training or predicting that follows."""
    upload = import_file(user=user, name="rows.csv", content=content, use_codes=is_history)
    if failed := [job for job in run_queued_jobs() if job.state == Job.State.FAILED]:
        raise RuntimeError(f"{failed[0].kind}: {failed[0].message}")
    return upload


@contextmanager
def running_product() -> Iterator[str]:
    command = [sys.executable, "-u", str(ROOT / "manage.py"), "run", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as product:
        try:
            url = next(found[0] for line in product.stdout or () if (found := re.search(r"http://[\d.:]+", line)))
            time.sleep(5)  # the workers are still starting
            yield url
        finally:
            product.send_signal(signal.SIGINT)
            product.communicate()
