"""A real catalogue, mapped from no history through the product's own views."""

import csv
from itertools import count
from pathlib import Path

from django.test.utils import setup_test_environment

from benchmarks.review.effort import Effort
from benchmarks.review.grid_reviewer import GridReviewer
from benchmarks.review.loading import upload_rows
from benchmarks.review.row_by_row import decide_row_by_row
from benchmarks.speed import DEFAULT_RELEASE
from catalogs.mappings.targets import code_faults
from catalogs.models import EXCLUDED, Site, SourceTerm
from mapping_workbench.accounts.models import User
from mapping_workbench.jobs.models import Job
from mapping_workbench.jobs.runner import run_queued_jobs
from predictions.engine.ranking import ranker
from predictions.models import HouseRule, Prediction
from review.audit.schedule import AUDIT
from review.deciding.ticked_rows import MAX_TICKED
from tests.support.pages import Client

COLUMNS = ["site", "code", "term", "unit", "panel", "specimen", "count"]


def replay(user: User, site: str, fitted_without: Path, in_grid: bool) -> Effort:
    ranker.SHIPPED = fitted_without
    effort = Effort(labels=_upload(user, site))
    suggested = Prediction.objects.current().values_list("source_term", "suggestion")
    effort.right_at_upload = sum(effort.labels[pk] == code for pk, code in suggested)

    setup_test_environment()  # for each page's context, which stands in for the reviewer's eyes
    client = Client()
    client.force_login(user)
    if in_grid:
        GridReviewer(client, Site.objects.get(), effort, _finish_jobs).map_everything()
    else:
        decisions = count(1)
        decide_row_by_row(
            client, effort.labels, effort, lambda: None if next(decisions) % MAX_TICKED else _finish_jobs()
        )

    mapped = dict(SourceTerm.objects.mapped().values_list("pk", "mapping__code"))
    effort.wrong_mappings = sum(mapped.get(pk) != label for pk, label in effort.labels.items())
    effort.rules = [str(rule) for rule in HouseRule.objects.in_force()]
    return effort


def _upload(user: User, site: str) -> dict[int, str]:
    """The labels, by source term. A row whose label the workbench would refuse, as deprecated, is left out."""
    with (DEFAULT_RELEASE.parents[1] / "sites" / f"{site}.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    refused = code_faults({row["loinc"] for row in rows} - {EXCLUDED})
    rows = [row for row in rows if row["loinc"] not in refused]
    terms = upload_rows(user, rows, COLUMNS).rows.order_by("line").values_list("source_term", flat=True)
    return {pk: row["loinc"] for pk, row in zip(terms, rows, strict=True) if pk}


def _finish_jobs() -> None:
    """All but the audit, whose findings this reviewer never reads."""
    Job.objects.filter(kind=AUDIT, state=Job.State.QUEUED).delete()
    run_queued_jobs()
    if failed := Job.objects.filter(state=Job.State.FAILED).first():
        raise RuntimeError(f"{failed.kind}: {failed.message}")
