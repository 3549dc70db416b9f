import pytest
from django.urls import reverse
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from catalogs.models import Action, SiteLimit
from review.models import Decision


@pytest.mark.parametrize(("role", "status"), [("viewer", 403), ("terminologist", 200), ("qa", 200), ("admin", 200)])
def test_only_editors_decide(lab, press, role, status):
    assert press(role, "decide", rows=lab.seen("creatinine"), choice="2160-0").status_code == status
    assert lab.mapped() == ({"creatinine": "2160-0"} if status == 200 else {})


def test_a_person_limited_to_some_sites_cannot_decide_others(lab, press, listed, terminologist):
    SiteLimit.objects.create(user=terminologist).sites.add(lab["wbc"].site)
    assert listed(terminologist) == ["wbc", "chloride"]
    response = press(terminologist, "decide", rows=lab.seen("creatinine"), choice="2160-0")
    assert (response.status_code, lab.mapped()) == (403, {})
    assert "north" in response.text


@pytest.mark.parametrize(
    ("row", "pick", "code", "outcome"),
    [
        ("wbc", "26464-8", "26464-8", "accepted"),
        ("wbc", "6690-2", "6690-2", "picked"),
        ("sodium", "2947-0", "2947-0", "searched"),
        ("wbc", "no_suitable_code", "EXCLUDED", "excluded"),
        ("comment", "not_a_test", "EXCLUDED", "accepted"),
    ],
)
def test_a_decision_records_how_it_relates_to_the_suggestion(lab, press, row, pick, code, outcome):
    press("terminologist", "decide", rows=lab.seen(row), choice="2345-7", pick=pick)
    assert lab.mapped() == {row: code}
    assert (Decision.objects.get().outcome, lab[row].mapping.trust) == (outcome, "single")
    assert lab[row].mapping.exclusion_reason == (pick if code == "EXCLUDED" else "")


def test_a_decision_is_tied_to_the_prediction_that_was_shown(lab, press):
    shown = lab.seen("wbc")
    lab.predict({"wbc": ("triage", "6690-2")})
    press("terminologist", "decide", rows=shown, choice="26464-8")
    decision = Decision.objects.get()
    assert (decision.prediction.suggestion, decision.outcome) == ("26464-8", "accepted")


def test_a_conflicting_code_is_asked_about_once_and_the_answer_recorded(lab, press):
    asked = press("terminologist", "decide", rows=lab.seen("creatinine"), pick="2161-8")
    assert asked["HX-Retarget"] == "#confirm"
    assert "Specimen and system" in asked.text
    assert (lab.mapped(), Action.objects.count()) == ({}, 0)

    press("terminologist", "decide", rows=lab.seen("creatinine"), pick="2161-8", confirmed="true")
    assert lab.mapped() == {"creatinine": "2161-8"}
    assert Decision.objects.get().overruled.startswith("Specimen and system")


def test_a_corrected_specimen_is_what_the_checks_see(lab, press):
    corrections = {"corrected_specimen": "Urine", "corrected_unit": "mg/dL", "equivalence": "inexact"}
    press("terminologist", "decide", rows=lab.seen("creatinine"), pick="2161-8", **corrections)
    assert {name: getattr(lab["creatinine"].mapping, name) for name in corrections} == corrections
    assert Decision.objects.get().overruled == ""


def test_a_stale_decision_is_a_conflict_and_stops_the_whole_group(lab, press):
    shown = lab.seen("glucose", "glucose_cmp", "glucose_renal")
    press("qa", "decide", rows=lab.seen("glucose_cmp"), pick="2339-0")
    response = press("terminologist", "decide", rows=shown, pick="2345-7", confirmed="true")
    assert response.status_code == 409
    assert "qa mapped “GLUCOSE” to 2339-0" in response.text
    assert lab.mapped() == {"glucose_cmp": "2339-0"}


def test_replacing_a_mapping_is_asked_about(lab, press):
    press("qa", "decide", rows=lab.seen("wbc"), pick="6690-2")
    assert "This replaces 6690-2" in press("terminologist", "decide", rows=lab.seen("wbc"), pick="26464-8").text
    assert lab.mapped() == {"wbc": "6690-2"}
    press("terminologist", "decide", rows=lab.seen("wbc"), pick="26464-8", confirmed="true")
    assert lab.mapped() == {"wbc": "26464-8"}


def test_what_is_split_from_a_group_comes_next(lab, press):
    rows, ahead = lab.seen("glucose", "glucose_cmp"), lab.ids["creatinine"]
    group = f"{lab.ids['glucose_cmp']},{lab.ids['glucose_renal']}"
    response = press("terminologist", "decide", rows=rows, choice="2345-7", ahead=ahead, group=group)
    assert lab.mapped() == {"glucose": "2345-7", "glucose_cmp": "2345-7"}
    assert Action.objects.get().size == 2
    assert response.context["term"] == lab["glucose_renal"]


def test_a_row_that_a_colleague_decided_meanwhile_is_passed_over(lab, press):
    press("qa", "decide", rows=lab.seen("comment"), pick="not_a_test")
    ahead = f"{lab.ids['comment']},{lab.ids['glucose']}"
    response = press("qa", "decide", rows=lab.seen("creatinine"), choice="2160-0", ahead=ahead)
    assert response.context["term"] == lab["glucose"]


@pytest.mark.parametrize(
    "values", [{}, {"pick": "0000-0"}, {"pick": "EXCLUDED"}, {"pick": "2160-0", "equivalence": "close"}]
)
def test_a_target_that_is_no_target_is_refused(lab, press, values):
    assert press("terminologist", "decide", rows=lab.seen("creatinine"), **values).status_code == 422
    assert lab.mapped() == {}


@pytest.mark.parametrize("values", [{"ahead": "x"}, {"query": "sort=sideways"}])
def test_an_error_about_the_rest_of_the_request_saves_nothing(lab, press, values):
    response = press("terminologist", "decide", rows=lab.seen("creatinine"), pick="2160-0", **values)
    assert (response.status_code, lab.mapped()) == (422, {})


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(rows=st.lists(st.text() | st.from_regex(r"\d{6,22},\d{1,22}(,\d{1,22})?", fullmatch=True), max_size=2))
def test_rows_that_were_never_shown_are_refused(lab, press, rows):
    for name in ("decide", "accept_row", "note"):
        assert press("terminologist", name, rows=rows, pick="2160-0", kind="flag").status_code == 422
    assert lab.mapped() == {}


def test_undo_shows_the_row_again_and_leaves_a_colleagues_change_alone(lab, press):
    press("terminologist", "decide", rows=lab.seen("glucose", "glucose_cmp"), choice="2345-7")
    action = Action.objects.get()
    press("qa", "decide", rows=lab.seen("glucose_cmp"), pick="2339-0", confirmed="true")
    response = press("terminologist", "undo", action.pk)
    assert lab.mapped() == {"glucose_cmp": "2339-0"}
    assert response.context["term"] == lab["glucose"]
    assert "Left 1 row alone" in response.text


@pytest.mark.parametrize(("role", "undone"), [("viewer", False), ("terminologist", False), ("qa", True)])
def test_who_may_undo_another_persons_action_from_the_activity_page(lab, press, client_for, role, undone):
    press("admin", "decide", rows=lab.seen("wbc"), pick="6690-2")
    Action.objects.update(created_at="2020-01-01T00:00Z")
    url = reverse("review:undo", args=[Action.objects.get().pk])
    assert (url in client_for(role).get(reverse("review:activity")).text) == undone
    client_for(role).post(url)
    assert lab.mapped() == ({} if undone else {"wbc": "6690-2"})
