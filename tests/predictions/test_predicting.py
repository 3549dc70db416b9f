from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from catalogs.models import SourceTerm
from catalogs.services.releases import load_release
from catalogs.services.undo import undo_action
from mapping_workbench.jobs.models import Job
from predictions.engine import records
from predictions.models import ModelVersion, Prediction
from predictions.services.storing import prune_predictions, store_predictions
from review.models import Decision
from tests.predictions.files import AUTOMATED_WBC, PLAIN_WBC, SODIUM


def current(local_code):
    return Prediction.objects.current().get(source_term__code=local_code)


def store(local_code, suggestion, history_at):
    prediction = records.Prediction(suggestion, 0.5, records.Lane.TRIAGE, records.Reason.UNPROVEN, "", (), {})
    term_ids = [SourceTerm.objects.get(code=local_code).pk]
    store_predictions(term_ids=term_ids, predictions=[prediction], group_keys=[""], version=None, history_at=history_at)


def other_wbc_code():
    return PLAIN_WBC if current("wbc2").suggestion == AUTOMATED_WBC else AUTOMATED_WBC


def test_new_rows_get_suggestions_with_no_history_and_none_becomes_a_mapping(open_rows):
    assert current("007").suggestion == current("007").candidates[0][0] == SODIUM
    assert current("wbc1").group_key == current("wbc2").group_key != current("007").group_key
    assert Prediction.objects.count() == SourceTerm.objects.open().count() == 4
    job = Job.objects.get(subject=open_rows.job_subject)
    assert (job.done, job.total) == (4, 4)


def test_an_upload_made_before_loinc_is_predicted_when_it_arrives(upload_rows, run_jobs, loinc_csv):
    upload_rows()
    assert not run_jobs()
    load_release(path=loinc_csv)
    run_jobs()
    assert current("007").suggestion == SODIUM


def test_a_decision_and_its_undo_reach_like_rows_with_no_retraining(open_rows, decide, run_jobs, terminologist):
    before, unrelated, override = current("wbc2").suggestion, current("fer"), other_wbc_code()
    action = decide("wbc1", override)
    run_jobs()
    assert current("wbc2").suggestion == override
    assert current("fer") == unrelated
    undo_action(user=terminologist, action=action)
    run_jobs()
    assert current("wbc1").suggestion == current("wbc2").suggestion == before
    assert not ModelVersion.objects.exists()


def test_quick_decisions_share_one_job(open_rows, decide, run_jobs):
    override = other_wbc_code()
    decide("007", SODIUM)
    decide("wbc1", override)
    assert len(run_jobs()) == 1
    assert current("wbc2").suggestion == override


def test_what_was_current_at_a_moment_can_be_found_later(open_rows):
    shown, moment = set(Prediction.objects.current()), Prediction.objects.moment()
    store("007", PLAIN_WBC, timezone.now())
    assert current("007").suggestion == PLAIN_WBC
    assert set(Prediction.objects.current_at(moment)) == shown


def test_a_slow_worker_does_not_overwrite_a_prediction_that_knew_more(open_rows):
    store("007", PLAIN_WBC, current("007").history_at - timedelta(seconds=1))
    assert current("007").suggestion == SODIUM


def test_old_predictions_are_pruned_unless_a_decision_rests_on_them(open_rows, decide):
    decided, forgotten = current("007"), current("fer")
    Decision.objects.create(change=decide("007", SODIUM).changes.get(), prediction=decided, outcome="accepted")
    for local_code in ("007", "fer"):
        store(local_code, PLAIN_WBC, timezone.now())
    prune_predictions()
    everything = set(Prediction.objects.all())
    assert {decided, forgotten} < everything
    Prediction.objects.update(superseded_at=F("superseded_at") - timedelta(days=2))
    prune_predictions()
    assert set(Prediction.objects.all()) == everything - {forgotten}
