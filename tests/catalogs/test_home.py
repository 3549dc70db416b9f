from datetime import timedelta

import pytest
from django.utils import timezone

from catalogs.mappings.targets import Target
from catalogs.mappings.undo import undo_action
from catalogs.models import Action, Site, SourceTerm
from predictions.engine.records import Candidate, Lane, Prediction, Reason
from predictions.models import Policy
from predictions.predicting.storing import store_predictions
from review.deciding import acceptance, decisions
from tests.catalogs.support import GLUCOSE, SODIUM, decide, upload

WARNING = "wrong more often than its target allows"


@pytest.fixture
def home(client_for):
    return lambda who="terminologist": client_for(who).get("/")


@pytest.fixture
def suggested(loinc, admin):
    """100 ready rows, R0 to R99, and two triage rows, T0 and T1."""
    names = [*(f"R{number}" for number in range(100)), "T0", "T1"]
    upload(admin, "term\n" + "\n".join(names))
    ready = Prediction(GLUCOSE, 0.995, Lane.READY, Reason.UNANIMOUS, "", (Candidate(GLUCOSE, 0.995),), {})
    triage = ready._replace(confidence=0.6, lane=Lane.TRIAGE, reason=Reason.LOW_CONFIDENCE)
    store_predictions(
        term_ids=list(SourceTerm.objects.order_by("pk").values_list("pk", flat=True)),
        predictions=[ready] * 100 + [triage] * 2,
        group_keys=names,
        version=None,
        history_at=timezone.now(),
    )


def seen(*names):
    rows = SourceTerm.objects.filter(term__in=names).values_list("pk", "version", "predictions")
    return [decisions.Seen(*row) for row in rows]


def choose(user, name, code):
    return decisions.decide(user=user, rows=seen(name), target=Target(code), confirmed=True).action


def test_a_newcomer_is_led_from_loinc_to_the_first_upload(home, admin, request):
    assert "Load LOINC</button>" in home(admin).text
    assert "Ask an admin" in home().text
    request.getfixturevalue("loinc")
    page = home().text
    assert "is loaded" in page
    assert "Upload a file" in page
    assert "Upload a file" not in home("viewer").text


def test_what_to_do_next(suggested, home, terminologist, qa):
    choose(terminologist, "T0", GLUCOSE)
    Site.objects.update(needs_approval=True)
    assert home().context["lanes"] == {"ready": 100, "triage": 1}
    assert "<strong>1</strong> mapping awaits your approval" in home(qa).text
    assert "your approval" not in home().text


def test_rows_without_suggestions_are_accounted_for(tests, home):
    assert "<strong>4</strong> open rows are waiting for suggestions" in home().text


def test_progress_by_rows_and_by_volume(tests, home, terminologist):
    decide(terminologist, "Glucose", GLUCOSE)
    page = home()
    assert [progress[1:] for progress in page.context["sites"]] == [(3, 1, 50, 30), (1, 0, 50, 0)]
    assert "33.3%" in page.text
    assert "60%" in page.text


def test_decisions_per_day_leave_out_what_was_undone(tests, home, terminologist):
    yesterday = decide(terminologist, "Glucose NA", GLUCOSE, bulk=True)
    Action.objects.filter(pk=yesterday.pk).update(created_at=timezone.now() - timedelta(days=1))
    decide(terminologist, "Creat", GLUCOSE)
    undo_action(user=terminologist, action=decide(terminologist, "Comment", GLUCOSE))
    chart = home().context["chart"]
    assert [column.day[1:] for column in chart.columns[-3:]] == [(0, 0), (0, 2), (1, 0)]
    assert chart.total == 3


def test_acceptance_by_lane_and_by_confidence(suggested, home, terminologist):
    acceptance.accept_ready(user=terminologist, rows=seen("R0", "R1", "R2"))
    choose(terminologist, "T0", GLUCOSE)
    choose(terminologist, "T1", SODIUM)
    rates = home().context["acceptance"]
    assert rates.by_lane == [("Ready", 3, 3), ("Needs review", 1, 2)]
    assert [rate for rate in rates.by_confidence if rate.decided] == [("99% and over", 3, 3), ("50 to 69%", 1, 2)]


def test_the_warning_comes_when_overrides_pass_the_target(suggested, home, terminologist):
    acceptance.accept_ready(user=terminologist, rows=seen(*(f"R{number}" for number in range(99))))
    choose(terminologist, "R99", SODIUM)
    assert WARNING not in home().text
    second = choose(terminologist, "R0", SODIUM)
    assert WARNING in home().text
    Policy.objects.update_or_create(pk=1, defaults={"target_precision": 0.95})
    assert WARNING not in home().text
    Policy.objects.update(target_precision=0.99)
    undo_action(user=terminologist, action=second)
    assert WARNING not in home().text
