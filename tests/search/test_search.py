import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalogs.loinc.index import open_index
from catalogs.loinc.search import search, siblings
from review.demo.catalog import common_tests, write_loinc_csv

DEPRECATED, SURVEY = "90001-1", "90002-2"


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    """The demo catalog, with a made-up deprecated twin of its commonest term and a made-up survey question."""
    path = tmp_path_factory.mktemp("search") / "Loinc.csv"
    write_loinc_csv(path)
    rows = list(csv.DictReader(path.read_text().splitlines()))
    rows.append(rows[0] | {"LOINC_NUM": DEPRECATED, "STATUS": "DEPRECATED"})
    rows.append({"LOINC_NUM": SURVEY, "LONG_COMMON_NAME": "Trouble sleeping", "CLASSTYPE": "4"})
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, [*rows[0], "STATUS", "CLASSTYPE"])
        writer.writeheader()
        writer.writerows(rows)
    return open_index(path, path.parent)


def codes(terms):
    return [term.code for term in terms]


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("glucose", "2345-7"),
        ("spinal GLUC", "2342-4"),
        ("Na", "2951-2"),
        ("hgb", "718-7"),
        ("a1c", "4548-4"),
        ("alat", "1742-6"),
        ("ca125", "10334-1"),
        ("19-9", "24108-3"),
        ("neut %", "770-8"),
        ("neut #", "751-8"),
        ("glucose molar", "14749-6"),
        ("potasium", "2823-3"),
        ("hemaglo", "718-7"),
        ("ferirtin", "2276-4"),
        (" 2345-7 ", "2345-7"),
        ("2345", "2345-7"),
        ("1474", "14749-6"),
        ("sleep", SURVEY),
        (DEPRECATED, DEPRECATED),
    ],
)
def test_the_first_result(index, query, first):
    assert search(index, query)[0].code == first


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("glucose system:csf", {"2342-4"}),
        ("glucose system:serum property:SCnc", {"14749-6"}),
        ('System:"pleural fluid" component:alb', {"1748-3"}),
        ("glucose system: urine method:none", {"2350-7"}),
        ("method:strip component:glucose system:", {"25428-4"}),
        ("component:urine", set()),
        ("glucose xylophone", set()),
        ("", set()),
    ],
)
def test_every_word_and_filter_must_match(index, query, found):
    assert set(codes(search(index, query))) == found


def test_deprecated_terms_come_last(index):
    assert search(index, "sodium", limit=None)[-1].code == DEPRECATED


def test_every_term_is_found_by_its_own_name(index):
    assert [test.code for test in common_tests() if test.code not in codes(search(index, test.long_name, 5))] == []


@given(st.text() | st.lists(st.sampled_from(["system:", '"', "s", "2", "-", " ", "%", "blood", "İ"])).map("".join))
def test_a_limit_only_cuts_the_list_short(index, query):
    assert search(index, query, limit=3) == search(index, query, limit=None)[:3]


@pytest.mark.parametrize(
    ("code", "axis", "nearest"),
    [
        ("2345-7", "property", ["14749-6"]),
        ("2160-0", "system", ["38483-4", "2161-8"]),
        ("2955-3", "time", ["2956-1"]),
        ("6690-2", "method", ["26464-8"]),
        ("26464-8", "method", ["6690-2"]),
        ("2955-3", "system", ["2951-2", "2947-0"]),
        ("2345-7", "method", []),
        ("1-8", "system", []),
    ],
)
def test_siblings_differ_on_one_axis_and_are_not_deprecated(index, code, axis, nearest):
    assert codes(siblings(index, code, axis)) == nearest
