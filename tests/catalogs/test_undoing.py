import pytest
from django.core.exceptions import PermissionDenied

from catalogs.errors import CatalogError, ConflictError
from catalogs.mappings.deciding import Choice, set_mappings
from catalogs.mappings.targets import Target
from catalogs.mappings.undo import undo_action
from catalogs.mappings.withdrawal import withdraw_upload
from catalogs.models import MappingChange
from catalogs.sites.tallies import site_progress
from tests.catalogs.support import GLUCOSE, MOLAR_GLUCOSE, SODIUM, catalog, decide, term

pytestmark = pytest.mark.usefixtures("tests")


def test_undo_leaves_alone_what_a_colleague_changed(terminologist, qa):
    action = decide(terminologist, "Glucose NA Comment", GLUCOSE, bulk=True)
    decide(qa, "NA", SODIUM)
    decide(qa, "Glucose", GLUCOSE)  # the same code, but now the colleague's decision
    result = undo_action(user=terminologist, action=action)
    assert (result.undone, result.left_alone) == (1, 2)
    assert catalog() == {"Glucose": GLUCOSE, "NA": SODIUM, "Comment": None, "Creat": None}


def test_undo_walks_back_step_by_step_and_only_adds_to_the_history(terminologist):
    first, second = decide(terminologist, "Glucose", GLUCOSE), decide(terminologist, "Glucose", MOLAR_GLUCOSE)
    with pytest.raises(CatalogError, match="changed since"):
        undo_action(user=terminologist, action=first)
    undo_action(user=terminologist, action=second)
    assert catalog()["Glucose"] == GLUCOSE
    undo_action(user=terminologist, action=first)
    assert (catalog()["Glucose"], MappingChange.objects.count()) == (None, 4)


def test_an_action_is_undone_once(terminologist):
    action = decide(terminologist, "Glucose", GLUCOSE)
    undo = undo_action(user=terminologist, action=action).action
    for again in (action, undo):
        with pytest.raises(CatalogError):
            undo_action(user=terminologist, action=again)


def test_a_row_that_was_decided_and_reopened_is_still_stale(terminologist, qa):
    seen = Choice(term("Glucose").pk, term("Glucose").version, Target(GLUCOSE))
    undo_action(user=qa, action=decide(qa, "Glucose", GLUCOSE))
    with pytest.raises(ConflictError, match="reopened"):
        set_mappings(user=terminologist, choices=[seen])


def test_who_may_undo(make_user, terminologist, viewer, qa):
    action = decide(terminologist, "Glucose", GLUCOSE)
    for other in (viewer, make_user("terminologist", "colleague")):
        with pytest.raises(PermissionDenied):
            undo_action(user=other, action=action)
    assert undo_action(user=qa, action=action).undone == 1


def test_a_row_that_outlived_its_withdrawn_upload_goes_when_its_decision_is_undone(tests, terminologist, admin):
    action = decide(terminologist, "Glucose", GLUCOSE)
    withdrawal = withdraw_upload(user=admin, upload=tests)
    undo_action(user=terminologist, action=action)
    assert (catalog(), sum(progress.rows for progress in site_progress())) == ({}, 0)
    undo_action(user=admin, action=withdrawal)
    assert catalog()["Glucose"] is None
