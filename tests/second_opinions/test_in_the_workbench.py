import json
import threading
import zipfile
from datetime import timedelta
from io import BytesIO

import psutil
import pytest
from django.core.exceptions import PermissionDenied
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone

from catalogs.errors import CatalogError
from catalogs.files.options import ReadOptions
from catalogs.importing.uploads import start_import, store_upload
from catalogs.mappings.erasure import erase_upload
from catalogs.mappings.undo import undo_action
from catalogs.models import Site, SourceTerm
from catalogs.sites.settings import limit_to_sites
from mapping_workbench.backups.writing import back_up
from mapping_workbench.jobs.models import Job
from mapping_workbench.jobs.services import enqueue
from predictions.engine.house_rules.rule import Axis, Rule, Scope
from predictions.engine.second_opinion import weighing
from predictions.house_rules import make_rules
from predictions.models import AskedQuestion, LanguageModelKey, RowOpinion
from predictions.schedule import PRUNE
from predictions.second_opinions.settings import describe_site, tokens_used
from predictions.second_opinions.weights import records_by_site
from review.models import Finding
from review.second_opinions import asking
from review.second_opinions.files import questions_download, upload_answers
from tests.predictions.files import AUTOMATED_WBC, PLAIN_WBC, SODIUM
from tests.second_opinions.rows import KEY, other_leukocytes, shown, suggestions
from tests.support.erasure import MARKER, holders_of_marker
from tests.support.product import PATIENCE, running, shared_database_environment, wait_until
from tests.support.stand_in_model import TOKENS, Raw, answer, batch_output, choosing

OVERVIEW, SETTINGS = "/second-opinions/", "/second-opinions/settings/"


def row_page(client, local_code, screen="review:screen"):
    return client.get(reverse(screen), {"row": SourceTerm.objects.get(code=local_code).pk}).text


def test_like_rows_are_asked_about_once_and_the_answer_reranks_them(rows, service, ask, client_for, admin):
    client, runner_up = client_for(admin), shown("wbc1").candidates[1][0]
    preview = json.loads(client.get(OVERVIEW).context["question"])
    assert client.get("/api/v1/second-opinions/").json()["tests"] == 3
    assert not service.sent

    service.reply = lambda question: answer("2" if question["candidates"] else "none", "<b>Manual</b>", question="How?")
    assert ask().message == f"The model answered 3 questions. It took {3 * TOKENS:,} tokens."
    assert (service.sent[0].question, service.names()[0]) == (preview, "Leukocytes")
    assert [(shown(code).suggestion, shown(code).lane) for code in ("wbc1", "wbc2")] == [(runner_up, "triage")] * 2
    for page in (row_page(client, "wbc2"), client.get(reverse("review:grid")).text):
        assert all(words in page for words in ("Language model", "&lt;b&gt;Manual", "How?"))
    listed = client.get("/api/v1/suggestions/").json()["results"]
    assert {each["second_opinion"]["reason"] for each in listed} == {"<b>Manual</b>"}


def test_a_context_column_is_sent_only_if_ticked_and_a_comment_never(release, set_up, run_jobs, admin):
    file = SimpleUploadedFile("rows.csv", b"code,term,Bench,Comment\nzq1,Glucose,Bench 4,Ask Jo")
    options = ReadOptions(site="north", context=["Bench", "Comment"])
    start_import(user=admin, upload=store_upload(user=admin, file=file), options=options, use_codes=False)
    set_up()
    run_jobs()
    describe_site(user=admin, site=Site.objects.get(), text="A clinic in Norway")

    def sent():
        questions = b"".join(questions_download(user=admin).chunks).decode()
        return [word for word in ("Norway", "Bench 4", "Ask Jo", "north", "zq1") if word in questions]

    assert sent() == ["Norway"]
    set_up(context_columns=["Bench"])
    assert sent() == ["Norway", "Bench 4"]
    with pytest.raises(CatalogError, match="cannot be sent"):
        set_up(context_columns=["Comment"])


def test_nothing_is_paid_for_twice_and_turning_it_off_takes_it_out(rows, service, ask, set_up, upload_rows, run_jobs):
    alone, service.reply = suggestions(), other_leukocytes
    ask()
    helped = suggestions()
    upload_rows("code,term,unit,panel,specimen\nwbc3,leukocytes,10*3/uL,Ward,Blood")
    run_jobs()
    ask()
    assert (len(service.sent), shown("wbc3").suggestion) == (3, helped["wbc1"])

    set_up(is_on=False)
    run_jobs()
    assert (shown("wbc1").suggestion, shown("wbc1").opinion) == (alone["wbc1"], None)
    with pytest.raises(CatalogError, match="off"):
        ask()
    set_up()
    RowOpinion.objects.all().delete()
    assert [ask().message, ask().message] == [asking.ALL_KNOWN, asking.NOTHING_WAITING]
    assert (len(service.sent), shown("wbc1").suggestion) == (3, helped["wbc1"])


@pytest.mark.once
def test_after_none_it_is_asked_once_more_and_no_more(rows, service, ask):
    sodium = choosing("Sodium [Moles/volume] in Serum")

    def reply(question):
        is_found = question["test"]["name"] == "Zqxw" and service.names().count("Zqxw") == 2
        return sodium(question) if is_found else answer("none", search="sodium")

    service.reply = reply
    ask()
    ask()
    assert shown("zz").suggestion == SODIUM
    assert max(map(service.names().count, service.names())) == 2


@pytest.mark.once
def test_it_beats_no_conflict_no_house_rule_and_no_decision(rows, service, ask, admin, decide, run_jobs, upload_rows):
    ask()  # before the rule, which may make the leukocytes too sure to ask about
    RowOpinion.objects.filter(source_term__code="wbc1").update(choice=PLAIN_WBC)
    rule = Rule(Axis.METHOD, "Automated count", Scope())
    make_rules(user=admin, site=Site.objects.get(), rules=[rule])
    upload_rows("code,term\nqq,Qxzv")
    run_jobs()
    ask()
    assert service.sent[-1].question["house_rules"] == [str(rule)]
    assert (shown("wbc1").suggestion, shown("wbc1").opinion["is_ruled"]) == (AUTOMATED_WBC, True)

    RowOpinion.objects.filter(source_term__code="glu").update(choice=SODIUM, weight=None)
    RowOpinion.objects.filter(source_term__code="wbc2").update(choice="EXCLUDED", weight=None)
    decide("wbc1", AUTOMATED_WBC)
    enqueue("predictions.weigh_opinions")
    run_jobs()
    assert (shown("glu").suggestion != SODIUM, shown("wbc2").suggestion) == (True, AUTOMATED_WBC)
    assert "check speaks against" in shown("glu").opinion["objection"]
    assert "person has decided" in shown("wbc2").opinion["objection"]


def test_a_model_that_hurts_loses_its_weight(rows, service, ask, decide, run_jobs, admin, client_for, monkeypatch):
    monkeypatch.setattr(weighing, "HARM_MARGIN", 1)
    alone, service.reply = suggestions(), lambda question: answer("not a test")
    ask()
    assert shown("glu").suggestion == "EXCLUDED"
    decisions = [decide(code, alone[code]) for code in ("wbc1", "wbc2")]
    run_jobs()
    assert client_for(admin).get(reverse("predictions:models")).context["opinion_records"][0][1] == (1, 0, 1, 0)
    # The decisions have taught the engine too, so it is asked afresh.
    glucose = {"site": Site.objects.get().name, "term": "Glucose", "panel": "Admission"}
    unasked = client_for(admin).post("/api/v1/suggest/", {"rows": [glucose]}, content_type="application/json")
    assert shown("glu").suggestion == unasked.json()["results"][0]["loinc"] != "EXCLUDED"

    for action in decisions:
        undo_action(user=admin, action=action)
    run_jobs()
    assert (records_by_site("little"), shown("glu").suggestion) == ([], "EXCLUDED")


@pytest.mark.once
def test_a_fault_or_the_budget_leaves_our_suggestions_and_says_why(rows, service, ask, set_up, client_for, admin):
    alone, service.reply = suggestions(), lambda question: Raw(401, KEY)
    assert ask().state == Job.State.FAILED
    page = client_for(admin).get(OVERVIEW).text
    assert f"{admin} asked the service" in page
    assert "did not accept the key" in page
    assert "answered 0" not in page
    assert "Try again" in client_for(admin).get("/").text
    set_up(is_on=False)
    assert "Try again" not in client_for(admin).get("/").text

    set_up(monthly_budget=TOKENS + 300)
    service.reply = lambda question: answer("99")
    job = ask()
    assert "not on the list" in job.message
    assert (job.stage, job.done) == (f"Asking the model: {TOKENS} tokens so far, and no answer to 1 question.", 1)
    assert (suggestions(), tokens_used()) == (alone, TOKENS)
    set_up(monthly_budget=2 * TOKENS + 300)
    assert "budget is spent" in ask().message
    assert service.names()[1:] == ["Leukocytes", "Glucose"]  # what failed waits behind the rest


@pytest.mark.once
def test_stopping_ends_the_job_before_its_next_question(rows, service, ask, admin, monkeypatch):
    monkeypatch.setattr(asking, "count_tokens", lambda tokens: asking.stop_asking(user=admin))
    assert "stopped it" in ask().message
    assert (len(service.sent), shown("wbc1").opinion["reason"]) == (1, "It fits.")


@pytest.mark.once
def test_a_worker_goes_on_while_the_model_thinks_and_its_end_ends_the_asking(
    transactional_db, rows, service, admin, settings, tmp_path
):
    service.reply = lambda question: released.wait(PATIENCE) and None
    released, job = threading.Event(), asking.request_asking(user=admin)
    later = Job.objects.filter(pk=enqueue(PRUNE).pk, state=Job.State.DONE)
    Job.objects.update(heartbeat_at=timezone.now() - timedelta(minutes=5))  # so that the worker's sweep sends them
    environment = shared_database_environment() | {"WORKBENCH_FILES_DIR": str(settings.MEDIA_ROOT)}
    with running("worker", "--queue", job.queue, environment=environment, log=tmp_path / "log") as worker:
        wait_until(lambda: service.sent and later.exists(), "a question, and the later job")
        [asker] = psutil.Process(worker.popen.pid).children()
        assert asker.nice() > asker.parent().nice()
        worker.popen.kill()
        wait_until(lambda: not asker.is_running() or asker.status() == psutil.STATUS_ZOMBIE, "the asking to end")
    released.set()


def test_questions_are_downloaded_and_only_their_answers_are_taken(rows, set_up, client_for, admin, run_jobs):
    set_up(address="", key=None)
    client, runner_up = client_for(admin), shown("wbc1").candidates[1][0]
    questions = b"".join(client.post(reverse("second_opinions:download")).streaming_content).decode()
    output = batch_output(questions, other_leukocytes)

    def upload(text, encoding="utf-8"):
        file = SimpleUploadedFile("a", text.encode(encoding))
        return client.post("/api/v1/second-opinions/answers/", {"file": file}).text

    assert "other questions" in upload(output.replace('"custom_id": "', '"custom_id": "x'))
    assert "Line 3 is not JSON" in upload(output[:-9])
    assert not RowOpinion.objects.exists()
    assert "answered 3 questions" in upload("\ufeff" + output.replace("\n", "\r\n"))
    assert "Already here: 3" in upload(batch_output(questions, lambda question: answer("not a test")), "utf-16")
    run_jobs()
    assert (shown("wbc2").suggestion, tokens_used()) == (runner_up, 3 * TOKENS)


@pytest.mark.once
def test_people_ask_only_about_the_sites_that_they_may_edit(rows, service, admin, terminologist, run_jobs):
    output = batch_output(b"".join(questions_download(user=admin).chunks).decode(), other_leukocytes)
    north = Site.objects.get()
    limit_to_sites(user=admin, person=terminologist, sites=[Site.objects.create(name="elsewhere")])
    for refused in (
        lambda: asking.request_asking(user=terminologist, site=north),
        lambda: asking.request_asking(user=terminologist, of_findings=True),
        lambda: questions_download(user=terminologist, site=north),
        lambda: upload_answers(user=terminologist, file=BytesIO(output.encode())),
    ):
        with pytest.raises(PermissionDenied):
            refused()
    asking.request_asking(user=terminologist)
    with pytest.raises(CatalogError, match="already"):
        asking.request_asking(user=terminologist)
    run_jobs()
    assert not service.sent


def test_someone_limited_to_other_sites_cannot_stop_the_asking(rows, admin, terminologist, client_for):
    north, client = Site.objects.get(), client_for(terminologist)
    limit_to_sites(user=admin, person=terminologist, sites=[Site.objects.create(name="elsewhere")])
    job = asking.request_asking(user=admin, site=north)
    stops = [reverse("second_opinions:stop"), reverse("api:stop_asking")]
    assert [client.post(url).status_code for url in stops] == [403, 403]
    assert "Stop asking" not in client.get(OVERVIEW).text

    limit_to_sites(user=admin, person=terminologist, sites=[north])
    assert "Stop asking" in client.get(OVERVIEW).text
    client.post(stops[0])
    assert not Job.objects.get(pk=job.pk).is_active


def test_the_audit_asks_about_findings_and_changes_no_mapping(
    release, upload_rows, set_up, service, ask, run_jobs, client_for
):
    upload_rows(f"code,term,unit,specimen,loinc\nk,Potassium,mmol/L,Serum,{SODIUM}", use_codes=True)
    set_up()
    run_jobs()
    service.reply = choosing("Potassium [Moles/volume] in Serum", reason="It names potassium.")
    ask(of_findings=True)
    ask(of_findings=True)
    (sent,) = service.sent
    assert any(name.startswith("Sodium") for name in sent.question["candidates"].values())
    assert "It names potassium." in row_page(client_for("qa"), "k", "qa:audit")
    assert client_for("qa").get("/api/v1/findings/").json()["results"][0]["second_opinion"]["loinc"] == "2823-3"
    assert Finding.objects.open().get().mapping.code == SODIUM


def test_erasing_an_upload_erases_what_the_model_said_of_it(rows, ask, admin, decide, upload_rows, run_jobs):
    upload_rows("code,term,unit,panel,specimen\nwbc3,leukocytes,10*3/uL,Ward,Blood")
    run_jobs()
    ask()
    assert shown("wbc3").opinion
    decide("wbc1", AUTOMATED_WBC)
    erase_upload(user=admin, upload=rows)
    assert not (RowOpinion.objects.exists() or AskedQuestion.objects.exists() or records_by_site("little"))
    assert (tokens_used(), shown("wbc3").opinion) == (3 * TOKENS, None)


def test_a_row_that_stays_loses_an_opinion_that_may_quote_the_erased_upload(
    rows, set_up, service, ask, admin, upload_rows, run_jobs, settings
):
    later = upload_rows(f"code,term,unit,panel,specimen,method\nglu,Glucose,,Admission,,{MARKER}")
    run_jobs()
    service.reply = lambda question: answer(reason=f"It is done by {question['test'].get('method')}.")
    ask()
    assert MARKER in shown("glu").opinion["reason"]
    erase_upload(user=admin, upload=later)
    run_jobs()
    assert holders_of_marker(settings.MEDIA_ROOT) == []
    assert shown("wbc1").opinion


@pytest.mark.once
def test_the_key_is_never_shown_or_backed_up_nor_sent_to_a_new_address(transactional_db, client_for, service, tmp_path):
    client = client_for("admin")
    form = {"address": service.address, "name": "little", "monthly_budget": 9_000, "timeout": 9, "test": ""}
    assert "The test needs" in client.post(SETTINGS, form | {"address": ""}, follow=True).text
    service.reply = choosing("Sodium")
    pages = [
        client.post(SETTINGS, form | given, follow=True).text
        for given in ({"key": KEY, "timeout": 0}, {"key": KEY}, {})
    ]
    assert "sodium rightly" in pages[2]
    back_up(tmp_path / "backup.zip")
    with zipfile.ZipFile(tmp_path / "backup.zip") as backup:
        kept = [backup.read(name).decode() for name in backup.namelist()]
    assert service.address in "".join(kept)
    assert KEY not in "".join(pages + kept)

    assert "No key is stored" in client.post(SETTINGS, form | {"address": f"{service.address}2"}, follow=True).text
    assert [sent.headers.get("authorization") for sent in service.sent] == [f"Bearer {KEY}"] * 2 + [None]
    assert not LanguageModelKey.objects.exists()
