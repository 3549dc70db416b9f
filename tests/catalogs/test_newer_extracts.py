"""A site's next file: what changed, and which mappings carry over."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from catalogs.mappings.deciding import approve_mappings
from catalogs.mappings.lookup import TermKey, look_up
from catalogs.mappings.undo import undo_action
from catalogs.mappings.withdrawal import withdraw_upload
from catalogs.models import Action, Site, SourceTerm
from predictions.engine.records import Candidate, Lane, Prediction, Reason
from predictions.predicting.storing import store_predictions
from tests.catalogs.support import GLUCOSE, MOLAR_GLUCOSE, SODIUM, catalog, decide, downloaded, send, term, upload

HEADER = "code,term,unit,panel,loinc\n"
NEW_PANEL = f"{HEADER}G,Sugar,mg/dL,Renal,\n"


@pytest.fixture
def first(loinc, terminologist):
    rows = f"G,Glucose,mg/dL,Basic,{GLUCOSE}\nN,Sodium,mmol/L,Basic,{SODIUM}\nU,Urea,mg/dL,Basic,\n"
    return upload(terminologist, HEADER + rows, use_codes=True)


@pytest.fixture
def inheriting(first, client_for):
    url = reverse("catalogs:site_inheritance", args=[Site.objects.get().pk])
    assert "Gets a copy of its mapping" in client_for("admin").post(url, {"inherits": "yes"}, follow=True).text


def found(code="G", name="Glucose", unit="mg/dL", panel="Basic", site="north"):
    ((status, answer),) = look_up([TermKey(site, code, name, unit, panel)])
    return status, answer and answer.mapping.code


def test_it_shows_what_is_new_unchanged_and_gone(first, terminologist, client_for):
    upload(terminologist, "term\nElsewhere\n", site="south")
    newer = upload(terminologist, f"{HEADER}N,Sodium,mmol/L,Basic,\nG,Molar,mmol/L,Basic,\nK,Potassium,,,\n")
    assert (newer.new_count, newer.changed_count, newer.known_count, newer.gone_count) == (2, 1, 1, 1)
    upload(terminologist, "term\nLater\n")

    def listed(tab):
        page = client_for("viewer").get(newer.get_absolute_url(), {"rows": tab}).text
        return [name for name in catalog() if f">{name}</a>" in page]

    tabs = {tab: sorted(listed(tab)) for tab in ("new", "changed", "known", "gone")}
    assert tabs == {
        "new": ["Potassium"],
        "changed": ["Molar"],
        "known": ["Sodium"],
        "gone": ["Urea"],
    }
    assert catalog()["Glucose"] == GLUCOSE


def test_a_changed_unit_comes_back_to_triage_beside_its_old_mapping(inheriting, terminologist, client_for):
    newer = upload(terminologist, f"{HEADER}G,Molar,mmol/L,Basic,\nK,Potassium,,,\n")
    molar, other = term("Molar"), term("Potassium")
    assert (molar.mapping, found(unit="mmol/L")) == (None, ("unknown", None))
    assert newer.rows.get(line=2).changed_from == "the name “Glucose” and the unit “mg/dL”"
    sure = Prediction(MOLAR_GLUCOSE, 1.0, Lane.READY, Reason.UNANIMOUS, "", [Candidate(MOLAR_GLUCOSE, 1.0)], {})
    store_predictions(
        term_ids=[molar.pk, other.pk],
        predictions=[sure] * 2,
        group_keys="ab",
        version=None,
        history_at=newer.uploaded_at,
    )
    assert [row.predictions.get().lane for row in (molar, other)] == ["triage", "ready"]
    page = client_for(terminologist).get(reverse("review:screen"), {"row": molar.pk}).text
    assert f"already mapped to <strong>{GLUCOSE}</strong> Glucose [Mass/volume]" in page


def test_a_renamed_test_and_an_open_one_with_a_new_unit_are_paired_by_local_code(first, terminologist, client_for):
    client = client_for(terminologist)
    rows = (
        "site,code,term,unit,panel\nnorth,G,Sugar,mg/dL,Basic\nnorth,U,Urea,mmol/L,Basic\nnorth,N,Sodium,mmol/L,Basic\n"
    )
    preview, newer = send(client, rows), upload(terminologist, rows)
    dry_run = preview.context["preview"].dry_run
    assert (dry_run.new, dry_run.changed, dry_run.gone) == (0, 2, 0)
    assert (newer.added_count, newer.changed_count, newer.gone_count) == (0, 2, 0)
    for page in (preview.text, client.get(newer.get_absolute_url()).text):
        assert "the name “Glucose”" in page
        assert "the unit “mg/dL”" in page
    report = downloaded(client.get(reverse("catalogs:upload_report", args=[newer.pk])))
    assert [row["changed_from"] for row in report] == ["the name “Glucose”", "the unit “mg/dL”", ""]
    screen = client.get(reverse("review:screen"), {"row": term("Sugar").pk}).text
    assert f'data-highlights="{GLUCOSE}">Highlight it' in screen
    assert upload(terminologist, rows).gone_count == 0


def test_each_panel_of_a_renamed_test_finds_its_own_row_and_one_still_in_use_is_no_predecessor(loinc, terminologist):
    upload(terminologist, f"{HEADER}G,Glucose,,A,\nG,Glucose,,B,\nG,Glucose,,C,\n")
    upload(terminologist, f"{HEADER}G,Sugar,,D,\nG,Sugar,,B,\nG,Sugar,,A,\nG,Glucose,,C,\n")
    paired = dict(SourceTerm.objects.filter(term="Sugar").values_list("panel", "predecessor__panel"))
    assert paired == {"A": "A", "B": "B", "D": None}


def test_a_test_in_many_panels_is_read_once_however_many_batches_inherit(inheriting, terminologist, monkeypatch):
    upload(terminologist, HEADER + "".join(f"G,Glucose,mg/dL,Old {n},{GLUCOSE}\n" for n in range(60)), use_codes=True)
    monkeypatch.setattr("mapping_workbench.common.bulk.BATCH", 10)
    with CaptureQueriesContext(connection) as queries:
        newer = upload(terminologist, HEADER + "".join(f"G,Glucose,mg/dL,New {n},\n" for n in range(40)))
    assert (newer.mapped_count, sum('AS "first"' in query["sql"] for query in queries)) == (40, 1)


def test_nothing_carries_over_by_local_code_alone(first, terminologist):
    upload(terminologist, NEW_PANEL)
    assert (catalog()["Sugar"], term("Sugar").predecessor) == (None, term("Glucose"))
    assert found(name=" Glucose ") == ("mapped", GLUCOSE)
    assert found(name="Sugar", panel="Renal") == ("open", None)
    assert found(panel="Other") == found(site="south") == ("unknown", None)


def test_a_new_panel_inherits_where_the_site_says_so(inheriting, terminologist, client_for):
    assert found(panel="Never seen") == ("inherited", GLUCOSE)
    assert upload(terminologist, NEW_PANEL).mapped_count == 1
    assert found(name="Sugar", panel="Renal") == ("inherited", GLUCOSE)
    assert "Copied from" in client_for("viewer").get(term("Sugar").get_absolute_url()).text
    upload(terminologist, NEW_PANEL, site="south")
    assert term("Sugar", site__name="south").mapping is None


def test_the_declaration_fills_open_rows_in_one_action(first, admin, client_for):
    upload(admin, f"{NEW_PANEL}G,Molar,mmol/L,Renal,\nN,Odd,mmol/L,Odd,{GLUCOSE}\nN,Na,mmol/L,Renal,\n", use_codes=True)
    upload(admin, NEW_PANEL.replace("Sugar", "Elsewhere"), site="south")
    before, url = catalog(), reverse("catalogs:site_inheritance", args=[term("Sugar").site_id])
    assert "1 open row got a copied mapping" in client_for(admin).post(url, {"inherits": "yes"}, follow=True).text
    assert catalog() == before | {"Sugar": GLUCOSE}
    assert found(name="Sugar", panel="Renal") == ("inherited", GLUCOSE)
    undo_action(user=admin, action=Action.objects.first())
    assert catalog() == before
    client_for(admin).post(url, {"inherits": "yes"})
    upload(admin, f"{HEADER}G,Sugar,mg/dL,Renal,{MOLAR_GLUCOSE}\n", use_codes=True)
    assert catalog()["Sugar"] == MOLAR_GLUCOSE


def test_nothing_is_inherited_without_a_code_or_from_mappings_that_disagree(inheriting, terminologist):
    upload(terminologist, f"{HEADER}G,Other,mg/dL,Odd,{SODIUM}\n,Bare,,A,{SODIUM}\n", use_codes=True)
    assert upload(terminologist, f"{NEW_PANEL},Bare,,B,\n").mapped_count == 0
    assert found(panel="Never seen") == ("unknown", None)


def test_correcting_a_mapping_reopens_its_heirs_and_undo_brings_both_back(inheriting, terminologist, qa):
    upload(terminologist, NEW_PANEL)
    approve_mappings(user=qa, versions={term("Glucose").pk: term("Glucose").version})
    assert catalog()["Sugar"] == GLUCOSE
    correction = decide(terminologist, "Glucose", MOLAR_GLUCOSE)
    assert (catalog()["Sugar"], correction.size) == (None, 2)
    assert found(name="Sugar", panel="Renal") == ("inherited", MOLAR_GLUCOSE)
    undo_action(user=terminologist, action=correction)
    assert (catalog()["Glucose"], catalog()["Sugar"]) == (GLUCOSE, GLUCOSE)


def test_a_trial_uploads_wrong_mappings_leave_with_it(first, inheriting, terminologist):
    upload(terminologist, NEW_PANEL)
    withdraw_upload(user=terminologist, upload=first)
    assert (catalog(), found(panel="Never seen")) == ({"Sugar": None}, ("unknown", None))


def test_an_heir_of_a_withdrawn_decision_is_reopened_too(first, inheriting, terminologist):
    decide(terminologist, "Glucose", MOLAR_GLUCOSE)
    upload(terminologist, NEW_PANEL)
    withdrawal = withdraw_upload(user=terminologist, upload=first, with_decided=True)
    assert catalog() == {"Sugar": None}
    undo_action(user=terminologist, action=withdrawal)
    assert catalog()["Sugar"] == MOLAR_GLUCOSE


def test_a_look_up_holds_back_what_awaits_approval(inheriting, qa):
    Site.objects.update(needs_approval=True)
    assert found() == found(panel="Never seen") == ("awaiting_approval", None)
    approve_mappings(user=qa, versions=dict(SourceTerm.objects.mapped().values_list("pk", "version")))
    assert (found(), found(panel="Never seen")) == (("mapped", GLUCOSE), ("inherited", GLUCOSE))
