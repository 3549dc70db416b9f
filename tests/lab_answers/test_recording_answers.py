"""Only a person's tick changes a mapping, and only if the row is as the lab saw it."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from playwright.sync_api import expect

from catalogs.mappings.undo import undo_action
from catalogs.models import Action, Trust
from predictions.ready_lane.withholding import set_left_out
from review.deciding.ticked_rows import ConflictingTicksError
from review.lab_answers.recording import Taken, discard_reply, record_answers
from review.models import LabReply, Note
from review.views.common import receipt_for
from tests.lab_answers.conftest import SheetAtTheLab
from tests.support.accessibility import problems


def open_notes(lab):
    notes = Note.objects.unresolved()
    return {lab.names([note.source_term])[0]: (note.kind, note.text) for note in notes}


def test_ticks_map_in_one_action_and_the_rest_becomes_notes(lab, press, send, upload, record, terminologist):
    press("terminologist", "note", rows=lab.seen("glucose"), kind="question", text="Molar?")
    back = send().answer("glucose", "Agree", text="Mass.").answer("comment", "Agree").answer("potassium", "Agree")
    back.answer("sodium", "Disagree", text="Whole blood.").answer("glucose_cmp", text="Retired.")
    lab.predict({"glucose": ("triage", "2339-0")})  # the lab agreed with the code on the sheet, not with this
    reply = upload(back)
    assert (lab.mapped(), Note.objects.count()) == ({}, 1)

    written, answers, flagged = record(reply, "glucose", "comment")
    assert (lab.mapped(), answers, flagged) == ({"glucose": "2345-7", "comment": "EXCLUDED"}, 5, 1)
    assert lab["glucose"].mapping.trust == Trust.BULK
    assert lab["glucose"].notes.get().answer == "The lab agrees with 2345-7. Mass."
    assert open_notes(lab) == {
        "sodium": ("flag", "The lab disagrees with 2951-2. Whole blood."),
        "glucose_cmp": ("comment", "The lab answers: Retired."),
    }
    assert receipt_for(terminologist).undoes == "Accepted the lab's codes (2 rows)"
    undo_action(user=terminologist, action=written.action)
    assert lab.mapped() == {}
    record(reply, "glucose")
    assert lab.mapped() == {"glucose": "2345-7"}


def test_an_answer_is_recorded_once_however_often_it_is_sent(lab, send, upload, record):
    back = send().answer("glucose", "Agree").answer("sodium", "Disagree")
    back.lines["copied"] = back.lines["sodium"]
    first, second = upload(back), upload(back)
    assert [record(reply, "glucose").answers for reply in (first, first, second)] == [2, 0, 0]
    assert record(upload(back.answer("potassium", "Agree"))).answers == 1
    assert (Note.objects.count(), Action.objects.filter(kind=Action.Kind.BULK).count()) == (3, 1)


def test_a_file_that_came_twice_does_not_wait_to_be_recorded(lab, press, send, upload, record, client_for):
    def waiting():
        page = client_for("viewer").get(reverse("review:lab")).context["page"]
        return [reply.waiting_count for reply in page][::-1]

    back = send().answer("glucose", "Agree").answer("sodium", text="Yes")
    first, _ = upload(back), upload(back)
    assert waiting() == [2, 2]
    record(first)
    file = SimpleUploadedFile("answers.csv", back.answer("potassium", "Agree").as_csv().read())
    page = client_for("terminologist").post(reverse("review:lab_upload"), {"file": file}, follow=True)
    assert "2 answers came before" in page.text
    press("terminologist", "note", rows=lab.seen("sodium"), kind="question", text="In serum?")
    upload(send().answer("sodium", text="Yes"))  # the same word, to a new question
    assert waiting() == [0, 0, 1, 1]


def test_a_row_that_moved_on_cannot_be_ticked(lab, press, send, upload, preview, record, terminologist):
    press("terminologist", "decide", rows=lab.seen("potassium"), pick="2823-3")
    back = send(rows="all")
    for name in back.lines:
        back.answer(name, "Agree")
    undo_action(user=terminologist, action=Action.objects.first())
    press("qa", "decide", rows=lab.seen("creatinine"), pick="2161-8", confirmed="true")
    press("qa", "note", rows=lab.seen("glucose"), kind="flag")
    press("qa", "note", rows=lab.seen("glucose_cmp"), kind="question", text="Fasting?")
    set_left_out(user=terminologist, term_ids=[lab.ids["sodium"]])
    reply = upload(back.answer("comment", "Disagree", "1751-7"))
    upload(send().answer("glucose_renal", "Disagree").answer("comment", "Agree"))
    assert {name: effect.obstacle for name, effect in preview(reply).items()} == {
        "potassium": "It was reopened after the sheet was made.",
        "creatinine": "qa mapped it to 2161-8 after the sheet was made.",
        "glucose": "It is flagged.",
        "glucose_cmp": "It waits for the answer to a later question.",
        "sodium": "It was unticked in the ready lane, so decide it in Review.",
        "glucose_renal": "Another file answers differently. The lab disagrees with 2345-7.",
        "comment": "Another file answers differently. The lab agrees with “excluded”.",
    }
    assert len(record(reply, *back.lines).written.skipped) == 7
    assert lab.mapped() == {"creatinine": "2161-8"}
    assert open_notes(lab)["creatinine"] == ("comment", "The lab agrees with 2160-0.")


def test_a_better_code_replaces_a_mapping_only_as_it_was_seen(lab, press, send, upload, record, terminologist):
    press("qa", "decide", rows=lab.seen("creatinine"), pick="2160-0")
    reply = upload(send(rows="mapped").answer("creatinine", "Disagree", "A"))
    seen = Taken(reply.answers.get().pk, lab["creatinine"].version, confirmed=True)
    press("qa", "decide", rows=lab.seen("creatinine"), pick="2160-0", corrected_unit="g/L", confirmed="true")
    assert record_answers(user=terminologist, reply=reply, answer_ids=[], taken=[seen]).written.skipped
    assert open_notes(lab) == {"creatinine": ("flag", "The lab disagrees with 2160-0 and proposes 2161-8.")}
    with pytest.raises(ConflictingTicksError):
        record(reply, "creatinine")
    record(reply, "creatinine", confirmed=True)
    assert (lab["creatinine"].mapping.code, lab["creatinine"].mapping.corrected_unit) == ("2161-8", "g/L")
    assert "Specimen" in lab["creatinine"].changes.latest("pk").decision.overruled
    assert open_notes(lab) == {}


def test_a_later_round_corrects_a_recorded_answer_and_the_old_file_cannot_undo_that(lab, send, upload, preview, record):
    first = send().answer("glucose", "Agree")
    record(upload(first))
    second = upload(send().answer("glucose", "Disagree", "A"))
    assert "answers differently" in preview(upload(first))["glucose"].obstacle
    record(second, "glucose", confirmed=True)
    assert lab.mapped() == {"glucose": "2339-0"}


def test_discarding_a_wrong_file_frees_the_right_one(send, upload, preview, terminologist):
    wrong, right = (upload(send().answer("glucose", verdict)) for verdict in ("Disagree", "Agree"))
    discard_reply(user=terminologist, reply=wrong)
    assert list(LabReply.objects.all()) == [right]
    assert preview(right)["glucose"].is_plain_agreement


def test_the_round_trip_by_the_api(lab, api, api_for):
    content = api.get("sign-off-sheet/", site=lab["glucose"].site_id).getvalue()
    file = SheetAtTheLab(lab, content).answer("creatinine", "", "A").as_csv()
    assert api_for("viewer").client.post("/api/v1/lab-replies/", {"file": file}).status_code == 403
    file.seek(0)
    path = f"lab-replies/{api.client.post('/api/v1/lab-replies/', {'file': file}).json()['id']}"
    (answer,) = api.results(f"{path}/answers/")
    assert (answer["maps_to"], answer["better_code_name"]) == ("2161-8", "Creatinine [Mass/volume] in Urine")
    tick = {"answer": answer["id"], "version": answer["source_term"]["version"]}
    assert api.post(f"{path}/record/", take=[tick]).json()["code"] == "needs_confirmation"
    assert api.post(f"{path}/record/", take=[tick | {"confirmed": True}]).json()["recorded"] == 1
    assert (lab.mapped(), api.results("lab-replies/")[0]["waiting_count"]) == ({"creatinine": "2161-8"}, 0)


def test_in_the_browser_nothing_starts_ticked_and_only_plain_agreement_ticks_together(lab, send, client_for, browse):
    back = send().answer("glucose", "Agree").answer("sodium", "Agree").answer("potassium", "Agree", text="Plasma")
    back.answer("comment", "Disagree")  # Undo is for the mappings, and not for this flag
    file = SimpleUploadedFile("answers.csv", back.answer("creatinine", "Disagree", "A").as_csv().read())
    page = browse("terminologist", client_for("terminologist").post(reverse("review:lab_upload"), {"file": file}).url)
    expect(page.locator(":checked")).to_have_count(0)
    page.get_by_role("button", name="Tick or untick these").click()
    page.get_by_label("Map Creatinine to 2161-8").check()
    assert problems(page) == []
    with page.expect_popup():
        page.get_by_role("link", name="Creatinine").click()
    with page.expect_event("dialog") as warning:
        page.evaluate("setTimeout(() => location.reload())")
    warning.value.dismiss()
    page.get_by_role("button", name="map the 3 ticked").click()
    expect(page.get_by_role("status")).to_contain_text("Recorded 5 answers. Mapped 3 rows. Flagged 1 row")
    assert lab.mapped() == {"glucose": "2345-7", "creatinine": "2161-8", "sodium": "2951-2"}
    page.on("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("status")).to_contain_text("Undone")
    assert lab.mapped() == {}
