import pytest
from django.urls import reverse

from catalogs.models import Action, LoincRelease
from predictions.models import ModelVersion
from review.deciding import acceptance
from review.models import Decision

READY = {"sodium": "2951-2", "potassium": "2823-3", "chloride": "2075-0"}


@pytest.fixture
def look(client_for):
    """Open the lane, and return a function that presses its "Accept all"."""

    def open_lane(who, query=""):
        client = client_for(who)
        context = client.get(f"{reverse('review:ready')}?{query}").context
        shown = {name: context[name] for name in ("prediction_ids", "last_change")} | {"back": reverse("review:ready")}
        return lambda: client.post(f"{reverse('review:accept_filter')}?{query}", shown, follow=True)

    return open_lane


def test_the_lane_lists_ready_rows_with_its_measured_precision(lab, client_for):
    assert "has not been measured" in client_for("viewer").get(reverse("review:ready")).text
    report = {"ready": 400, "ready_right": 397, "precision_low": 0.978, "precision_high": 0.998}
    ModelVersion.objects.create(
        state="live",
        release=LoincRelease.current(),
        history_at="2020-01-01T00:00Z",
        report=report | {"target_precision": 0.99, "note": ""},
    )
    response = client_for("viewer").get(reverse("review:ready"))
    assert lab.names(prediction.source_term for prediction, _ in response.context["rows"]) == list(READY)
    assert all(part in response.text for part in ("99.2%", "97.8% to 99.8%", "taken 400 and had 397 right"))


def test_one_row_is_decided_singly_and_a_page_in_bulk(lab, press, client_for):
    press("terminologist", "accept_row", rows=lab.seen("sodium"))
    client_for("terminologist").post(reverse("review:accept_page"), {"rows": lab.seen("potassium", "chloride")})
    assert lab.mapped() == READY
    assert [lab[name].mapping.trust for name in READY] == ["single", "bulk", "bulk"]
    assert list(Decision.objects.values_list("outcome", flat=True)) == ["accepted"] * 3


@pytest.mark.parametrize("name", ["accept_row", "accept_page", "accept_filter"])
def test_a_viewer_accepts_nothing(lab, press, name):
    assert press("viewer", name, rows=lab.seen("sodium")).status_code == 403


@pytest.mark.parametrize("name", ["accept_row", "accept_page"])
def test_a_triage_row_cannot_be_accepted_as_ready(lab, press, name):
    assert press("terminologist", name, rows=lab.seen("wbc")).status_code == 422
    assert lab.mapped() == {}


def test_a_page_is_accepted_as_shown_and_leaves_a_colleagues_decision(lab, press, client_for):
    shown = lab.seen(*READY)
    lab.predict({"sodium": ("ready", "2947-0")})
    press("qa", "decide", rows=lab.seen("chloride"), pick="no_suitable_code")
    response = client_for("terminologist").post(reverse("review:accept_page"), {"rows": shown}, follow=True)
    assert lab.mapped() == READY | {"chloride": "EXCLUDED"}
    assert "Left 1 row alone" in response.text


def test_a_whole_filter_is_accepted_as_shown_after_a_new_model(lab, look):
    accept_all = look("terminologist", f"site={lab['sodium'].site_id}")
    lab.predict({"sodium": ("ready", "2947-0"), "potassium": ("triage", "6298-4"), "creatinine": ("ready", "2160-0")})
    accept_all()
    assert lab.mapped() == {"sodium": "2951-2", "potassium": "2823-3"}


def test_a_row_reopened_since_the_page_was_drawn_is_not_accepted(lab, look, press):
    press("terminologist", "accept_row", rows=lab.seen("sodium"))
    accept_all = look("terminologist")
    press("terminologist", "undo", Action.objects.get().pk)
    accept_all()
    assert set(lab.mapped()) == {"potassium", "chloride"}


@pytest.mark.parametrize("others_leave", [False, True])
def test_a_row_that_joined_the_list_unseen_is_not_accepted(lab, look, press, others_leave):
    flag = press("terminologist", "note", rows=lab.seen("sodium"), kind="flag").context["receipt"]
    accept_all = look("terminologist")
    press("terminologist", "resolve", flag.undo_url.split("/")[-3])
    if others_leave:
        press("terminologist", "accept_row", rows=lab.seen("potassium"))
    accept_all()
    assert set(lab.mapped()) == {"potassium", "chloride"}


def test_a_row_set_aside_since_the_page_was_drawn_is_left_alone(lab, look, press):
    accept_all = look("terminologist")
    press("qa", "note", rows=lab.seen("sodium"), kind="flag")
    assert "Left 1 row alone" in accept_all().text
    assert set(lab.mapped()) == {"potassium", "chloride"}


@pytest.mark.parametrize("ids", ["", "1,2,3", ".eJyLNowFAAHfAOo:1:forged"])
def test_a_list_that_no_page_showed_is_refused(lab, press, ids):
    assert press("terminologist", "accept_filter", prediction_ids=ids, last_change=0).status_code == 422
    assert lab.mapped() == {}


def test_a_very_long_list_is_accepted_from_the_top(lab, look, monkeypatch):
    monkeypatch.setattr(acceptance, "MAX_BULK", 2)
    look("terminologist")()
    assert set(lab.mapped()) == {"sodium", "potassium"}


def test_two_people_are_not_shown_the_same_ready_rows(lab, look):
    first, second = look("terminologist", "min_volume=200"), look("qa")
    second()
    assert lab.mapped() == {"chloride": "2075-0"}
    first()
    assert lab.mapped() == READY


def test_a_bulk_accept_is_undone_as_one(lab, look, client_for):
    look("terminologist")()
    client_for("terminologist").post(reverse("review:undo", args=[Action.objects.get().pk]))
    assert lab.mapped() == {}
