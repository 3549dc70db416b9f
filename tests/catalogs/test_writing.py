import csv
import io
import unicodedata
from itertools import count, islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalogs.files.csv_writer import csv_chunks
from catalogs.files.reader import read_source_file
from catalogs.files.xlsx_writer import CUT_MARK, workbook_chunks


def written(text, **options):
    return list(csv.reader(io.StringIO("".join(csv_chunks(["term"], [[text]], **options)), newline="")))[1][0]


@pytest.mark.parametrize("keep_signed_words", [False, True])
@pytest.mark.parametrize("text", ["=1+1", "@SUM(A1)", "+SUM(1)", "-2+cmd|' /C calc'!A0", " =A1", "\t=A1", "-[b]S!A1"])
def test_formulas_are_guarded(text, keep_signed_words):
    assert written(text, keep_signed_words=keep_signed_words) == f"'{text}"


@pytest.mark.parametrize("text", ["%", "+", "-", "+/-", "-0.71", "-70464", "5'-nucleotidase", "'quoted'"])
def test_units_and_numbers_stay_as_they_are(text):
    assert written(text) == text


def test_a_signed_word_is_guarded_unless_a_program_needs_it_unchanged():
    assert (written("-crp"), written("-crp", keep_signed_words=True)) == ("'-crp", "-crp")


cell = st.text("'=+-@%\",;|\n aµ1(") | st.text(st.characters(categories=["L", "N", "P", "S"]))
cells = cell.map(lambda text: unicodedata.normalize("NFC", text).strip()).filter(bool)


@given(st.lists(st.lists(cells, min_size=2, max_size=2), min_size=1, max_size=5), st.booleans())
def test_what_is_written_is_read_back(rows, keep_signed_words):
    text = "".join(csv_chunks(["term", "unit"], rows, keep_signed_words=keep_signed_words))
    assert [[record.term, record.unit] for record in read_source_file(text.encode()).records] == rows


ESCAPES = st.lists(st.sampled_from(["_x0041_", "_x005F", "_x000D_", "_", "x0041", "\x01", "<r>", "&amp;", "]]>"]))


@settings(max_examples=5, deadline=None)
@given(st.lists(cells | ESCAPES.map("".join).filter(bool), min_size=40, max_size=40))
def test_what_is_written_to_a_workbook_is_read_back(texts):
    texts = ["_x0041_", "_x005F_x0041_", "_x0041\x01", "a\tb\nc", *texts]
    content = b"".join(workbook_chunks(["term", "count"], [[text, 0] for text in texts]))
    assert [record.cells for record in read_source_file(content).records] == [[text, "0"] for text in texts]


def test_a_workbook_streams():
    numbers = count()
    assert len(list(islice(workbook_chunks(["count"], ([number] for number in numbers)), 12))) == 12
    assert 0 < next(numbers) < 50_000


def test_text_too_long_for_excel_says_that_it_was_cut():
    (record,) = read_source_file(b"".join(workbook_chunks(["term"], [["😀" * 20_000]]))).records
    assert record.term.endswith(CUT_MARK)
    assert len(record.term.encode("utf-16-le")) <= 2 * 32_767
