from collections import Counter

from catalogs.loinc.release import read_release
from review.demo.catalog import common_tests, write_loinc_csv

FACTS = ("component", "property", "time", "system", "scale", "method", "loinc_class", "long_name")


def test_every_fact_agrees_with_loinc(loinc_zip):
    official = read_release(loinc_zip).terms.set_index("code")
    for test in common_tests():
        term = official.loc[test.code]
        assert [getattr(test, fact) for fact in FACTS] == [term[fact] for fact in FACTS], test.code
        assert test.unit in [unit.strip() for unit in term["example_units"].split(";")], test.code


def test_it_reads_as_a_release(tmp_path):
    write_loinc_csv(tmp_path / "Loinc.csv")
    terms = read_release(tmp_path / "Loinc.csv").terms.set_index("code")
    assert len(terms) >= 300
    assert terms.loc["2345-7", "long_name"] == "Glucose [Mass/volume] in Serum or Plasma"


def test_most_tests_have_a_confusable_sibling():
    per_component = Counter(test.component for test in common_tests())
    assert sum(count for count in per_component.values() if count > 1) > len(common_tests()) / 2


def test_a_sibling_inherits_local_names():
    tests = {test.code: test for test in common_tests()}
    assert tests["14749-6"].local_names == ("Glucose", "Glu", "Gluc")
    assert all(test.local_names for test in tests.values())
