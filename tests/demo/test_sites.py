from collections import Counter
from random import Random

from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import OSA

from catalogs.files.reader import read_source_file
from review.demo.catalog import common_tests
from review.demo.mess import mistype
from review.demo.months import CANCER_CENTER, HOSPITAL, NORTHERN_LAB, made_up_months
from review.demo.sites import as_csv, catalogue, offered_tests, with_wrong_mappings


def lines_of(habits):
    return list(catalogue(habits, offered_tests(habits), Random(0)))


def test_a_seed_always_gives_the_same_rows():
    assert made_up_months(Random(3)) == made_up_months(Random(3)) != made_up_months(Random(4))


def test_a_site_reports_glucose_by_mass_or_by_moles_and_sodium_by_moles():
    conventional, si = ({line.loinc for line in lines_of(habits)} for habits in (HOSPITAL, NORTHERN_LAB))
    assert conventional & {"2345-7", "14749-6", "2951-2"} == {"2345-7", "2951-2"}
    assert si & {"2345-7", "14749-6", "2951-2"} == {"14749-6", "2951-2"}


def test_a_site_keeps_its_habits():
    lines = lines_of(CANCER_CENTER)
    assert max(len(line.term) for line in lines) == CANCER_CENTER.width
    assert all(line.term == line.term.upper() and not line.specimen for line in lines)
    assert max(Counter(line.code for line in lines).values()) == CANCER_CENTER.most_panels


def test_a_wrong_mapping_is_a_look_alike_under_every_panel():
    lines = lines_of(HOSPITAL)
    spoiled = with_wrong_mappings(lines, 0.2, Random(0))
    component = {test.code: test.component for test in common_tests()}
    changes = [(old.loinc, new.loinc) for old, new in zip(lines, spoiled, strict=True) if old != new]
    assert changes
    assert all(component[old] == component[new] for old, new in changes)
    assert len({(line.code, line.loinc) for line in spoiled}) == len({line.code for line in spoiled})


def test_the_reader_takes_every_row_and_column():
    lines = lines_of(NORTHERN_LAB)
    records = read_source_file(as_csv(lines, labelled=True)).records
    read = [(r.site, r.code, r.term, r.unit, r.panel, r.specimen, r.result_count, r.label) for r in records]
    assert read == [(*line[:7], line.loinc) for line in lines]
    assert set(records[0].summary) == {"p5", "median", "p95"}
    assert not any(record.label for record in read_source_file(as_csv(lines, labelled=False)).records)


@given(st.text("abcXYZ 1", max_size=30), st.randoms())
def test_a_typo_is_at_most_one_slip(text, dice):
    assert OSA.distance(text, mistype(text, dice)) <= 1
