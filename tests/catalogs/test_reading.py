import csv
import io
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalogs.files import limits, table
from catalogs.files.codebook import Codebook
from catalogs.files.errors import FileError
from catalogs.files.reader import ReadOptions, read_source_file
from tests.catalogs.support import as_text, workbook

HEADER = ["code", "term", "unit", "count", "median", "loinc"]
ROWS = [
    ["007", "NA", "mmol/L", "1234", "140.5", "2951-2"],
    ["GLU", 'Glucose, "fasting"; café', "µmol/L", "", "", ""],
    ["C", "None", "%", "9", "0.25", "EXCLUDED"],
]
READ = [
    ("007", "NA", "mmol/L", 1234, {"median": 140.5}, "2951-2", ""),
    ("GLU", 'Glucose, "fasting"; café', "µmol/L", None, {}, "", ""),
    ("C", "None", "%", 9, {"median": 0.25}, "EXCLUDED", ""),
]


def records(content, **options):
    return read_source_file(content.encode() if isinstance(content, str) else content, ReadOptions(**options)).records


def essentials(content):
    return [(r.code, r.term, r.unit, r.result_count, r.summary, r.label, r.rejection) for r in records(content)]


def refusal(content, **options):
    with pytest.raises(FileError) as caught:
        records(content, **options)
    return caught.value


@given(
    delimiter=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    titles=st.sampled_from([[], [["Test"]], [["sep=;"]], [["Lab tests, March"], [], ["Site", "North"]]]),
    order=st.permutations(range(len(HEADER))),
    empty_column=st.none() | st.integers(0, len(HEADER)),
    padding=st.sampled_from(["", " ", "\xa0"]),
)
def test_a_file_reads_alike_however_it_was_saved(
    delimiter, encoding, line_end, quoting, titles, order, empty_column, padding
):
    rows = [[f"{padding}{row[at]}{padding}" for at in order] for row in [HEADER, ROWS[0], [""] * 6, *ROWS[1:]]]
    if empty_column is not None:
        rows = [[*row[:empty_column], "", *row[empty_column:]] for row in rows]
    text = as_text([*titles, *rows, []], delimiter=delimiter, lineterminator=line_end, quoting=quoting)
    assert essentials(text.encode(encoding)) == READ


@given(st.binary(max_size=200) | st.text("term,;\"\n\r\t a1='", max_size=60).map(str.encode))
def test_any_bytes_are_read_or_refused_with_a_message(data):
    with suppress(FileError):
        file = read_source_file(data, ReadOptions())
        assert all(len(record.cells) == len(file.header) for record in file.records)


@pytest.mark.parametrize(
    "header",
    [
        ["Test Code", "TEST NAME", "UofM", "Frequency", "P50", "LOINC_NUM"],
        ["itemid (source)", "label", "valueuom", "labevents_row_count", "50th percentile", "omop_concept_code"],
        ["Result Code", "Result Code Name", "Units", "N", "Median", "Result LOINC"],
    ],
)
def test_headings_go_by_their_other_names(header):
    assert essentials(as_text([header, *ROWS])) == READ


def test_a_workbook_reads_like_text():
    rows = [["", *HEADER], ["", "007", "NA", "mmol/L", 1234, 140.5, "2951-2"], *(["", *row] for row in ROWS[1:])]
    content = workbook(Notes=[["Read this first"]], Tests=[[], ["", "March"], *rows], Empty=[])
    assert essentials(content) == READ
    assert [record.line for record in records(content)] == [4, 5, 6]


def test_two_likely_sheets_are_a_question():
    content = workbook(Old=[["term"], ["Sodium"]], New=[["term"], ["Glucose"]])
    assert refusal(content).option == "sheet"
    assert [record.term for record in records(content, sheet="New")] == ["Glucose"]


def test_one_column_keeps_its_commas():
    assert [record.term for record in records("term\nGlucose, fasting\nVolume\n")] == ["Glucose, fasting", "Volume"]


def test_a_row_that_reads_like_headings_is_still_a_row():
    assert [record.term for record in records("term,remark\nSodium,\nSpecimen,Volume\n")] == ["Sodium", "Specimen"]


def test_every_column_is_kept_in_order_and_only_chosen_ones_are_context():
    file = read_source_file(b",term,ward,ward,p10\n0,Sodium,ICU,3,1.5\n", ReadOptions(context=["WARD"], site="north"))
    assert file.header == ["Column 1", "term", "ward", "ward (2)", "p10"]
    (record,) = file.records
    assert record.cells == ["0", "Sodium", "ICU", "3", "1.5"]
    assert (record.context, record.summary, record.site) == ({"WARD": "ICU"}, {"p10": 1.5}, "north")


def test_unknown_or_rival_headings_are_a_question():
    unknown, rivals = "Analyse;Eenheid\nNatrium;mmol/L\n", "term,Term\nSodium,Natrium\n"
    assert "“Analyse”, “Eenheid”" in str(refusal(unknown))
    assert records(unknown, columns={"term": "analyse", "unit": "Eenheid"})[0][2:4] == ("Natrium", "mmol/L")
    assert refusal(rivals).option == "columns"
    assert records(rivals, columns={"term": "Term"})[0].term == "Natrium"


def test_the_header_line_can_be_given():
    text = "a,b\nx,y\nSodium,1\n"
    assert [record.term for record in records(text, header_line=2, columns={"term": "x"})] == ["Sodium"]
    assert refusal(text, header_line=9).option == "header_line"


@pytest.mark.parametrize(
    ("text", "count"),
    [("1,234", 1234), ("1.234", 1234), ("1 234", 1234), ("12,000", 12000), ("12.0", 12), ("<10", 10), ("NULL", None)],
)
def test_counts(text, count):
    (record,) = records(f"term;count\nSodium;{text}\n")
    assert (record.result_count, record.note) == (count, "")


@pytest.mark.parametrize("text", ["many", "-3", "4,5", "1e400", "9" * 30])
def test_an_unreadable_count_is_noted_and_the_row_kept(text):
    (record,) = records(f"term;count\nSodium;{text}\n")
    assert (record.result_count, record.rejection) == (None, "")
    assert text in record.note


def test_the_decimal_mark_comes_from_the_file_or_from_the_user():
    def medians(*values, **options):
        text = "term;median\n" + "".join(f"Sodium;{value}\n" for value in values)
        return [record.summary["median"] for record in records(text, **options)]

    assert medians("4,5", "1,234", "1.234,5") == [4.5, 1.234, 1234.5]
    assert medians("4.5", "1,234", "<0.1") == [4.5, 1234, 0.1]
    assert medians("1,234", decimal=",") == [1.234]
    question = refusal("term;median\nSodium;7\nSodium;1,234\n")
    assert question.option == "decimal"
    assert "line 3" in str(question)


@pytest.mark.parametrize(
    ("text", "label", "note"),
    [
        ("excluded", "EXCLUDED", ""),
        ("2345–7", "2345-7", ""),
        ("N/A", "", ""),
        ("2345-8", "", "check digit"),
        ("Pending", "", "not a LOINC code"),
        ("7/1/1751", "1751-7", "date"),
        ("968472", "4551-8", "date"),
        ("-56064", "1746-7", "date"),
        ("Jul-51", "", "losing"),
        ("8/1/1751", "", "not a LOINC code"),
    ],
)
def test_a_label_never_stops_a_row(text, label, note):
    (record,) = records(f"term,loinc\nAlbumin,{text}\n")
    assert (record.label, record.rejection, bool(record.note)) == (label, "", bool(note))
    assert note in record.note


@pytest.mark.parametrize(
    ("in_loinc", "label", "note"),
    [({"1751-7", "1751-8"}, "1751-7", "had turned"), ({"1751-7", "2551-0", "3251-6", "4151-7"}, "", "1751-7, 4151-7")],
)
def test_a_date_that_lost_its_century_is_repaired_only_if_one_code_fits(in_loinc, label, note):
    (record,) = read_source_file(b"term,loinc\nA,Jul-51\n", None, Codebook(existing=in_loinc.intersection)).records
    assert (record.label, note in record.note) == (label, True)


def test_codes_keep_their_zeros_and_lose_their_padding():
    rows = records('code,term\n 007 ,A\n1.10,A\n"100\xa0",A\n="0042",A\n')
    assert [record.code for record in rows] == ["007", "1.10", "100", "0042"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_the_encoding_is_found_however_late_it_shows(encoding):
    content = "term,unit,remark\n" + f"Sodium,g,{'word ' * 900}\n" * 1000 + "Creatinine,µmol/L,\n"
    assert records(content.encode(encoding))[-1].unit == "µmol/L"


@given(st.text("µ°é±²×ß€– %+1a", min_size=1, max_size=8), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_symbols_are_not_taken_for_another_encoding(unit, encoding):
    assert records(f"term,unit\nA,{unit}\n".encode(encoding))[0].unit == unit.strip()


def test_a_file_joined_from_two_encodings_has_its_garbled_rows_pointed_out():
    rows = records("term,unit\nIron,µmol/L\n".encode() + "Zinc,µmol/L\nSÃO,\n".encode("cp1252"))
    assert ["looks garbled" in record.note for record in rows] == [True, False, False]


CELL = st.sampled_from(["", "Total", "term", "3", "1,234", "4,5", "12.000", "2345-7", "=x"])


@given(st.lists(st.lists(CELL, max_size=7), max_size=9))
def test_a_file_reads_alike_whole_and_in_parts(rows):
    def outcome():
        try:
            return records(as_text([["term", "count", "", "median", "loinc"], *rows], delimiter=";"), header_line=1)
        except FileError as error:
            return str(error)

    whole = outcome()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(table, "PART_ROWS", 2)
        assert outcome() == whole


def test_no_suitable_code_teaches_nothing():
    rows = records("term,loinc,exclusion reason\nA,EXCLUDED,No suitable code\nB,EXCLUDED,not_a_test\n")
    assert [record.training_label for record in rows] == ["", "EXCLUDED"]


def test_rejected_rows_give_their_line_and_reason():
    text = f'term,unit,count\n"Two\nlines",g,1\n,g,1\n\nA,B,g,1\nterm,unit,count\n{"x" * 501},g,1\nFine,g,1\n'
    expected = {2: "", 3: "no term", 5: "4 cells", 6: "repeats the header", 7: "500 characters", 8: ""}
    found = {record.line: record.rejection for record in records(text)}
    assert found.keys() == expected.keys()
    assert all(reason in found[line] and bool(reason) == bool(found[line]) for line, reason in expected.items())


@pytest.mark.parametrize(("count", "is_rejected"), [(30, True), (7, False), ("", False)])
def test_a_last_row_called_total_is_rejected_only_if_it_adds_up(count, is_rejected):
    assert bool(records(f"term,count\nFree,10\nBound,20\nTotal,{count}\n")[-1].rejection) == is_rejected


def test_a_short_last_line_is_rejected_but_short_lines_throughout_are_not():
    assert [bool(r.rejection) for r in records("term,unit,count\nA,g,1\nB,g,2\nThe end\n")] == [False, False, True]
    assert not any(record.rejection for record in records("term,unit,count\nA\nB,g,2\nC\n"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"term,unit\n", "no rows"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0", "binary"),
        (b"PK\x03\x04 and no more", "damaged"),
        (b'term,unit\nSodium,g\n"Glucose,g\nUrea,g\n', "Line 3 opens a quotation mark"),
        (b'term,unit\n"Glucose,g\n"Urea, blood",g\n', "Line 2 opens a quotation mark"),
        (b"term\n" + b"x" * 2**22, "million characters"),
        (b"term" + b",x" * 600 + b"\nSodium\n", "500 columns"),
        (workbook(Wide=[["term", *"x" * 600], ["Sodium"]]), "500 columns"),
        (workbook(Empty=[]), "empty"),
        (workbook(Far=[["term"], *[[]] * 10_000, [None] * 16_000 + ["x"]]), "stray cells"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_names_its_cause(content, cause):
    assert cause in str(refusal(content))


@pytest.mark.parametrize(
    "rows",
    [[["term"], *[[]] * 200_000, [None] * 400 + ["x"]], [["x" * 30_000] * 100] * 100],
    ids=["a stray cell", "one long text in every cell"],
)
def test_a_small_workbook_cannot_fill_the_memory(rows, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WORKBOOK_MEMORY_MB", 60)
    assert "over 60 MB of memory" in str(refusal(workbook(Tests=rows)))
    assert records(workbook(Tests=[["term"], ["Sodium"]]))[0].term == "Sodium"


def test_a_workbook_that_unpacks_too_far_is_not_opened(monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_MB", 0)
    assert "unpacks to over" in str(refusal(workbook(Tests=[["term"], ["Sodium"]])))


def test_limits():
    with pytest.raises(FileError, match="cells"):  # even by a preview, which reads only the first rows
        table.Table(io.BytesIO(b"term" + b",x" * 99 + b"\na" * 600_000), ReadOptions(), limit=10)
    assert "2,500,000 rows" in str(refusal(b"term\n" + b"a\n" * limits.MAX_ROWS))
    with pytest.raises(FileError, match="500 MB"):
        limits.refuse_large_file(501 * 2**20)


def test_files_as_their_makers_published_them(shared):
    folder = shared / "data" / "as-received"
    mimic = records((folder / "d_labitems_to_loinc.csv").read_bytes())
    assert (len(mimic), sum(bool(r.rejection) for r in mimic), sum(not r.label for r in mimic)) == (1630, 4, 230)
    labcorp = records((folder / "labcorp_compendium.xlsx").read_bytes())
    assert (len(labcorp), len({record.code for record in labcorp})) == (23427, 6731)
    assert (labcorp[0].line, labcorp[0].code, labcorp[0].label) == (7, "001149", "3026-2")
