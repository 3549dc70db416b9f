from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from catalogs.loinc_releases.loading import load_release
from catalogs.mappings.deciding import Choice, set_mappings
from catalogs.mappings.suspicion import Doubt, set_suspicions
from catalogs.mappings.targets import Target
from catalogs.mappings.undo import undo_action
from catalogs.models import SourceTerm
from catalogs.selectors import current_index
from mapping_workbench.jobs.models import Job
from mapping_workbench.jobs.services import enqueue
from predictions.engine import records
from predictions.engine.suggester import Suggester
from predictions.models import ModelVersion, Prediction
from predictions.predicting.engine_inputs import live_model, read_history
from predictions.predicting.storing import prune_predictions, store_predictions
from predictions.predicting.unstored_rows import suggest_rows
from predictions.schedule import PREDICT
from review.models import Decision
from tests.predictions.files import AUTOMATED_WBC, NEW_ROWS, PLAIN_WBC, SODIUM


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


def test_rows_beyond_one_part_are_predicted_once_each_and_learn_too(
    release, upload_rows, decide, run_jobs, monkeypatch
):
    monkeypatch.setattr("predictions.predicting.open_rows.PART_ROWS", 1)
    upload = upload_rows(NEW_ROWS + "wbc3,leukocytes,10*3/uL,Ward,Blood\n")
    run_jobs()
    job = Job.objects.get(subject=upload.job_subject)
    assert (job.done, job.message, Prediction.objects.count()) == (5, "Suggested codes for 5 open rows.", 5)
    decide("wbc1", override := other_wbc_code())
    run_jobs()
    assert current("wbc2").suggestion == current("wbc3").suggestion == override


def test_a_history_that_is_kept_up_to_date_suggests_as_one_read_afresh(history, terminologist):
    rows = [example.row._replace(panel="New") for example in read_history()[:60]]
    before = suggest_rows(rows)
    first, second, third = SourceTerm.objects.mapped().order_by("mapping_id")[:3]
    set_mappings(user=terminologist, choices=[Choice(first.pk, first.version, Target(PLAIN_WBC))])
    mistake = set_mappings(user=terminologist, choices=[Choice(second.pk, second.version, Target(PLAIN_WBC))]).action
    suggest_rows(rows)
    undo_action(user=terminologist, action=mistake)
    suggest_rows(rows)
    set_suspicions({third.mapping_id: Doubt(is_grave=False, reason="The models disagree.")})
    assert before != suggest_rows(rows) == Suggester(current_index(), read_history(), live_model()[1]).suggest(rows)


def test_storing_for_rows_that_were_all_decided_meanwhile_changes_nothing(open_rows):
    before = set(Prediction.objects.current())
    store_predictions(term_ids=[], predictions=[], group_keys=[], version=None, history_at=timezone.now())
    assert set(Prediction.objects.current()) == before


def test_a_slow_worker_does_not_overwrite_a_prediction_that_knew_more(open_rows):
    store("007", PLAIN_WBC, current("007").history_at - timedelta(seconds=1))
    assert current("007").suggestion == SODIUM


def test_old_predictions_are_pruned_unless_a_decision_rests_on_them(open_rows, decide, run_jobs):
    decided, forgotten = current("007"), current("fer")
    Decision.objects.create(change=decide("007", SODIUM).changes.get(), prediction=decided, outcome="accepted")
    for local_code in ("007", "fer"):
        store(local_code, PLAIN_WBC, timezone.now())
    prune_predictions()
    everything = set(Prediction.objects.all())
    assert {decided, forgotten} < everything
    Prediction.objects.update(superseded_at=F("superseded_at") - timedelta(days=2))
    enqueue(PREDICT, term_ids=[])
    run_jobs()
    assert set(Prediction.objects.all()) == everything - {forgotten}
