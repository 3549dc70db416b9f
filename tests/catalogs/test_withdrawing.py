import pytest
from django.urls import reverse

from catalogs.errors import CatalogError
from catalogs.mappings.undo import undo_action
from catalogs.mappings.withdrawal import withdraw_upload
from catalogs.selectors import training_history
from tests.catalogs.support import GLUCOSE, MOLAR_GLUCOSE, SODIUM, catalog, decide, term, upload

TRIAL = f"term,unit,loinc\nGlucose,mg/dL,{SODIUM}\nTrial,,{SODIUM}\nOpen,,\n"
BEFORE = {"Glucose": None, "NA": None, "Comment": None, "Creat": None}


@pytest.fixture
def trial(tests, terminologist):
    return upload(terminologist, TRIAL, use_codes=True)


def test_its_rows_and_mappings_go_and_other_uploads_rows_stay(trial, terminologist):
    withdraw_upload(user=terminologist, upload=trial)
    assert catalog() == BEFORE
    assert not training_history()
    with pytest.raises(CatalogError):
        withdraw_upload(user=terminologist, upload=trial)


@pytest.mark.parametrize("with_decided", [False, True])
def test_rows_that_people_decided_stay_unless_asked(trial, terminologist, with_decided):
    decide(terminologist, "Trial", GLUCOSE)
    withdraw_upload(user=terminologist, upload=trial, with_decided=with_decided)
    assert catalog() == (BEFORE if with_decided else BEFORE | {"Trial": GLUCOSE})


@pytest.mark.parametrize("code", [SODIUM, MOLAR_GLUCOSE])
@pytest.mark.parametrize("withdraw_later_one", [False, True])
def test_the_other_uploads_code_stands(trial, terminologist, code, withdraw_later_one):
    later = upload(terminologist, f"term,unit,loinc\nGlucose,mg/dL,{code}\n", use_codes=True)
    withdraw_upload(user=terminologist, upload=later if withdraw_later_one else trial)
    assert catalog()["Glucose"] == (SODIUM if withdraw_later_one else code)


def test_undoing_a_decision_never_brings_back_a_withdrawn_mapping(trial, terminologist):
    action = decide(terminologist, "Glucose", GLUCOSE)
    withdraw_upload(user=terminologist, upload=trial)
    undo_action(user=terminologist, action=action)
    assert catalog() == BEFORE


def test_a_withdrawal_can_be_undone(trial, terminologist):
    before = catalog()
    undo_action(user=terminologist, action=withdraw_upload(user=terminologist, upload=trial))
    trial.refresh_from_db()
    assert (catalog(), trial.state) == (before, "imported")


def test_withdrawn_rows_are_new_when_uploaded_again(trial, terminologist):
    withdraw_upload(user=terminologist, upload=trial)
    again = upload(terminologist, TRIAL)
    assert (again.new_count, again.known_count, catalog()["Trial"]) == (2, 1, None)


def test_the_page_says_what_will_go_and_who_may_do_it(trial, client_for, make_user, terminologist):
    url, row_url = reverse("catalogs:upload_withdraw", args=[trial.pk]), term("Trial").get_absolute_url()
    page = client_for(terminologist).get(url).text
    assert "2 rows that no other upload holds" in page
    assert "2 mappings imported" in page
    for other in ("viewer", make_user("terminologist", "colleague")):
        assert client_for(other).post(url).status_code == 403
    assert "was withdrawn" in client_for("qa").post(url, follow=True).text
    assert catalog() == BEFORE
    assert "withdrawn with its upload" in client_for("qa").get(row_url).text
