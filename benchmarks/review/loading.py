"""Putting rows into the scratch installation."""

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
