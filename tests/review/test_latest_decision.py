"""A person's latest decision on a test leads on its other rows, before and after any worker has learned of it."""

import pytest
from django.urls import reverse


@pytest.fixture
def twin(lab, client_for):
    return lambda: client_for("terminologist").get(reverse("review:row", args=[lab.ids["glucose_renal"]])).context


def decide(lab, press, name, pick, **more):
    return press("terminologist", "decide", rows=lab.seen(name), pick=pick, confirmed="true", **more)


@pytest.mark.parametrize("pick", ["2339-0", "2350-7", "no_suitable_code"])
def test_the_twin_that_comes_next_has_the_override_under_enter(lab, press, pick):
    step = decide(lab, press, "glucose", pick, group=lab.ids["glucose_cmp"])
    assert (step.context["term"], step.context["highlighted"]) == (lab["glucose_cmp"], pick)


def test_the_twin_keeps_what_was_said_of_the_code(lab, press):
    step = decide(lab, press, "glucose", "2339-0", equivalence="broader", group=lab.ids["glucose_cmp"])
    assert '<option value="broader" selected>' in step.text


def test_the_bar_names_the_latest_decision_and_not_a_later_bulk_acceptance(lab, press, twin):
    older = {name: (("north", "GLU", "glucose", "mg/dL", "Serum", name, 1), "ready", "2345-7") for name in "ABC"}
    lab.add(older)
    decide(lab, press, "A", "2345-7")
    decide(lab, press, "glucose", "2339-0")
    lab.predict({"B": ("ready", "2345-7")})
    press("terminologist", "accept_page", rows=lab.seen("B"))
    assert lab.mapped()["B"] == "2345-7"
    assert twin()["highlighted"] == twin()["identical"][0].code == "2339-0"


def test_a_decision_on_its_own_local_code_outranks_a_later_one_on_another(lab, press, twin):
    lab.add({"strip": (("north", "STRIP", "Glucose", "mg/dL", "Serum", "Ward", 1), "triage", "2345-7")})
    decide(lab, press, "glucose", "2339-0")
    decide(lab, press, "strip", "2350-7")
    assert twin()["highlighted"] == "2339-0"
