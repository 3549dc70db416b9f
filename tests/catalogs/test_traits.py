"""Columns for a test's method, result type, sample answers and reference range."""

import pytest
from django.urls import reverse

from catalogs.exports.formats import Choices
from catalogs.files.errors import PatientDataError
from catalogs.files.reader import read_source_file
from catalogs.mappings.withdrawal import withdraw_upload
from catalogs.models import SourceTerm
from predictions.management.input_files import row_of
from predictions.predicting.engine_rows import engine_row, read_rows
from review.api.views import batches
from tests.api.conftest import _fresh_rate_limits, api, api_for  # noqa: F401
from tests.catalogs.support import GLUCOSE, answer, exported, send, term, upload

FILE = f"Test Name,Methodology,Value Type,Possible Results,Ref Range,loinc\nGlucose,Strip,ST,Neg; 1+,<15,{GLUCOSE}\n"
TRAITS = {"method": "Strip", "result_type": "ST", "answers": "Neg; 1+", "reference_range": "<15"}


def traits_of(row):
    return {role: getattr(row, role) for role in TRAITS}


def test_they_are_guessed_and_reach_the_engine_from_a_file_and_from_the_catalog(loinc, admin):
    (record,) = read_source_file(FILE.encode()).records
    upload(admin, FILE)
    ((stored, _),) = read_rows(SourceTerm.objects.all())
    assert [*map(traits_of, (row_of(record, {}), stored, engine_row(term("Glucose"))))] == [TRAITS] * 3


def test_the_apis_suggestions_take_them(loinc, api, monkeypatch):  # noqa: F811
    given, suggest_rows = [], batches.suggest_rows
    monkeypatch.setattr(batches, "suggest_rows", lambda rows: given.extend(rows) or suggest_rows(rows))
    assert api.post("suggest/", rows=[{"term": "Glucose", **TRAITS}]).status_code == 200
    assert [*map(traits_of, given)] == [TRAITS]


@pytest.mark.parametrize(
    "header",
    ["term,Test Method,Assay Method,x", "term,Method,Component,Property,System"],
    ids=["two rivals", "copied from LOINC"],
)
def test_a_doubtful_method_column_is_left_out(header):
    content = f"{header}\n{','.join(['Sodium', *'abcd'][: header.count(',') + 1])}\n"
    assert read_source_file(content.encode()).records[0].traits == {}


def test_a_later_file_updates_the_same_term_until_it_is_withdrawn(loinc, admin):
    upload(admin, FILE)
    later = upload(admin, "term,method,reference_range\nGlucose,Hexokinase,N/A\n")
    assert term("Glucose").traits == TRAITS | {"method": "Hexokinase"}
    withdraw_upload(user=admin, upload=later)
    assert term("Glucose").traits == TRAITS


def test_they_are_chosen_in_the_preview_and_shown_with_the_row(loinc, client_for, api, run_jobs):  # noqa: F811
    client = client_for("terminologist")
    answer(client, send(client, "term,How,Method\nGlucose,<b>Strip,Other\n"), column_1="method", column_2="")
    run_jobs()
    for url in (term("Glucose").get_absolute_url(), reverse("review:screen")):
        assert "<dt>Method</dt><dd>&lt;b&gt;Strip</dd>" in client.get(url).text
    assert api.results("source-terms/")[0]["traits"] == {"method": "<b>Strip"}


def test_an_export_holds_them_and_reads_back(loinc, admin):
    upload(admin, FILE, use_codes=True)
    assert read_source_file(exported(Choices())).records[0].traits == TRAITS


def test_patients_results_do_not_pass_as_sample_answers():
    lines = "".join(f"{100200 + number},Glucose,{number * 7.3:.1f}\n" for number in range(30))
    with pytest.raises(PatientDataError):
        read_source_file(f"MRN,term,Sample results\n{lines}".encode())
