"""Bulk acceptance fills only rows that are still open and on offer, whichever way it is asked for."""

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from catalogs.models import Action, Site
from predictions.models import LeftOutRow
from tests.api.conftest import _fresh_rate_limits, api, api_for, rows  # noqa: F401
from tests.support.screen import key

READY = ("sodium", "potassium", "chloride")


@pytest.fixture(params=["ticked", "all", "api"])
def look(request, lab, client_for, api, rows):  # noqa: F811
    """Read the ready rows, and return a function that accepts them in bulk."""
    client = client_for("terminologist")

    def read(*names):
        if request.param == "api":
            seen = rows(*names)
            return lambda: api.post("acceptances/", rows=seen)
        if request.param == "ticked":
            seen = lab.seen(*names)
            return lambda: client.post(f"{reverse('review:accept_page')}?show=all", {"rows": seen})
        context = client.get(reverse("review:ready"), {"show": "all"}).context
        shown = {name: context[name] for name in ("prediction_ids", "last_change")}
        return lambda: client.post(f"{reverse('review:accept_filter')}?show=all", shown)

    return read


def test_an_approved_mapping_is_not_replaced_even_with_its_current_version(lab, look, press):
    press("admin", "decide", rows=lab.seen("sodium"), pick="2947-0", confirmed="true")
    press("qa", "approve", rows=lab.seen("sodium"))
    look(*READY)()
    assert (lab["sodium"].mapping.code, lab["sodium"].mapping.trust) == ("2947-0", "approved")
    assert set(lab.mapped()) == set(READY)


@pytest.mark.parametrize("kind", ["flag", "question"])
def test_a_row_that_a_colleague_has_since_questioned_is_left_alone(lab, look, press, kind):
    accept = look(*READY)
    press("qa", "note", rows=lab.seen("sodium"), kind=kind, text="Urine?")
    accept()
    assert press("terminologist", "accept_row", rows=lab.seen("sodium")).status_code == 422
    assert set(lab.mapped()) == {"potassium", "chloride"}


def test_a_suggestion_that_a_person_has_since_overridden_on_a_twin_is_left_alone(lab, look, press):
    lab.predict({"glucose_cmp": ("ready", "2345-7")})
    accept = look("glucose_cmp", *READY)
    press("qa", "decide", rows=lab.seen("glucose"), pick="2339-0", confirmed="true")
    accept()
    assert press("terminologist", "accept_row", rows=lab.seen("glucose_cmp")).status_code == 422
    assert set(lab.mapped()) == {"glucose", *READY}


def test_an_unticked_row_stays_out_for_everyone_and_after_an_undo(lab, look, press):
    accept = look(*READY)
    press("qa", "leave_out", unticked=f"{lab.ids['sodium']},{lab.ids['chloride']}")
    press("qa", "leave_out", ticked_again=lab.ids["chloride"])
    accept()
    assert set(lab.mapped()) == {"potassium", "chloride"}
    press("terminologist", "undo", Action.objects.get().pk)
    look(*READY)()
    assert set(lab.mapped()) == {"potassium", "chloride"}


def test_the_api_names_the_rows_that_it_skipped(lab, api, rows, press, qa):  # noqa: F811
    press("qa", "assign", to=qa.pk, query="q=chloride")
    assert api.post("acceptances/", rows=rows(*READY)).json()["skipped"] == [lab.ids["chloride"]]


def test_an_unticked_row_goes_to_single_review_and_starts_unticked_in_its_group(lab, press, listed, client_for):
    press("terminologist", "leave_out", unticked=lab.ids["glucose_cmp"])
    lab.predict({"glucose_cmp": ("ready", "2345-7")})
    assert listed("terminologist", lane="triage", reason="left_out") == ["glucose_cmp"]
    mates = client_for("terminologist").get(reverse("review:row", args=[lab.ids["glucose"]])).context["mates"]
    assert [bool(mate.doubt) for mate in mates] == [True, False]


def test_accepting_twice_and_going_back_maps_no_unticked_row(lab, browse):
    page = browse("terminologist", "/review/ready/")
    page.on("dialog", lambda dialog: dialog.accept())
    page.route("**/leave-out/", lambda route: route.abort())  # so the acceptance itself must carry the ticks
    key(page, "x", "j", "x")
    expect(page.locator("#accept-filter")).to_have_text("Accept all 1")
    key(page, "Shift+A")
    expect(page.locator("main")).to_contain_text("No rows are ready")
    key(page, "Shift+A", "z")
    expect(page.locator("#scan tbody tr")).to_have_count(1)
    assert lab.mapped() == {}

    page.unroute("**/leave-out/")
    with page.expect_response("**/leave-out/"):
        key(page, "x")
    page.goto("/")
    page.go_back()
    expect(page.locator("main")).to_contain_text("No rows are ready")
    assert LeftOutRow.objects.count() == 3


def test_an_unticked_mapping_stays_out_of_the_next_approval(lab, press, browse):
    Site.objects.update(needs_approval=True)
    press("terminologist", "accept_page", rows=lab.seen(*READY))
    page = browse("qa", reverse("review:approvals"))
    key(page, "x", "Shift+A")
    expect(page.locator("main")).to_contain_text("Approved 2 mappings")
    key(page, "Shift+A")
    expect(page.locator("main")).to_contain_text("Choose at least one row")
    assert lab["sodium"].mapping.approved_by is None
