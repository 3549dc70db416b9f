"""Files about single patients are stopped, and lists of tests are not. Everyone here is made up."""

import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalogs.files.errors import PatientDataError
from catalogs.files.reader import ReadOptions, read_source_file
from catalogs.importing.uploads import start_import
from catalogs.models import SourceTerm, Upload
from tests.catalogs.support import answer, as_text, send, workbook

HEADER = ["ID", "Name", "Test", "Result", "Units"]
ROWS = [["1000231", "Doe, Jane", "HIV 1 Ab", "Reactive", ""], ["1000874", "Roe, Rick", "Sodium", "140", "mmol/L"]]


def results(seed, name="{surname}, {forename}"):
    draw, rows = random.Random(seed), []
    for surname in ("Doe", "Roe", "Poe", "Noe"):
        for forename in ("Jane", "Rick", "Ann"):
            person = [str(draw.randrange(10**6, 10**7)), name.format(surname=surname, forename=forename)]
            tests = draw.sample(["Sodium", "Uric acid", "Glucose", "CRP"], 3)
            rows += [[*person, test, f"{draw.uniform(1, 150):.1f}", "mg/dL"] for test in tests]
    return rows


def read(rows):
    return read_source_file(as_text(rows).encode(), ReadOptions(columns={"term": rows[0][2]})).records


def stored_files(settings):
    return [path for path in Path(settings.MEDIA_ROOT, "uploads").rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    "header",
    [
        HEADER,
        ["MR#", "Pt Name", "Test", "Outcome", "Units"],
        ["Member ID", "Who", "Test", "Value", "Units"],
        ["Code", "Patient", "Test Name", "Result Value", "UOM"],
    ],
)
def test_headings_and_a_few_rows_give_it_away(header):
    with pytest.raises(PatientDataError, match="summarize"):
        read([header, *ROWS])


@given(st.integers(0, 1000), st.sampled_from(["{surname}, {forename}", "{forename} {surname}", ""]), st.booleans())
def test_its_shape_gives_it_away_under_any_headings_or_none(seed, name, has_header):
    rows = [["Fall", "Wer", "Analyse", "Wert", "Einheit"]] * has_header + results(seed, name)
    with pytest.raises(PatientDataError) as caught:
        read(rows)
    assert "Doe" not in str(caught.value)


@pytest.mark.parametrize(
    "rows",
    [
        [HEADER, ["100231", "Lipid Panel", "Lipids", "Cholesterol", "mg/dL"]],
        [["ID", "Name", "Test", "Results"], ["100231", "Sodium", "NA", "1,204"], ["100232", "Urea", "UR", "0"]],
        [["ID", "Patient preparation", "Test", "Typical value"], ["100231", "Fasting", "Glucose", "5.1"]],
        [["ID", "Mapped by", "Test", "Date", "Price"], *[["100231", "Doe, Jane", "Sodium", "2024-01-05", "1.5"]] * 9],
        [["Order", "Price", "Test"], *([f"10000{n}", f"{n}.50", test] for n in range(9) for test in ("Na", "K"))],
        [["Code", "Site", "Test", "Median"], *([f"10000{n}", f"Lab {n}", "Sodium", f"13{n}.5"] for n in range(9))],
    ],
    ids=["names of results", "counts", "instructions", "authors", "prices of panels", "many sites"],
)
def test_a_list_of_tests_may_have_some_of_the_signs(rows):
    assert len(read(rows)) == len(rows) - 1


def test_real_lists_are_read_even_under_unknown_headings(shared):
    paths = list((shared / "data" / "sites").glob("*.csv"))
    assert paths
    for path in paths:
        header, *lines = path.read_text(encoding="utf-8").splitlines()[:2000]
        unknown = ",".join(f"Spalte {number}" for number in range(header.count(",") + 1))
        for first, term in ((header, "term"), (unknown, "Spalte 2")):
            options = ReadOptions(columns={"term": term, "loinc": ""})
            assert read_source_file("\n".join([first, *lines]).encode(), options).records


def test_the_page_keeps_nothing(client_for, settings):
    page = send(client_for("terminologist"), as_text([HEADER, *ROWS]))
    assert "mapping-workbench summarize" in page.text
    assert (Upload.objects.count(), stored_files(settings)) == (0, [])


def test_nor_does_it_when_only_the_chosen_sheet_shows_it(client_for, settings):
    client = client_for("terminologist")
    page = send(client, workbook(Tests=[["term"], ["Sodium"]], Results=[HEADER, *ROWS]))
    assert stored_files(settings)
    assert "mapping-workbench summarize" in answer(client, page, press="read", sheet="Results").text
    assert stored_files(settings) == []


def test_nor_does_an_import_that_was_already_waiting(client_for, settings, run_jobs):
    send(client_for("admin"), workbook(Tests=[["term"], ["Sodium"]], Results=[HEADER, *ROWS]))
    upload = Upload.objects.get()
    options = ReadOptions(site="north", sheet="Results")
    start_import(user=upload.uploaded_by, upload=upload, options=options, use_codes=False)
    (job,) = run_jobs(may_fail=True)
    assert "summarize" in job.message
    assert (SourceTerm.with_hidden.count(), stored_files(settings)) == (0, [])
