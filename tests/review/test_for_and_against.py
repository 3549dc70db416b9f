"""The review screen says in sentences what speaks for the highlighted code, and what against it."""

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from catalogs.selectors import current_index
from predictions.engine.records import Row
from review.evidence.candidates import options
from review.evidence.for_and_against import cases


def case_for(code, *row):
    index = current_index()
    (case,) = cases(index, Row(*row), options(index, Row(*row), [code]), [])
    return " ".join(case.points_for), " ".join(case.points_against)


@pytest.fixture
def shown(lab, client_for):
    def cases_of(name):
        response = client_for("viewer").get(reverse("review:row", args=[lab.ids[name]]), headers={"HX-Request": "true"})
        return {case.code: case for case in response.context["cases"]}

    return cases_of


def test_words_and_units_speak_for_a_code_or_against_it(lab):
    points_for, against = case_for("2345-7", "GLUCOSE", "mg/dL")
    assert "name has the row's word “GLUCOSE”" in points_for
    assert ("unit" in points_for, "in use" in points_for, against) == (True, False, "")
    assert "unit" in case_for("14749-6", "GLUCOSE", "mg/dL")[1]
    assert "spelling accounts for the row's word “Potasium”" in case_for("2823-3", "Potasium")[0]
    assert case_for("2823-3", "Sodium")[1].endswith(
        "None of the code's names has the row's word “Sodium”. The row lacks the code's word “Potassium”."
    )


def test_part_of_an_abbreviations_meaning_does_not_speak_for_a_code(lab):
    points_for, against = case_for("2085-9", "LDL cholesterol")
    assert ("“LDL”" in points_for, "“LDL”" in against) == (False, True)


def test_a_past_mapping_speaks_for_its_code_and_against_the_others(lab, press, shown):
    press("terminologist", "decide", rows=lab.seen("glucose_cmp"), pick="2339-0", confirmed=True)
    found = shown("glucose")
    assert "An identical row is mapped to this code." in found["2339-0"].points_for
    assert found["2345-7"].points_against == ["An identical row is mapped to 2339-0."]


def test_a_namesake_of_another_specimen_is_no_argument_against_a_code(lab, press, shown):
    lab.add({"urine": (("north", "UGLU", "Glucose", "mg/dL", "Urine", "UA", 5), "triage", "2350-7")})
    press("terminologist", "decide", rows=lab.seen("urine"), pick="2350-7")
    found = shown("glucose")
    assert found["2345-7"].points_against == []
    assert "The similar row “Glucose” (mg/dL, Urine, north) is mapped to this code." in found["2350-7"].points_for


def test_the_sentences_follow_the_highlight_and_an_open_menu_takes_the_keys(lab, browse):
    page = browse("terminologist", reverse("review:screen"))
    expect(page.locator("#row .case:visible")).to_contain_text("For 2345-7")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#row .case:visible")).to_contain_text("For 2339-0")

    expect(page.locator("body")).to_have_attribute("data-state", "ready")
    menu, link = page.get_by_text("Look up", exact=True), page.get_by_role("link", name="Source terms")
    menu.press("Enter")
    page.keyboard.press("Tab")
    expect(link).to_be_focused()
    page.keyboard.press("a")
    page.keyboard.press("Escape")
    expect(link).to_be_hidden()
    expect(menu).to_be_focused()
    assert lab.mapped() == {}
