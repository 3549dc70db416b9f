"""What is exported comes back as it was."""

import csv
import io
import unicodedata

import pytest
from django.core.files.base import ContentFile
from django.urls import reverse
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from catalogs.errors import ExportError
from catalogs.exports import formats
from catalogs.exports.formats import Choices
from catalogs.files.csv_writer import csv_chunks
from catalogs.files.layouts import ORIGIN
from catalogs.files.options import ReadOptions
from catalogs.files.reader import read_source_file
from catalogs.importing.importer import run_import
from catalogs.importing.uploads import import_file, start_import, store_upload
from catalogs.mappings.deciding import approve_mappings
from catalogs.models import Site, SourceTerm
from review.deciding.notes import add_note, resolve_note
from tests.catalogs.support import GLUCOSE, SODIUM, decide, downloaded, exported, rolled_back, term, upload

TEXT = (
    st.sampled_from(["%", "+", "-", "+/-", "=1+1", "'=1", '="007"', "@a", "007", "1751-7", "1e5", "NA", "<r>x</r>"])
    | st.text("'=+-@%\",;|\t\n<>&_x0Dµ日 1", max_size=12)
).map(lambda text: unicodedata.normalize("NFC", text).strip())
FIELDS = ["code", "term", "unit", "panel", "specimen", "ward", "corrected_specimen"]


def imported(user, text, **options):
    stored = store_upload(user=user, file=ContentFile(text.encode(), name="tests.csv"))
    start_import(user=user, upload=stored, options=ReadOptions(site="north", **options), use_codes=True)
    return run_import(upload=stored)


def stored_terms():
    targets = (f"mapping__{field}" for field in ("code", "equivalence", "exclusion_reason", "corrected_specimen"))
    return list(SourceTerm.objects.order_by("pk").values_list("identity", "count", "summary", "context", *targets))


def table(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize("format", ["csv", "xlsx"])
@settings(
    max_examples=6,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    rows=st.lists(
        st.tuples(
            st.tuples(TEXT, TEXT.filter(bool), *[TEXT] * 5),
            st.integers(0, 10**12),
            st.decimals(-1000, 1000, places=3),
            st.sampled_from([(GLUCOSE, "exact", ""), (SODIUM, "broader", ""), ("EXCLUDED", "", "no_suitable_code")]),
        ),
        min_size=1,
        max_size=5,
        unique_by=lambda row: row[0][:5],
    )
)
@example(rows=[(("_x000D_x0041_", "<r>x</r>", "%", "+", "-", "'=1", '="007"'), 0, "1.234", (GLUCOSE, "exact", ""))])
def test_any_text_survives_export_and_import_into_an_empty_workbench(loinc, admin, format, rows):
    header = [*FIELDS, "count", "p10", "loinc", "equivalence", "exclusion_reason"]
    text = "".join(csv_chunks(header, [[*texts, count, p10, *target] for texts, count, p10, target in rows]))
    with rolled_back():
        imported(admin, text, context=["ward"])
        assert list(SourceTerm.objects.order_by("pk").values_list(*FIELDS[:5])) == [row[0][:5] for row in rows]
        before, content = stored_terms(), exported(Choices(format))
    with rolled_back():
        import_file(user=admin, name="export", content=content, use_codes=True)
        assert stored_terms() == before


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_authors_times_approvals_and_comments_survive_but_approve_nothing(loinc, terminologist, qa, admin, format):
    with rolled_back():
        upload(admin, "term\nGlucose\nComment\n")
        decide(terminologist, "Glucose", GLUCOSE)
        decide(terminologist, "Comment", "EXCLUDED", exclusion_reason="not_a_test")
        approve_mappings(user=qa, versions={term("Glucose").pk: 1})
        note = add_note(user=terminologist, kind="question", source_term_ids=[term("Glucose").pk], text="Fasting?")
        resolve_note(user=qa, note=note, answer="No")
        first, content = table(exported(Choices())), exported(Choices(format))
        import_file(user=admin, name="export", content=content, use_codes=True)
        assert table(exported(Choices())) == first
    assert (first[0]["comments"], first[0]["approved_by"]) == ("terminologist: Fasting?\nqa: No", "qa")
    moved = [
        row
        | {f"original_{name}": row[name] for name in ORIGIN}
        | {"trust": "imported", "decided_by": "admin", "decided_at": "", "approved_by": "", "approved_at": ""}
        for row in first
    ]
    for _ in range(2):  # to a second workbench, and from there to a third
        with rolled_back():
            import_file(user=admin, name="export", content=content, use_codes=True)
            assert [row | {"decided_at": ""} for row in table(exported(Choices()))] == moved
            content = exported(Choices(format))
            Site.objects.update(needs_approval=True)
            assert table(exported(Choices())) == []


def test_a_workbook_holds_text_as_text_and_numbers_as_numbers(loinc, terminologist, monkeypatch):
    upload(terminologist, f"code,term,count,loinc\n007,=1+1,5,{GLUCOSE}\n", use_codes=True)
    book = CalamineWorkbook.from_filelike(io.BytesIO(exported(Choices("xlsx"))))
    assert book.get_sheet_by_name("Mappings", load_merged_cells=False).to_python()[1][1:8] == [
        *("007", "=1+1", "", "", ""),
        *(5, GLUCOSE),
    ]
    monkeypatch.setattr(formats, "MAX_SHEET_ROWS", 0)
    with pytest.raises(ExportError, match="Excel sheet"):
        exported(Choices("xlsx"))


def test_an_upload_comes_back_in_its_own_columns_and_order(loinc, terminologist, client_for):
    rows = f"5,x,ICU,Sodium,\n<10,x,,Glucose,{GLUCOSE}\n1,x,,,\n7,x,ER,Sodium,\n2,x,,Urea,\n"
    stored = imported(terminologist, f"N,Secret,Ward,Test Name,LOINC\n{rows}", context=["Ward"])
    decide(terminologist, "Sodium", SODIUM)
    client, url = client_for("viewer"), reverse("catalogs:upload_export", args=[stored.pk])
    lines = downloaded(client.get(url))
    assert list(lines[0])[:6] == ["N", "Ward", "Test Name", "input_LOINC", "mapping_status", "loinc"]
    expected = [
        ["5", "ICU", "Sodium", "", "mapped", SODIUM],
        ["<10", "", "Glucose", GLUCOSE, "mapped", GLUCOSE],
        ["1", "", "", "", "rejected", ""],
        ["7", "ER", "Sodium", "", "mapped", SODIUM],
        ["2", "", "Urea", "", "open", ""],
    ]
    assert [list(line.values())[:6] for line in lines] == expected
    book = b"".join(client.get(url, {"format": "xlsx"}).streaming_content)
    assert [record.cells[:6] for record in read_source_file(book).records] == expected
    Site.objects.update(needs_approval=True)
    assert [(line["mapping_status"], line["loinc"]) for line in downloaded(client.get(url))[:1]] == [
        ("awaiting_approval", "")
    ]
    assert client.get(url, {"format": "fhir"}).status_code == 404


def test_rejected_rows_download_with_their_cells_unless_one_could_be_a_patients(terminologist, client_for):
    def rejected(text):
        url = reverse("catalogs:upload_rejected", args=[upload(terminologist, text).pk])
        return [list(row.values()) for row in downloaded(client_for("viewer").get(url))]

    assert rejected("code,term,remark\n007,,x\n8,Urea,x\n") == [["007", "", "2", "It has no term."]]
    ((*cells, line, reason),) = rejected("patient,term\nSurname, Forename,Urea\nx,Urea\ny,Urea\n")
    assert (cells, line, "3 cells" in reason) == ([""], "2", True)
