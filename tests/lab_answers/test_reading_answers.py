"""A sheet comes back as a laboratory really leaves it."""

import io
import random

import pytest
import xlsxwriter
from django.core.files.base import ContentFile

from catalogs.errors import CatalogError
from catalogs.mappings.erasure import erase_upload
from catalogs.mappings.site_changes import merge_sites, rename_site
from catalogs.mappings.withdrawal import withdraw_upload
from catalogs.models import Site
from catalogs.sites.settings import limit_to_sites
from review.lab_answers import matching, sheet
from review.lab_answers.preview import visible_replies
from review.lab_answers.questions import questions_download
from review.models import LabAnswer, LabReply, Note

ODD_ROWS = {
    "odd": (("north", "1E5", "=β2  Mikro", "μg/L", "Sérum", "-x", 5), "triage", "2160-0 2161-8"),
    "odd_twin": (("north", "0012", "=β2  Mikro", "μg/L", "Sérum", "-x", 4), "triage", "2160-0 2161-8"),
}


@pytest.fixture
def said(preview):
    def by_row(reply):
        return {name: (e.answer.verdict, e.answer.wanted_code, e.answer.text) for name, e in preview(reply).items()}

    return by_row


def as_workbook(rows):
    """With its first lines filtered out, and a sheet of the lab's own."""
    with xlsxwriter.Workbook(content := io.BytesIO(), {"strings_to_formulas": False}) as book:
        book.add_worksheet("Notes").write(0, 0, "Checked on Friday")
        table = book.add_worksheet()
        for number, row in enumerate(rows):
            table.write_row(number, 0, row)
            table.set_row(number, options={"hidden": 4 < number < 9})
    return ContentFile(content.getvalue(), "answers.xlsx")


def test_the_sheet_gives_each_row_its_code_alternatives_and_question(lab, press, send):
    press("terminologist", "note", rows=lab.seen("creatinine"), kind="question", text="Serum or urine?")
    press("terminologist", "decide", rows=lab.seen("sodium"), pick="2951-2", equivalence="broader")
    lines = send(rows="all").lines
    assert lines["creatinine"]["Proposed code"] == "2160-0 Creatinine [Mass/volume] in Serum or Plasma"
    assert lines["creatinine"]["Alternatives"] == "A: 2161-8 Creatinine [Mass/volume] in Urine"
    assert lines["creatinine"]["Question"] == "Serum or urine?"
    assert lines["comment"]["Proposed code"] == "No code: not a test"
    assert (lines["sodium"]["Local code"], lines["sodium"]["Proposed code"][-9:]) == ("007", "(broader)")
    assert "wbc" not in lines
    assert list(send(rows="questions").lines) == ["creatinine"]
    assert list(send(rows="mapped").lines) == ["sodium"]
    assert list(send(panel="bmp", min_volume=750).lines) == ["glucose", "creatinine"]
    assert list(send(specimen="serum", min_volume=700).lines) == ["glucose", "creatinine"]


@pytest.mark.once
def test_any_order_of_lines_and_columns_and_any_way_of_saving_reads_the_same(lab, send, upload, said):
    lab.add(ODD_ROWS)
    back = send().answer("glucose", "Agree").answer("odd", "disagree", "a", "Urine, really").answer("sodium", text="?")
    expected = {
        "glucose": ("agree", "2345-7", ""),
        "odd": ("disagree", "2161-8", "Urine, really"),
        "sodium": ("", "", "?"),
    }
    chance = random.Random(1)
    for save in (
        back.as_csv,
        lambda: back.as_csv("cp1252", ";"),
        lambda: back.as_csv("utf-16", "\t"),
        lambda: as_workbook(back.rows()),
    ):
        reply = upload(save())
        assert said(reply) == expected
        assert (reply.unused_lines, reply.unanswered_count) == ({}, 6)
        back.lines = dict(chance.sample(list(back.lines.items()), len(back.lines)))
        chance.shuffle(back.header)
        back.lines["sodium"]["Local code"] = 7
        back.lines["glucose"]["Alternatives"] = back.lines["glucose"]["Alternatives"].replace(" ", "\xa0")


@pytest.mark.once
def test_a_line_has_the_number_that_a_spreadsheet_shows_though_cells_hold_line_breaks(send, upload):
    back = send()
    for name in back.lines:
        back.answer(name, text="One line\nand another")
    numbers = list(range(len(back.top) + 2, len(back.rows()) + 1))
    for file in (back.as_csv(), as_workbook(back.rows())):
        assert [answer.line for answer in upload(file).answers.order_by("line")] == numbers


@pytest.mark.once
def test_what_a_line_says(send, upload, said):
    cases = {
        ("yes", ""): ("agree", "2345-7", ""),
        ("Agree", "2345-7"): ("agree", "2345-7", ""),
        ("Agree", "N/A", "none"): ("agree", "2345-7", ""),
        ("Agree", "-"): ("agree", "2345-7", ""),
        ("", "N/A"): ("", "", "Better code: “N/A”."),
        ("No", "Loinc: 2339-0"): ("disagree", "2339-0", ""),
        ("", "B"): ("disagree", "14749-6", ""),
        ("No", "7/1/2350"): ("disagree", "2350-7", ""),
        ("No", "A: 2339-0 Glucose [Mass/volume] in Blood"): ("disagree", "2339-0", ""),
        ("No", "2339-0 Or 2350-7"): ("disagree", "", "Better code: “2339-0 Or 2350-7”."),
        ("No", "2339-1"): ("disagree", "", "Better code: “2339-1”."),
        ("No", "2345-7"): ("disagree", "", "Better code: “2345-7”."),
        ("Agree", "A"): ("", "", "Agree or disagree: “Agree”. Better code: “A”."),
        ("x", ""): ("", "", "Agree or disagree: “x”."),
    }
    back = send()
    assert {cells: said(upload(back.answer("glucose", *cells)))["glucose"] for cells in cases} == cases


@pytest.mark.once
def test_a_line_that_does_not_belong_to_its_reference_is_named_and_not_used(send, upload, said):
    back = send()
    lines = back.lines
    for name in lines:
        back.answer(name, "Agree")
    lines["glucose"]["Reference"], lines["glucose_cmp"]["Reference"] = (
        lines[name]["Reference"] for name in ("glucose_cmp", "glucose")
    )
    lines["creatinine"]["Proposed code"] = "2161-8"
    lines["sodium"]["Reference"] = ""
    lines["potassium"]["Reference"] = lines["potassium"]["Reference"].replace("2823-3", "2951-2")
    reply = upload(back)
    assert list(said(reply)) == ["comment", "glucose_renal"]
    assert {reason: len(numbers) for reason, numbers in reply.unused_lines.items()} == {
        matching.SHUFFLED: 2,
        matching.CODES_EDITED: 1,
        matching.NO_REFERENCE: 1,
        matching.FOREIGN: 1,
    }


@pytest.mark.once
def test_a_file_with_nothing_to_use_is_refused_with_its_cause(lab, send, upload, admin, qa, monkeypatch):
    def refusal(file, **more):
        with pytest.raises(CatalogError) as refused:
            upload(file, **more)
        return str(refused.value)

    back = send()
    assert "No line of this file has an answer" in refusal(back)
    limit_to_sites(user=admin, person=qa, sites=[lab["wbc"].site])
    assert "a site that you may not edit" in refusal(back.answer("glucose", "Agree"), user=qa)
    assert "neither a sign-off sheet" in refusal(ContentFile(b"term,unit\nSodium,mmol/L\n", "tests.csv"))
    assert "single patients" in refusal(ContentFile(b"mrn,term,result\n1234567,Sodium,140.1\n", "results.csv"))
    back.header.append("Answer")
    assert "two columns “Answer”" in refusal(back)
    back.header[-2:] = []
    assert "no column “Reference”" in refusal(back)
    monkeypatch.setattr(sheet, "MAX_LINES", 3)
    assert "over 3 lines" in refusal(back)
    with pytest.raises(CatalogError, match="at most 3 rows"):
        send()
    assert not LabReply.objects.exists()


def test_the_questions_file_comes_back_with_its_answers(lab, press, upload, said, record):
    lab.add(ODD_ROWS)
    for names in (["sodium"], ["odd", "odd_twin"]):
        press("terminologist", "note", rows=lab.seen(*names), kind="question", text="Which µ, or “which”?")
    sent = b"".join(questions_download(lab["sodium"].site).chunks).decode("utf-8-sig")
    header, *lines = (
        line.rpartition(",")[0] for line in sent.splitlines()
    )  # without `kind`, as version 0.1.0 wrote it
    answered = [lines[2].replace("0012", "12.0") + "Urine", lines[1], lines[0].replace("007", "7") + "Serum"]
    text = "\r\n".join([header, *answered, lines[0].replace("north", "south") + "Sweat"])
    reply = upload(ContentFile(text.encode("cp1252", "replace"), "questions.csv"))
    assert said(reply) == {"odd_twin": ("", "", "Urine"), "sodium": ("", "", "Serum")}
    assert reply.unused_lines == {matching.NOT_ASKED: [5]}
    record(reply)
    assert {name: lab[name].notes.get().answer for name in ("sodium", "odd", "odd_twin")} == {
        "sodium": "The lab answers: Serum",
        "odd": "",
        "odd_twin": "The lab answers: Urine",
    }
    assert lab.names(Note.objects.unresolved().get().rows.all()) == ["odd"]
    assert record(upload(ContentFile(text.encode(), "again.csv"))).answers == 0


def test_a_sheet_outlives_the_renaming_and_merging_of_its_site(lab, send, upload, said, admin):
    lab.add({"twin": (("south", "K", "Potassium", "mmol/L", "Serum", "BMP", 1), "triage", "2823-3")})
    back = send().answer("potassium", "Agree").answer("glucose", "Agree")
    earlier = upload(back)
    rename_site(user=admin, site=lab["glucose"].site, name="North General")
    merge_sites(user=admin, site=lab["glucose"].site, into=Site.objects.get(name="south"))
    assert list(said(upload(back))) == list(said(earlier)) == ["glucose", "twin"]


def test_answers_go_with_their_rows(lab, send, upload, admin):
    upload(back := send().answer("glucose", "Agree", text="Private"))
    withdraw_upload(user=admin, upload=lab.upload)
    assert not visible_replies().exists()
    with pytest.raises(CatalogError, match="withdrawn"):
        upload(back)
    erase_upload(user=admin, upload=lab.upload)
    assert not LabReply.objects.exists()
    assert not LabAnswer.objects.exists()
