import pytest
from django.core.management import CommandError, call_command

from catalogs.models import LoincRelease, SourceTerm
from mapping_workbench.accounts.models import User
from mapping_workbench.jobs.registry import KINDS, JobError

pytestmark = [pytest.mark.django_db, pytest.mark.once]  # the demo is always on SQLite


def test_it_refuses_a_real_installation():
    with pytest.raises(CommandError, match="only into the demo"):
        call_command("load_demo")
    assert not User.objects.exists()


def test_a_start_that_fails_keeps_nothing(settings, monkeypatch):
    def fail(*args, **kwargs):
        raise JobError("The disk is full.")

    settings.DEMO = True
    for name, kind in KINDS.items():
        monkeypatch.setitem(KINDS, name, kind._replace(work=fail))
    with pytest.raises(CommandError, match="The disk is full"):
        call_command("load_demo")
    assert not any(model.objects.exists() for model in (User, LoincRelease, SourceTerm))
