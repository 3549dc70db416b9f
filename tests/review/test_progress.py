"""The manager's report."""

import csv
import io
import random
from datetime import timedelta
from itertools import accumulate

import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from catalogs.mappings.deciding import approve_mappings
from catalogs.mappings.erasure import erase_upload
from catalogs.mappings.undo import undo_action
from catalogs.mappings.withdrawal import withdraw_upload
from catalogs.models import Action, Site, SourceTerm
from catalogs.sites.tallies import update_tallies
from mapping_workbench.jobs.signals import tidying
from review.models import CountedSite
from review.progress import recounting
from review.progress.counting import Coverage, SiteStanding, Work
from review.progress.report import ProgressReport


@pytest.fixture
def worked(lab, press, qa):
    Site.objects.filter(name="north").update(needs_approval=True)
    press("terminologist", "decide", rows=lab.seen("glucose"), pick="2345-7")
    press("terminologist", "decide", rows=lab.seen("comment"), pick="not_a_test")
    press("terminologist", "accept_page", rows=lab.seen("sodium", "chloride"))
    press("terminologist", "note", rows=lab.seen("creatinine"), kind="question", text="Serum?")
    approve_mappings(user=qa, versions={lab.ids["glucose"]: 1})
    press("qa", "decide", rows=lab.seen("wbc"), pick="26464-8")
    undo_action(user=qa, action=Action.objects.first())
    return lab


def test_the_figures_by_site_panel_and_person(worked):
    worked.add({"order": (("north", "B", "BMP", "", "", "Orders", 99_000), "triage", "2345-7")}, kind="order")
    report = ProgressReport()
    assert [line[1:] for line in report.sites] == [
        (Coverage(8, 3, 3800, 1900), SiteStanding(excluded=1, awaiting_approval=2, with_the_lab=1, rows_to_target=4)),
        (Coverage(2, 1, 700, 100), SiteStanding(rows_to_target=1)),
    ]
    assert [(line.site.name, line.panel, line.coverage.open_results) for line in report.leading_panels()[:3]] == [
        ("north", "BMP", 1000),
        ("south", "CBC", 600),
        ("north", "CMP", 500),
    ]
    assert [(person.username, work) for person, work in report.people()] == [
        ("terminologist", Work(reviewed=1, in_bulk=2, since_approved=1, recent=4, results=2000)),
        ("qa", Work(approvals=1)),
    ]


def test_the_rows_that_reach_95_percent_are_the_fewest_that_do(worked):
    chance, site = random.Random(1), worked["glucose"].site
    terms = list(site.source_terms.all())
    for _ in range(25):
        for term in terms:
            term.count = chance.choice([0, 1, 1, 5, 19, 19, 380, 10**12])
        SourceTerm.objects.bulk_update(terms, ["count"])
        done = sum(term.count for term in terms if term.mapping_id)
        totals = list(
            accumulate(sorted((term.count for term in terms if not term.mapping_id), reverse=True), initial=done)
        )
        fewest = next(rows for rows, total in enumerate(totals) if 100 * total >= 95 * totals[-1])
        assert ProgressReport(site).standing.rows_to_target == fewest


def test_the_page_the_download_and_the_api_agree(worked, client_for):
    client, south = client_for("viewer"), {"site": worked["wbc"].site_id}
    assert "5 more rows reach 95% of results at every site" in client.get(reverse("review:progress")).text
    assert "1 more row reaches 95% of results," in client.get(reverse("review:progress"), south).text
    assert client.get(reverse("api:progress"), south).json()["standing"]["rows_to_target"] == 1
    for by, column, cells in (
        ("site", "percent_of_results", ["14.2"]),
        ("panel", "panel", ["CBC", "BMP"]),
        ("person", "in_bulk", ["1"]),
    ):
        for name in ("review:progress_download", "api:progress_export"):
            text = client.get(reverse(name), south | {"by": by}).getvalue().decode("utf-8-sig")
            assert [line[column] for line in csv.DictReader(io.StringIO(text))] == cells


def test_the_download_gives_no_rows_to_95_percent_for_a_site_without_counts(worked, client_for):
    worked["wbc"].site.source_terms.update(count=0)
    text = client_for("viewer").get(reverse("review:progress_download")).getvalue().decode("utf-8-sig")
    assert [line["rows_to_95_percent"] for line in csv.DictReader(io.StringIO(text))] == ["4", ""]


def test_a_large_catalog_is_counted_by_a_worker_and_its_page_reads_no_row(
    worked, press, client_for, run_jobs, monkeypatch, admin
):
    def after_a_workers_round():
        tidying.send(None)
        run_jobs()
        return ProgressReport()

    live = ProgressReport()
    monkeypatch.setattr(recounting, "MOST_COUNTED_LIVE", 1)
    monkeypatch.setattr("review.progress.counting.PANELS_IN_SUMMARY", 1)
    assert len(ProgressReport().uncounted) == 2
    assert client_for("viewer").get(reverse("api:progress_export")).status_code == 422
    stored = after_a_workers_round()
    assert (stored.sites, stored.people(), list(stored.every_panel())) == (
        live.sites,
        live.people(),
        list(live.every_panel()),
    )
    assert stored.leading_panels() == live.leading_panels()
    update_tallies()
    with CaptureQueriesContext(connection) as queries:
        assert "5 more rows" in client_for("viewer").get(reverse("review:progress")).text
    assert not [query for query in queries if "sourceterm" in query["sql"]]

    press("qa", "decide", rows=worked.seen("wbc"), pick="26464-8")
    assert not recounting.due_sites()
    CountedSite.objects.update(counted_at=F("counted_at") - recounting.REST - timedelta(seconds=1))
    assert after_a_workers_round().standing.rows_to_target == 4
    extra = worked.add({"extra": (("south", "X", "Urea", "", "", "Private", 1), "triage", "2345-7")})
    assert (ProgressReport().coverage.rows, after_a_workers_round().coverage.rows) == (9, 10)
    withdraw_upload(user=admin, upload=extra)
    assert [site.name for site in ProgressReport().uncounted] == ["south"]
    erase_upload(user=admin, upload=extra)
    assert "Private" not in str(list(CountedSite.objects.values()))
