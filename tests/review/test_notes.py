import csv
import io

import pytest
from django.urls import reverse

from review.models import Note


@pytest.mark.parametrize("kind", ["flag", "question"])
def test_a_flag_or_question_sets_a_group_aside_until_resolved(lab, press, listed, client_for, kind):
    press("terminologist", "note", rows=lab.seen("glucose", "glucose_cmp", "glucose_renal"), kind=kind, text="Fasting?")
    assert listed("terminologist", q="glucose") == []
    assert listed("terminologist", show=kind) == ["glucose"]
    assert lab.mapped() == {}
    assert "Fasting?" in client_for("viewer").get(reverse("review:inbox")).text

    client_for("qa").post(reverse("review:resolve", args=[Note.objects.get().pk]), {"answer": "It is random."})
    assert listed("terminologist", q="glucose") == ["glucose"]
    assert "Fasting?" not in client_for("viewer").get(reverse("review:inbox")).text
    assert "It is random." in client_for("viewer").get(reverse("review:row", args=[lab.ids["glucose_cmp"]])).text


def test_a_comment_leaves_the_row_in_the_queue(lab, press, listed):
    response = press("terminologist", "note", rows=lab.seen("wbc"), kind="comment", text="<i>automated</i>")
    assert "&lt;i&gt;automated" in response.text
    assert "wbc" in listed("terminologist")


def test_a_skip_hides_the_row_from_its_author_only(lab, press, listed):
    press("terminologist", "note", rows=lab.seen("wbc"), kind="skip", query="q=wbc")
    assert listed("terminologist", q="wbc") == []
    assert listed("qa", q="wbc") == ["wbc"]
    assert listed("viewer", show="skip") == []
    assert press("qa", "take_back_note", Note.objects.get().pk).status_code == 404


@pytest.mark.parametrize(
    ("role", "text", "status"), [("viewer", "Why?", 403), ("qa", " ", 422), ("qa", "x" * 2001, 422)]
)
def test_a_refused_question_is_not_saved(lab, press, role, text, status):
    assert press(role, "note", rows=lab.seen("wbc"), kind="question", text=text).status_code == status
    assert not Note.objects.exists()


def test_a_second_answer_does_not_overwrite_the_first(lab, press, client_for):
    press("terminologist", "note", rows=lab.seen("wbc"), kind="flag")
    url = reverse("review:resolve", args=[Note.objects.get().pk])
    client_for("qa").post(url, {"answer": "First"})
    assert (
        "Your answer was not saved: “Second”" in client_for("admin").post(url, {"answer": "Second"}, follow=True).text
    )
    assert Note.objects.get().answer == "First"


def test_a_sites_open_questions_export_as_a_list(lab, press, client_for):
    for name, text in [("sodium", "=SUM(A1) µ?"), ("creatinine", "Since decided"), ("wbc", "Another site's")]:
        press("terminologist", "note", rows=lab.seen(name), kind="question", text=text)
    press("terminologist", "decide", rows=lab.seen("creatinine"), pick="2160-0")
    response = client_for("viewer").get(reverse("review:export_questions", args=[lab["sodium"].site_id]))
    rows = list(csv.DictReader(io.StringIO(response.getvalue().decode("utf-8-sig"))))
    assert [(row["code"], row["term"], row["question"]) for row in rows] == [("007", "NA", "'=SUM(A1) µ?")]
    assert "questions-north.csv" in response["Content-Disposition"]
