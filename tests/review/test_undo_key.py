import pytest
from django.urls import reverse

from catalogs.mappings.withdrawal import withdraw_upload
from catalogs.models import Action


@pytest.fixture
def z(client_for):
    """Press the undo key under this answer's status bar."""
    return lambda step: client_for("terminologist").post(
        step.context["receipt"].undo_url, headers={"HX-Request": "true"}
    )


def test_it_goes_back_through_skips_before_it_reaches_a_mapping(lab, press, z, listed):
    press("terminologist", "decide", rows=lab.seen("creatinine"), pick="2160-0")
    press("terminologist", "note", rows=lab.seen("wbc"), kind="skip")
    step = z(z(press("terminologist", "note", rows=lab.seen("comment"), kind="skip")))
    assert (step.context["term"], lab.mapped()) == (lab["wbc"], {"creatinine": "2160-0"})
    assert listed("terminologist", show="skip") == []
    z(step)
    assert lab.mapped() == {}


def test_it_takes_a_skip_back_from_the_ready_lane_too(lab, press, client_for, listed):
    press("terminologist", "note", rows=lab.seen("wbc"), kind="skip")
    client, lane = client_for("terminologist"), reverse("review:ready")
    assert client.post(client.get(lane).context["receipt"].undo_url, {"back": lane}).url == lane
    assert listed("terminologist", show="skip") == []


def test_it_moves_on_from_an_action_that_has_been_approved(lab, press, z):
    press("terminologist", "decide", rows=lab.seen("wbc"), pick="6690-2")
    step = press("terminologist", "decide", rows=lab.seen("creatinine"), pick="2160-0")
    press("qa", "approve", rows=lab.seen("creatinine"))
    refused = z(step)
    assert (refused.status_code, len(lab.mapped())) == (409, 2)
    assert "Not undone" in refused.text
    z(refused)
    assert lab.mapped() == {"creatinine": "2160-0"}


@pytest.mark.parametrize("query", ["", "audit=1"], ids=["withdrawn", "open, in the audit"])
def test_the_screen_is_drawn_again_if_the_row_cannot_come_back_to_it(lab, press, admin, query):
    press("terminologist", "decide", rows=lab.seen("wbc"), pick="6690-2")
    decision = Action.objects.first()
    if not query:
        withdraw_upload(user=admin, upload=lab.upload)
    assert press("terminologist", "undo", decision.pk, query=query).headers["HX-Refresh"] == "true"
    assert lab["wbc"].mapping is None
