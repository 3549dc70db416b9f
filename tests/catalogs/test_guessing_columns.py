"""Columns under headings that nobody listed."""

import pytest

from catalogs.files.errors import FileError
from catalogs.files.reader import read_source_file
from catalogs.models import SourceTerm, Upload
from tests.catalogs.support import upload


def columns(text):
    file = read_source_file(text.encode())
    return {role: file.header[position] for role, position in file.columns.items()}


@pytest.mark.parametrize("heading", ["default_unit", "swl_unit", "Einheit", "ReportingUnits", "Jednostka"])
def test_a_unit_column_is_found_by_a_word_or_by_its_cells(heading):
    assert columns(f"term,{heading}\nSodium,mmol/L\nHematocrit,%\nColour,\n")["unit"] == heading


@pytest.mark.parametrize(
    ("heading", "cell", "role"),
    [
        ("Annual Volume", "1200", "count"),
        ("2024 Test Count", "1200", "count"),
        ("Preferred Specimen", "Serum", "specimen"),
        ("LIS_TEST_CODE", "NA", "code"),
        ("Current LOINC", "2951-2", "loinc"),
        ("Mapping", "2951-2", "loinc"),
        ("Specimen Volume", "2", None),
        ("Annual Volume", "high", None),
        ("Nursing Unit", "ICU", None),
        ("unit_id", "8753", None),
        ("EXAMPLE_UCUM_UNITS", "mmol/L", None),
        ("Reference range", "135-145 mmol/L", "reference_range"),
        ("Order LOINC", "24326-1", None),
        ("suggested_loinc", "2951-2", None),
        ("Body site", "Arm", None),
    ],
)
def test_words_and_cells_must_agree(heading, cell, role):
    assert columns(f"term,{heading}\nSodium,{cell}\n") == {"term": "term"} | ({role: heading} if role else {})


@pytest.mark.parametrize(
    ("header", "term"),
    [
        ("x,Result Test Name", "Result Test Name"),
        ("x,Procedure Name", "Procedure Name"),
        ("Procedure Name,Component", "Component"),
        ("COMPONENT,NZ_SHORT_NAME,PROPERTY,SYSTEM,SHORTNAME", "NZ_SHORT_NAME"),
        ("Test,Short Name", "Test"),
    ],
)
def test_the_term_is_the_sites_own_name_for_the_result(header, term):
    assert columns(f"{header}\n{','.join('Sodium' for _ in header.split(','))}\n")["term"] == term


def test_a_column_of_numbers_is_not_the_term():
    assert columns("Test,Description\n101,Sodium\n102,Urea\n")["term"] == "Description"


@pytest.mark.parametrize(
    "text",
    ["term,si_unit,us_unit\nUrea,mmol/L,mg/dL\n", "COMPONENT,NZ_SHORT_NAME,loinc\nSodium,Na,2951-2\n"],
)
def test_a_real_ambiguity_is_a_question(text):
    with pytest.raises(FileError, match="Either of") as caught:
        columns(text)
    assert caught.value.option == "columns"


def test_an_empty_column_is_no_rival():
    assert columns("term,si_unit,us_unit\nUrea,mmol/L,\n")["unit"] == "si_unit"


def test_a_file_that_was_once_guessed_otherwise_still_makes_the_same_terms(admin):
    text = "term,default_unit\nSodium,mmol/L\n"
    first = upload(admin, "term\nSodium\n")
    Upload.objects.filter(pk=first.pk).update(header=["term", "default_unit"])  # as when the unit went unnoticed
    assert upload(admin, text).known_count == 1
    upload(admin, text, site="south")
    assert dict(SourceTerm.objects.values_list("site__name", "unit")) == {"north": "", "south": "mmol/L"}
