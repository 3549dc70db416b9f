"""Leaving words out, classes, and the names for a method or a panel that LOINC does not give."""

import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalogs.loinc.index import open_index
from catalogs.loinc.search import as_plain_words, search

COLUMNS = ("LOINC_NUM", "LONG_COMMON_NAME", "SYSTEM", "METHOD_TYP", "CLASS", "RELATEDNAMES2")
TERMS = [
    ("1-1", "Glucose [Mass/volume] in Serum or Plasma", "Ser/Plas", "", "CHEM", "Random; Sugar"),
    ("2-2", "Glucose [Mass/volume] in Urine", "Urine", "", "CHEM", "Sugar"),
    ("3-3", "Glucose [Presence] in Urine by Test strip", "Urine", "Test strip", "UA", ""),
    ("4-4", "Glucose [Mass/volume] in Serum or Plasma --1 hour post meal", "Ser/Plas", "", "CHAL", ""),
    ("5-5", "Walnut IgE Ab [Units/volume] in Serum", "Ser", "", "ALLERGY", ""),
    ("6-6", "Walnut IgE Ab [Presence] in Serum by Radioallergosorbent test (RAST)", "Ser", "RAST", "ALLERGY", ""),
    ("7-7", "Renal function 1998 panel - Serum or Plasma", "Ser/Plas", "", "PANEL.CHEM", ""),
    ("8-8", "Renal function 2000 panel - Serum or Plasma", "Ser/Plas", "", "PANEL.CHEM", ""),
    ("9-9", "US Carotid arteries -right", "Neck", "US", "RAD", ""),
]


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    path = tmp_path_factory.mktemp("narrowing") / "Loinc.csv"
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(
            [
                (*COLUMNS, "COMPONENT", "PROPERTY", "TIME_ASPCT", "SCALE_TYP"),
                *((*term, term[1].split()[0], "MCnc", "Pt", "Qn") for term in TERMS),
            ]
        )
    return open_index(path, path.parent)


def found(index, query):
    return [term.code for term in search(index, query, limit=None)]


@pytest.mark.parametrize(
    ("query", "codes"),
    [
        ("glucose -urine", "1-1 4-4"),
        ("-URINE glucose -meal", "1-1"),
        ('glucose -"test strip"', "1-1 2-2 4-4"),
        ("glucose -system:urine -class:chal", "1-1"),
        ("glucose –specimen:urine —class:“chal”", "1-1"),
        ("glucose method:none -system: urine", "1-1 4-4"),
        ("glucose system: -urine", "1-1 4-4"),
        ("glucose -uri", "1-1 2-2 3-3 4-4"),
        ("glucose -random", "1-1 2-2 3-3 4-4"),
        ("glucose -", "1-1 2-2 3-3 4-4"),
        ("glucose --1 hour", "4-4"),
        ("-urine", ""),
        ("glucose class:chem", "1-1 2-2"),
        ("Class: allergy", "5-5 6-6"),
        ("class:panel.chem", "7-7 8-8"),
        ("class:chem -class:panel", "1-1 2-2"),
        ("walnut class", "6-6"),
        ("glucose dipstick", "3-3"),
        ("method:dipstick", "3-3"),
    ],
)
def test_what_a_query_finds(index, query, codes):
    assert sorted(found(index, query)) == codes.split()


def test_initials_find_a_panel_and_its_latest_edition_first(index):
    assert found(index, "RFP") == found(index, "rfp serum") == ["8-8", "7-7"]


@pytest.mark.parametrize(("code", "name"), [term[:2] for term in TERMS])
def test_a_pasted_long_name_leaves_nothing_out(index, code, name):
    assert code in found(index, name)


def test_a_rows_name_is_only_words(index):
    assert sorted(found(index, as_plain_words("Glucose -Urine"))) == ["2-2", "3-3"]
    assert found(index, as_plain_words("Class: Walnut")) == ["6-6"]


@given(st.text() | st.lists(st.sampled_from(["class:", "system:", '"', "-", "%", "urine", "1"])).map("".join))
def test_leaving_a_word_out_only_shortens_the_list(index, word):
    kept = found(index, f"glucose -x{''.join(word.split()).replace(':', '')}")
    assert kept == [code for code in found(index, "glucose") if code in kept]
    assert set(found(index, f"-urine {word}")).isdisjoint({"2-2", "3-3"})
