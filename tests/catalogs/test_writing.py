import csv
import io
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalogs.files.reader import read_source_file
from catalogs.files.writer import csv_chunks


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
