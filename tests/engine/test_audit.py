import pytest

from predictions.engine.audit.auditor import audit
from predictions.engine.audit.risk import SUSPECT_FROM, Cause
from predictions.engine.records import Example, Row


def test_an_error_under_many_panels_cannot_vouch_for_itself(index):
    wrong = [Example(Row("Sodium", "mmol/L", f"panel {n}", "Serum"), "2823-3") for n in range(30)]  # potassium
    right = Example(Row("Chloride", "mmol/L", "", "Serum"), "2075-0")
    *findings, last = audit(index, [*wrong, right])
    assert {(finding.suggestion, finding.cause) for finding in findings} == {("2951-2", Cause.CONFLICT)}
    assert min(finding.risk for finding in findings) > 20 * last.risk
    assert (last.suggestion, last.cause) == ("2075-0", Cause.NONE)


def test_a_unit_conflict_is_a_finding_with_its_fix(index):
    (finding,) = audit(index, [Example(Row("Glucose", "mmol/L", specimen="Serum"), "2345-7")])
    assert (finding.cause, finding.suggestion) == (Cause.CONFLICT, "14749-6")
    assert finding.risk >= SUSPECT_FROM


def test_a_code_that_differs_only_in_method_is_kept(index):
    row = Row("WBC", "10*3/uL", "CBC", "Blood")
    for code in ("6690-2", "26464-8"):
        (finding,) = audit(index, [Example(row, code)])
        assert finding.suggestion == code
        assert finding.risk < SUSPECT_FROM


@pytest.mark.parametrize(
    ("row", "code"),
    [
        (Row("Amylase", "U/L", specimen="Pleural fluid"), "1795-4"),  # in body fluid
        (Row("Sodium", "mmol/L", "Blood gases", "Arterial blood"), "2947-0"),  # in blood
        (Row("Cortisol 0 min", "ug/dL", "ACTH stimulation"), "2143-6"),  # with no time
        (Row("Carnitine esters", "umol/L"), "14282-8"),  # acylcarnitine
        (Row("Chlamydia trachomatis NAAT", specimen="Urine"), "42931-6"),  # rRNA
        (Row("CD3-CD16+CD56+", "%"), "18267-5"),  # CD16+CD56+
    ],
)
def test_a_less_exact_or_otherwise_worded_code_for_the_same_test_is_no_finding(real_index, row, code):
    (finding,) = audit(real_index, [Example(row, code)])
    assert finding.risk < SUSPECT_FROM


@pytest.mark.parametrize(
    ("row", "code"),
    [
        (Row("Glucose", "mg/dL", specimen="CSF"), "2344-0"),  # in body fluid
        (Row("HIV 1 RNA, qualitative"), "44871-2"),  # proviral DNA
        (Row("hs-CRP", "mg/L"), "1988-5"),  # not the sensitive assay
        (Row("CD3+CD16+CD56+", "%"), "18267-5"),  # natural killer cells, and no T cells
    ],
)
def test_a_code_that_leaves_out_what_makes_another_test_is_a_finding(real_index, row, code):
    (finding,) = audit(real_index, [Example(row, code)])
    assert finding.risk >= SUSPECT_FROM


@pytest.mark.parametrize("label", ["900001-1", "no code"])
def test_an_unusable_code_is_certainly_wrong(index, label):
    (finding,) = audit(index, [Example(Row("Zorbitol", "mg/dL"), label)])
    assert (finding.risk, finding.cause, finding.suggestion) == (1, Cause.STATUS, "900002-2")


@pytest.mark.parametrize(("specimen", "expected"), [("Urine", "2350-7"), ("Serum", "2345-7")])
def test_loincs_replacement_is_proposed_only_where_it_suits_the_row(index, monkeypatch, specimen, expected):
    monkeypatch.setattr(index, "replacements", {"900001-1": ["2350-7"]})  # glucose in urine
    (finding,) = audit(index, [Example(Row("Glucose", "mg/dL", specimen=specimen), "900001-1")])
    assert finding.suggestion == expected


def test_the_odd_one_among_identical_rows_is_inconsistent(index):
    labels = ["2951-2", "2951-2", "2823-3"]
    findings = audit(index, [Example(Row("Lyte", "mmol/L", f"p{n}", code="7"), code) for n, code in enumerate(labels)])
    assert [finding.cause == Cause.INCONSISTENT for finding in findings] == [False, False, True]


def test_result_values_far_from_the_codes_others_are_a_cause(index):
    rows = [
        Row(f"Sodium {n}", "mmol/L", results=(("median", median),)) for n, median in enumerate([139, 140, 141, 4.1])
    ]
    findings = audit(index, [Example(row, "2951-2") for row in rows])
    assert [finding.cause == Cause.VALUES for finding in findings] == [False, False, False, True]


def test_a_code_that_was_copied_from_a_look_alike_row_is_not_vouched_for_by_that_row(real_index):
    bk_virus = "41479-7"
    history = [Example(Row("BK virus DNA quant", "copies/mL", specimen="Plasma"), bk_virus)]
    copied = Example(Row("JC virus DNA quant", "copies/mL", specimen="Plasma"), bk_virus)
    (finding,) = audit(real_index, [copied], history)
    assert finding.risk >= SUSPECT_FROM
    assert "JC virus" in real_index.term(finding.suggestion).long_name


def test_no_mappings_give_no_findings(index):
    assert audit(index, []) == []
