import pytest
from django.core.management import CommandError, call_command

from catalogs.models import Action, LoincRelease, SourceTerm
from mapping_workbench.accounts.models import User
from mapping_workbench.jobs.models import Job
from mapping_workbench.jobs.registry import JobError
from predictions.engine.records import Lane, Reason
from predictions.models import ModelVersion, Prediction
from review.models import Assignment, Decision, Finding, Note, Sample

pytestmark = pytest.mark.django_db


def test_it_refuses_a_real_installation():
    with pytest.raises(CommandError, match="only into the demo"):
        call_command("load_demo")
    assert not User.objects.exists()


def test_every_lane_and_page_gets_something_to_show_once(settings):
    settings.DEMO = True
    call_command("load_demo")

    waiting = Prediction.objects.current().filter(source_term__in=SourceTerm.objects.open())
    assert waiting.count() == SourceTerm.objects.open().count()
    assert min(waiting.filter(lane=lane).count() for lane in Lane) >= 50
    # Every demo site has enough history to be proven, and a row with no candidate is suggested as EXCLUDED.
    assert set(waiting.values_list("reason", flat=True)) >= set(Reason) - {Reason.UNPROVEN, Reason.NO_CANDIDATE}
    assert ModelVersion.objects.live()
    assert set(Job.objects.values_list("state", flat=True)) == {Job.State.DONE}
    assert Decision.objects.dates("change__action__created_at", "day").count() >= 10
    assert set(Action.objects.values_list("kind", flat=True)) == set(Action.Kind) - {Action.Kind.WITHDRAW}
    assert set(Note.objects.values_list("kind", flat=True)) == set(Note.Kind) - {Note.Kind.SKIP}
    assert Assignment.objects.exists()
    assert Finding.objects.open().count() >= 10
    assert Sample.objects.get().items.exists()
    assert SourceTerm.objects.awaiting_approval().exists()
    assert not any(user.has_usable_password() for user in User.objects.all())

    before = SourceTerm.objects.count(), Action.objects.count(), Job.objects.count()
    call_command("load_demo")
    assert (SourceTerm.objects.count(), Action.objects.count(), Job.objects.count()) == before


def test_a_start_that_fails_keeps_nothing(settings, monkeypatch):
    def fail(*args, **kwargs):
        raise JobError("The disk is full.")

    settings.DEMO = True
    monkeypatch.setattr("predictions.services.predicting.predict_open_rows", fail)
    monkeypatch.setattr("predictions.services.retraining.retrain", fail)
    with pytest.raises(CommandError, match="The disk is full"):
        call_command("load_demo")
    assert not any(model.objects.exists() for model in (User, LoincRelease, SourceTerm))
