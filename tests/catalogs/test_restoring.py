"""An admin's import of an export brings back who decided and approved what, and nobody else's can."""

import pytest
from django.core.exceptions import PermissionDenied
from django.core.files.base import ContentFile

from catalogs.exports.formats import Choices
from catalogs.files.options import ReadOptions
from catalogs.importing.importer import run_import
from catalogs.importing.uploads import start_import, store_upload
from catalogs.mappings.deciding import approve_mappings
from catalogs.mappings.withdrawal import withdraw_upload
from catalogs.models import Action, Site, Upload
from mapping_workbench.accounts.models import User
from tests.catalogs.support import (
    DEPRECATED,
    GLUCOSE,
    SODIUM,
    answer,
    catalog,
    decide,
    exported,
    rolled_back,
    send,
    term,
    upload,
)

HEADER = "site,term,loinc,trust,decided_by,decided_at,approved_by,approved_at\n"
THEN = "2025-03-31T14:05:00+00:00"
APPROVED = f"{HEADER}north,Glucose,{GLUCOSE},approved,first,{THEN},second,{THEN}\n"


def restored(user, content):
    stored = store_upload(user=user, file=ContentFile(content, name="export"))
    start_import(user=user, upload=stored, options=ReadOptions(restore_decisions=True), use_codes=True)
    return run_import(upload=stored)


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_a_restored_export_exports_the_same_bytes(loinc, admin, make_user, format):
    with rolled_back():
        decider, approver = make_user("terminologist"), make_user("qa")
        upload(decider, "term,count\nGlucose,5\nComment,\nNA,\n")
        upload(decider, APPROVED.replace("Glucose", "Sugar"), use_codes=True)
        decide(decider, "Glucose", GLUCOSE, equivalence="broader", corrected_unit="mg/dL")
        decide(decider, "Comment", "EXCLUDED", exclusion_reason="not_a_test")
        decide(decider, "NA", SODIUM, bulk=True)
        approve_mappings(user=approver, versions={term("Glucose").pk: 1})
        content = exported(Choices(format))
    assert not restored(admin, content).rows.exclude(note="").exists()
    assert exported(Choices(format)) == content
    Site.objects.update(needs_approval=True)
    assert exported(Choices()).count(b"\nnorth") == 1
    newcomers = User.objects.exclude(pk=admin.pk)
    assert [(user.is_active, user.has_usable_password()) for user in newcomers] == [(False, False)] * 2


def test_the_preview_asks_an_admin_and_the_history_says_whose_word_it_was(loinc, admin, client_for):
    client = client_for(admin)
    page = send(client, APPROVED.replace("second", admin.username.upper()))
    assert "Answer this before you import" in answer(client, page, use_codes="yes").text
    shown = answer(client, page, press="read", use_codes="yes", restore_decisions="yes").text
    assert "<strong>ADMIN</strong>, <strong>first</strong> (new)" in shown
    answer(client, page, use_codes="yes", restore_decisions="yes")
    run_import(upload=Upload.objects.get())
    assert term("Glucose").mapping.approved_by == admin
    assert (Action.objects.get().user, str(Action.objects.get())[:8]) == (admin, "Restored")
    assert "on the word of admin" in client.get(term("Glucose").get_absolute_url()).text


def test_nobody_else_can_restore(loinc, qa, client_for):
    with rolled_back(), pytest.raises(PermissionDenied):
        restored(qa, APPROVED.encode())
    client = client_for(qa)
    answer(client, send(client, APPROVED), use_codes="yes", restore_decisions="yes")
    run_import(upload=Upload.objects.get())
    assert (term("Glucose").mapping.trust, term("Glucose").mapping.approved_by) == ("imported", None)


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ("second", "FIRST", "do not fit"),
        ("approved,first", "single,first", "do not fit"),
        ("approved,first", "certain,first", "trust is not"),
        ("first", "A Name", "not a user name"),
        (THEN, "31/03/2025", "not a time"),
        ("2025", "9999", "future"),
    ],
)
def test_what_no_workbench_would_have_written_counts_as_imported(loinc, admin, old, new, why):
    assert why in restored(admin, APPROVED.replace(old, new).encode()).rows.get().note
    assert (term("Glucose").mapping.trust, User.objects.count()) == ("imported", 1)


def test_it_upgrades_an_import_stands_against_later_files_and_leaves_with_its_upload(loinc, admin):
    upload(admin, APPROVED, use_codes=True)
    restoring = restored(admin, APPROVED.encode())
    assert term("Glucose").mapping.trust == "approved"
    later = upload(admin, f"term,loinc\nGlucose,{SODIUM}\n", use_codes=True)
    assert (catalog(), "a person has decided" in later.rows.get().note) == ({"Glucose": GLUCOSE}, True)
    withdraw_upload(user=admin, upload=restoring)
    assert term("Glucose").mapping.trust == "imported"


def test_a_decision_outlives_its_codes_deprecation(loinc, admin):
    rows = f"{HEADER}north,Old,{DEPRECATED},single,first,{THEN},,\nnorth,Bare,{DEPRECATED},,,,,\n"
    assert restored(admin, rows.encode()).rows.filter(note__contains="is deprecated").count() == 2
    assert catalog() == {"Old": DEPRECATED, "Bare": None}
