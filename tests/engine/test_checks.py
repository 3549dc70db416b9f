import pytest

from predictions.engine.checks.base import Verdict
from predictions.engine.checks.registry import check_code, check_pairs
from predictions.engine.reading.same_test import RowFinder, group_key
from predictions.engine.records import Row


@pytest.mark.parametrize(
    ("row", "code", "check", "verdict"),
    [
        (Row("Glucose", "mg/dL"), "2345-7", "unit", "agrees"),
        (Row("Glucose", "mmol/L"), "2345-7", "unit", "conflicts"),
        (Row("Glucose", "furlongs"), "2345-7", "unit", "unknown"),
        (Row("pH", "units"), "5803-2", "unit", "agrees"),
        (Row("Creatinine", "g/24 h"), "2162-6", "timing", "agrees"),
        (Row("Creatinine", "g/24 h"), "2161-8", "timing", "conflicts"),
        (Row("Glucose", specimen="Blood"), "2345-7", "specimen", "agrees"),
        (Row("Glucose", panel="Urine chemistry"), "2345-7", "specimen", "conflicts"),
        (Row("Glucose, Serum", panel="Urine chemistry"), "2345-7", "specimen", "agrees"),
        (Row("Serum glucose", specimen="Urine"), "2345-7", "specimen", "conflicts"),
        (Row("Serum glucose", specimen="Urine"), "2350-7", "specimen", "conflicts"),
        (Row("Serum glucose", specimen="Blood"), "2345-7", "specimen", "agrees"),
        (Row("Blood", specimen="Urine"), "5794-3", "specimen", "agrees"),
        (Row("Glucose", specimen="Ascites"), "2347-3", "specimen", "agrees"),
        (Row("Glucose", panel="F panel"), "2345-7", "specimen", "unknown"),
        (Row("Mouse urine IgE"), "6181-2", "specimen", "unknown"),
        (Row("Glucose, qualitative"), "2345-7", "scale", "conflicts"),
        (Row("Oxycodone", "ng/mL"), "19642-8", "scale", "unknown"),
        (Row("T4, total"), "3024-7", "qualifiers", "conflicts"),
        (Row("Free T4"), "3024-7", "qualifiers", "agrees"),
        (Row("Oxycodone confirm"), "19642-8", "method", "conflicts"),
        (Row("SpO2", "%"), "2708-6", "method", "conflicts"),
        (Row("SGPT"), "1742-6", "component", "agrees"),
        (Row("Alb"), "1759-0", "component", "conflicts"),
        (Row("Alb ratio"), "1759-0", "component", "unknown"),
        (Row("Neutrophils", "%"), "770-8", "component", "agrees"),
        (Row("Sodium"), "2345-7", "component", "conflicts"),
        (Row("Sugar, unusual"), "2951-2", "component", "unknown"),
        (Row("Glucose"), "0-0", "status", "conflicts"),
    ],
)
def test_verdicts(real_index, row, code, check, verdict):
    assert {outcome.check: outcome.verdict for outcome in check_code(real_index, row, code)}[check] == verdict


@pytest.mark.parametrize(
    ("code", "word"), [("900001-1", "deprecated"), ("900003-3", "panel"), ("900004-4", "discouraged")]
)
def test_codes_that_cannot_stand_for_a_result_conflict(index, code, word):
    (conflict,) = (outcome for outcome in check_code(index, Row("Zorbitol"), code) if outcome.verdict == "conflicts")
    assert word in conflict.detail


def test_spelling_and_neutral_panels_do_not_split_a_group():
    assert group_key(Row("Glucose, fasting", "mg/dL", "BMP")) == group_key(Row("GLUCOSE  FASTING", "MG/DL", "CMP"))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (Row("Oxycodone", panel="Opiates, Urine"), Row("Oxycodone", panel="Opiates, Oral Fluid")),
        (Row("Oxycodone", panel="Opiate screen"), Row("Oxycodone", panel="Opiate confirmation")),
        (Row("D-dimer", "ng/mL{FEU}"), Row("D-dimer", "ng/mL{DDU}")),
        (Row("Glucose", panel="Fasting glucose"), Row("Glucose", panel="2 hour post prandial")),
        (Row("Glucose", panel="GTT, 1 hour"), Row("Glucose", panel="GTT, 2 hour")),
        (Row("Vancomycin", panel="Vancomycin peak"), Row("Vancomycin", panel="Vancomycin trough")),
        (Row("Result 2", code="1"), Row("Result 2", code="2")),
        (Row("Lymphs %"), Row("Lymphs #")),
        (Row("CD4+"), Row("CD4-")),
        (Row("WBC", "G/L"), Row("WBC", "g/L")),
        (Row("Na", site="north"), Row("Na", site="south")),
        (Row("鈣"), Row("鈉")),
    ],
)
def test_different_tests_are_not_grouped(one, other):
    assert group_key(one) != group_key(other)


def test_a_decision_bears_on_near_names_and_its_local_code():
    rows = [Row("CREATININE"), Row("Creatinin"), Row("Sodium"), Row("Krea", code="7")]
    finder = RowFinder()
    finder.add(dict(enumerate(rows)))
    assert finder.like([Row("Creatinine", code="7")]).tolist() == [0, 1, 3]


def test_a_seeming_prefix_that_belongs_to_the_name_counts_towards_the_component(real_index):
    code = real_index.column("code")[real_index.column("component").index("S-adenosylmethionine")]
    assert check_code(real_index, Row("S-adenosylmethionine"), code)[-1].verdict == Verdict.AGREES


def test_rows_that_are_checked_together_get_the_outcomes_that_each_gets_alone(index, north):
    rows = [example.row for example in north[0][:15]]
    codes = [*(example.label for example in north[0][:13]), "0-0", index.column("code")[-1]]
    pairs = [(row, code) for row in rows for code in codes]  # more than one batch
    together = check_pairs(index, pairs)
    assert together == [check_code(index, *pair) for pair in pairs]
    assert {outcomes[-1].verdict for outcomes in together} == set(Verdict)
