import pytest
from django.core.files.storage import default_storage
from django.urls import reverse

from catalogs.importing.uploads import import_file
from catalogs.mappings.deciding import approve_mappings
from catalogs.mappings.suspicion import Doubt, set_suspicions
from catalogs.mappings.withdrawal import withdraw_upload
from catalogs.models import Action, Site, SiteLimit, Trust
from mapping_workbench.jobs.models import Job
from mapping_workbench.jobs.runner import run_job
from predictions.predicting.engine_inputs import read_history
from review.audit import auditing
from review.audit.judge_cache import judge_cache
from review.audit.schedule import request_audit
from review.models import Cause, Finding, Ruling

WRONG = ["glucose", "creatinine_liver"]


def listed(client, catalog, **filters):
    context = client.get(reverse("qa:audit"), filters).context
    first = [context["term"].pk] if "term" in context else []
    return catalog.names(first + [entry.term.pk for entry in context.get("entries") or []])


def test_an_import_is_audited_and_the_busier_error_comes_first(catalog, client_for):
    assert catalog.raised() == listed(client_for("qa"), catalog) == WRONG
    page = client_for("qa").get(reverse("qa:audit"))
    assert [option.term.code for option in page.context["options"]][:2] == ["14749-6", "2345-7"]
    assert page.context["highlighted"] == "2345-7"
    assert "A check conflicts" in page.text
    assert "<strong>2</strong> mappings may be wrong" in client_for("viewer").get("/").text


def test_filters(catalog, client_for):
    client = client_for("viewer")
    assert listed(client, catalog, q="creat") == ["creatinine_liver"]
    assert listed(client, catalog, min_volume=100) == ["glucose"]
    assert listed(client, catalog, cause="release") == []
    assert listed(client, catalog, sort="term") == WRONG[::-1]
    assert "A filter is not valid" in client.get(reverse("qa:audit"), {"sort": "lane"}).text


def test_two_reviewers_are_not_handed_the_same_finding(catalog, client_for):
    assert (listed(client_for("qa"), catalog), listed(client_for("admin"), catalog)) == (WRONG, [])


def test_suspects_are_trusted_less_in_training(catalog):
    assert [example.label for example in read_history() if example.trust == "suspect"] == ["2161-8", "14749-6"]


def test_a_mapping_that_the_audit_clears_is_trusted_again(catalog, audit_again):
    set_suspicions({catalog["sodium"].mapping_id: Doubt(is_grave=False, reason="An earlier audit's.")})
    audit_again()
    assert [catalog[name].mapping.shown_trust for name in ("sodium", "glucose")] == ["imported", "suspect"]


@pytest.mark.parametrize(
    ("pick", "code"), [("2345-7", "2345-7"), ("keep", "14749-6"), ("14749-6", "14749-6"), ("not_a_test", "EXCLUDED")]
)
def test_a_ruling_closes_the_finding_and_undo_opens_it(catalog, press, pick, code):
    step = press("qa", "decide", rows=catalog.seen("glucose"), pick=pick, confirmed=pick == "14749-6")
    assert (catalog.codes()["glucose"], catalog["glucose"].mapping.trust) == (code, Trust.SINGLE)
    assert catalog.names([step.context["term"].pk]) == catalog.raised() == ["creatinine_liver"]

    step = press("qa", "undo", Action.objects.first().pk)
    assert (catalog.codes()["glucose"], catalog["glucose"].mapping.shown_trust) == ("14749-6", "suspect")
    assert (catalog.raised(), step.context["highlighted"]) == (WRONG, "2345-7")


def test_a_kept_mapping_stays_quiet_unless_that_is_undone(catalog, press, audit_again, run_audit):
    press("qa", "decide", rows=catalog.seen("glucose"), pick="keep")
    audit_again()
    assert catalog.raised() == ["creatinine_liver"]
    assert "Unit and property" in Ruling.objects.get().overruled
    press("qa", "undo", Action.objects.first().pk)
    run_audit()
    assert catalog.raised() == WRONG


def test_keeping_leaves_an_approval_standing(catalog, press, qa, audit_again):
    approve_mappings(user=qa, versions={catalog["glucose"].pk: catalog["glucose"].version})
    audit_again()
    assert "glucose" in catalog.raised()
    press("terminologist", "decide", rows=catalog.seen("glucose"), pick="keep")
    assert (catalog["glucose"].mapping.approved_by, catalog.raised()) == (qa, ["creatinine_liver"])


def test_a_conflicting_replacement_and_an_undoubted_row_are_asked_about(catalog, press):
    before = catalog.codes()
    assert "despite a conflict" in press("qa", "decide", rows=catalog.seen("glucose"), pick="2350-7").text
    assert "despite a conflict" in press("qa", "decide", rows=catalog.seen("glucose"), pick=before["glucose"]).text
    assert "This replaces 2951-2" in press("qa", "decide", rows=catalog.seen("sodium"), pick="not_a_test").text
    assert (catalog.codes(), catalog.raised()) == (before, WRONG)


def test_a_files_new_details_raise_a_finding_until_it_is_withdrawn(catalog, admin, run_audit):
    details = b"site,code,term,unit,specimen,panel,method\nsouth,WBC,WBC,10*3/uL,Blood,CBC,Manual\n"
    later = import_file(user=admin, name="details.csv", content=details)
    run_audit()
    assert "wbc" in catalog.raised()
    withdraw_upload(user=admin, upload=later)
    run_audit()
    assert catalog.raised() == WRONG


@pytest.mark.parametrize("pick", ["keep", "2339-0"])
def test_a_stale_ruling_is_refused(catalog, press, pick):
    stale = catalog.seen("glucose")
    press("admin", "decide", rows=stale, pick="2345-7")
    assert press("qa", "decide", rows=stale, pick=pick).status_code == 409
    assert catalog["glucose"].mapping.decided_by.username == "admin"


def test_who_may_not_rule(catalog, press, qa):
    SiteLimit.objects.create(user=qa).sites.add(Site.objects.get(name="south"))
    for who in ("viewer", qa):
        assert press(who, "decide", rows=catalog.seen("glucose"), pick="keep").status_code == 403
    assert catalog.raised() == WRONG


def test_an_inconsistency_is_shown_as_a_group_until_it_is_settled(catalog, client_for, press):
    client = client_for("qa")
    [(leader, sides)] = client.get(reverse("qa:inconsistencies")).context["groups"]
    assert [(side.code, side.size, side.open_findings) for side in sides] == [("2160-0", 2, 0), ("2161-8", 1, 1)]
    mates = client.get(reverse("qa:audit"), {"row": leader.pk}).context["mates"]
    assert [mate.doubt for mate in mates] == ["mapped to 2160-0"] * 2
    press("qa", "decide", rows=catalog.seen("creatinine_liver"), pick="2160-0")
    assert client.get(reverse("qa:inconsistencies")).context["groups"] == []


def test_a_question_sets_a_finding_aside_and_reaches_the_lab(catalog, press, client_for):
    press("qa", "note", rows=catalog.seen("glucose"), kind="question", text="Which unit is sent?")
    client = client_for("qa")
    assert (listed(client, catalog), listed(client, catalog, show="question")) == (["creatinine_liver"], ["glucose"])
    export = client.get(reverse("review:export_questions", args=[catalog["glucose"].site_id]))
    assert b"Which unit is sent?" in export.getvalue()


def test_withdrawing_an_upload_takes_its_findings(catalog, admin):
    assert Finding.objects.get(pk=catalog.ids["lithium"]).cause == Cause.NONE
    withdraw_upload(user=admin, upload=catalog.upload)
    assert catalog.raised() == []


def test_an_audit_shared_among_workers_finds_the_same(catalog, monkeypatch):
    judged = Finding.objects.order_by("pk").values_list("pk", "is_raised", "cause", "suggestion", "explanation")
    whole = list(judged)
    Finding.objects.all().delete()
    Job.objects.all().delete()  # and with them the training
    monkeypatch.setattr(auditing, "PART_MAPPINGS", len(whole) // 7)
    run_job((job := request_audit()).pk)
    while part := job.parts.filter(state=Job.State.QUEUED).first():
        judge_cache.clear()  # as if each part went to another worker
        run_job(part.pk)
    job.refresh_from_db()
    assert (job.state, job.done) == (Job.State.DONE, len(whole))
    assert list(judged.all()) == whole
    assert default_storage.listdir(auditing.FOLDER) == ([], [])
