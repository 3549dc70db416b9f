"""A row's specimen, as laboratory systems write it. The rows are model-labelled."""

import pytest

from predictions.engine.checks.base import Verdict
from predictions.engine.checks.registry import check_code
from predictions.engine.records import Row


@pytest.mark.parametrize(
    ("code", "plain"),
    [("S", "Serum"), ("Gold top tube", "Serum"), ("U", "Urine"), ("24U", "24 hour urine"), ("PLR", "Pleural fluid")],
)
def test_a_code_or_a_tube_counts_as_its_specimen(suggest, code, plain):
    assert suggest(Row("Urate", "mg/dL", specimen=code)) == suggest(Row("Urate", "mg/dL", specimen=plain))


@pytest.mark.parametrize(
    ("row", "system"),
    [
        (Row("Magnesium", "mg/dL", specimen="Erythrocytes"), "RBC"),
        (Row("Zinc, RBC", "ug/dL", "Zinc, RBC and plasma"), "RBC"),
        (Row("Potassium", "mmol/L", specimen="Blood, Venous"), "Ser/Plas"),
        (Row("Potassium", "mmol/L", "Renal panel", "Venous blood"), "Ser/Plas"),
        (Row("Potassium", "mmol/L", "VBG", "Blood, Venous"), "BldV"),
        (Row("pCO2", "mmHg", specimen="Blood, Mixed venous"), "BldMV"),
        (Row("pCO2", "mmHg", "Art blood gas"), "BldA"),
        (Row("pCO2-V", "mmHg"), "BldV"),
        (Row("Chloride RU", "mmol/L"), "Urine"),
        (Row("Lipase Ascit", "U/L"), "Periton fld"),
        (Row("Blood", panel="Urinalysis"), "Urine"),
        (Row("ALT", "U/L", "Liver panel with urinalysis"), "Ser/Plas"),
        (Row("Birch IgE", "kU/L", "Respiratory allergy profile"), "Ser"),
        (Row("Baby ABO/Rh"), "Bld^Newborn"),
    ],
)
def test_the_suggestion_is_for_the_rows_specimen(real_index, suggest, row, system):
    suggestion = suggest(row).suggestion
    assert real_index.term(suggestion).system == system
    assert Verdict.CONFLICTS not in [outcome.verdict for outcome in check_code(real_index, row, suggestion)]


@pytest.mark.parametrize(("term", "verdict"), [("FiO2", Verdict.UNKNOWN), ("PaO2/FiO2", Verdict.AGREES)])
def test_a_ventilators_field_is_not_of_the_blood_that_it_comes_with(real_index, term, verdict):
    outcomes = check_code(real_index, Row(term, "", "ABG", "Arterial blood"), "2708-6")
    assert [outcome.verdict for outcome in outcomes if outcome.check == "specimen"] == [verdict]
