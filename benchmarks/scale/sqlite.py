"""Five reviewers at work on SQLite, while a large file is imported and its first rows are predicted."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from django.core.files.base import ContentFile

from benchmarks.generated_rows import write_distinct_rows, write_history
from benchmarks.review.loading import generated, load, running_product, wait_for
from benchmarks.scale.reviewers import crowd
from benchmarks.speed import Figure
from catalogs.files.options import ReadOptions
from catalogs.importing.uploads import IMPORT_JOB, start_import, store_upload
from mapping_workbench.accounts.models import User
from mapping_workbench.jobs.models import Job
from predictions.schedule import PREDICT

REVIEWERS, PAUSE = 5, 0.5
OPEN_ROWS = 6_000
PREDICTED_ROWS = 6_000


def figures(user: User, rows: int) -> Iterator[Figure]:
    load(user, generated(write_history, OPEN_ROWS).replace(b"Site ", b"Clinic "), is_history=False)
    upload = store_upload(user=user, file=ContentFile(generated(write_distinct_rows, rows), name="large.csv"))
    jobs = Job.objects.filter(subject=upload.job_subject)
    with running_product() as url, ThreadPoolExecutor(1) as pool:
        start_import(user=user, upload=upload, options=ReadOptions(), use_codes=False)
        importing = pool.submit(wait_for, jobs.filter(kind=PREDICT, done__gte=PREDICTED_ROWS).exists)
        yield from crowd(url, REVIEWERS, lambda step: not importing.done(), PAUSE)
        importing.result()
    upload.refresh_from_db()
    yield Figure("  imported meanwhile, on SQLite", upload.new_count, "rows", at_least=rows)
    yield Figure("  in", jobs.get(kind=IMPORT_JOB).seconds or 0, "s")
