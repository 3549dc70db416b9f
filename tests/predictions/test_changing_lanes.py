"""Workers move rows between the lanes, though no mapping of a like row has changed."""

from django.utils import timezone

from catalogs.models import SourceTerm
from predictions.engine.records import Lane, Prediction, Reason
from predictions.models import SpotCheck
from predictions.predicting.storing import store_predictions
from predictions.ready_lane.withholding import set_left_out
from review.models import QueuedRow
from review.queue.table import rows_in_wrong_lane
from tests.predictions.files import PLAIN_WBC, SODIUM


def make_sodium_ready():
    term = SourceTerm.objects.get(code="007")
    ready = Prediction(SODIUM, 0.995, Lane.READY, Reason.UNANIMOUS, "", (), {})
    store_predictions(term_ids=[term.pk], predictions=[ready], group_keys=[""], version=None, history_at=timezone.now())
    return term


def reason_for(term):
    return QueuedRow.objects.get(source_term=term).reason


def test_a_row_is_predicted_again_when_it_is_left_out_and_when_it_is_let_in(open_rows, terminologist, run_jobs):
    term = make_sodium_ready()
    set_left_out(user=terminologist, term_ids=[term.pk])
    run_jobs()
    assert not QueuedRow.objects.filter(lane=Lane.READY).exists()
    assert reason_for(make_sodium_ready()) == Reason.LEFT_OUT
    set_left_out(user=terminologist, term_ids=[term.pk], is_left_out=False)
    run_jobs()
    assert reason_for(term) != Reason.LEFT_OUT


def test_rows_are_predicted_again_when_the_lane_closes_and_when_it_opens(open_rows, decide, run_jobs):
    term = make_sodium_ready()
    for other in SourceTerm.objects.filter(code__in=["fer", "wbc2"]):
        SpotCheck.objects.create(source_term=other, confidence=0.995, is_right=False)
    decide("wbc1", PLAIN_WBC)
    run_jobs()
    assert not QueuedRow.objects.filter(lane=Lane.READY).exists()
    assert reason_for(make_sodium_ready()) == Reason.REFUTED
    assert not any(rows_in_wrong_lane())
    decide("wbc2", PLAIN_WBC)  # which takes its wrong outcome away
    run_jobs()
    assert reason_for(term) != Reason.REFUTED
