"""How names are read: their notations, panels, units and remarks. The rows are model-labelled."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalogs.loinc.draw_times import draw_minutes
from catalogs.loinc.structure import parse_structure
from catalogs.loinc.text import words
from predictions.engine.audit.auditor import audit
from predictions.engine.audit.risk import SUSPECT_FROM
from predictions.engine.checks.registry import check_code
from predictions.engine.reading.same_test import group_key
from predictions.engine.records import Example, Reason, Row
from predictions.engine.suggester import MAY_BE_ANOTHER_TEST, Suggester


@pytest.mark.parametrize(
    ("term", "panel", "named"),
    [
        ("NIT", "Urine dipstick", "Nitrite"),
        ("NIT", "Antibiotic sensitivities", "Nitrofurantoin"),
        ("CT", "STI NAAT panel", "Chlamydia trachomatis"),
        ("Normal forms", "Semen analysis, complete", "Spermatozoa Normal"),
        ("Interpretation", "Hemoglobin electrophoresis", "Hemoglobin pattern"),
    ],
)
def test_the_panel_says_what_a_short_name_means(real_index, conflicts, suggest, term, panel, named):
    suggestion = suggest(Row(term, panel=panel)).suggestion
    assert named in real_index.term(suggestion).long_name
    assert not conflicts(Row(term, panel=panel), suggestion)


@pytest.mark.parametrize(("row", "code"), [(Row("FT3", "pg/mL"), "3053-6"), (Row("FT4", "ng/dL"), "3026-2")])
def test_a_far_likelier_component_is_a_finding_without_a_conflict(real_index, row, code):
    (finding,) = audit(real_index, [Example(row, code)])
    assert finding.risk >= SUSPECT_FROM
    assert real_index.term(finding.suggestion).component.endswith(".free")


def test_a_listed_name_excuses_a_conflict_only_under_its_panel(conflicts):
    erythromycin = "18919-1"
    assert not conflicts(Row("ERY", panel="Susceptibilities"), erythromycin)
    assert conflicts(Row("ERY", panel="Blood count"), erythromycin)


@pytest.mark.parametrize(
    ("row", "named"),
    [
        (Row("PltClump"), "Platelet clump"),
        (Row("rFel d 1 IgE", "kU/L"), "Fel d) 1"),
        (Row("Insulin 1/2 hr", "uIU/mL"), "30 minutes"),
        (Row("Ceruloplasmin Qn S", "mg/dL"), "Ceruloplasmin"),
        (Row("Se Zn", "umol/L"), "Zinc [Moles/volume] in Serum"),
        (Row("Se, blood", "ug/L"), "Selenium"),
        (Row("UPHOS", "mg/dL"), "Phosphate [Mass/volume] in Urine"),
        (Row("H'toglobin", "g/L"), "Haptoglobin"),
        (Row("aHAV IgM"), "Hepatitis A virus IgM"),
        (Row("F.S.H.", "IU/L"), "Follitropin"),
        (Row("magnesium_mg_dl"), "Magnesium [Mass/volume]"),
        (Row("Noradrenal", "pg/mL"), "Norepinephrine"),
        (Row("Toxoplasma IgG/IgM"), "IgG+IgM"),
        (Row("VZV-M"), "IgM"),
        (Row("Measles lgM"), "IgM"),
        (Row("Ratio of CD4 to CD8"), "cells/CD3+CD8+"),
        (Row("c Antigen", panel="Rh phenotype"), "little c Ag"),
        (Row("Anti-B", panel="Forward grouping"), "B Ag"),
        (Row("cH+", "nmol/L", specimen="Arterial blood"), "Hydrogen ion"),
        (Row("CMVIgMAb"), "IgM"),
        (Row("Cortisol 1h30", "ug/dL"), "1.5 hours"),
        (Row("Insulin ½ hr", "uIU/mL"), "30 minutes"),
        (Row("Tobramycin (T)", "ug/mL"), "trough"),
        (Row("Copper, free", "ug/dL"), "Copper free"),
        (Row("IDH2 mutations"), "mutations found"),
        (Row("Lipase, ascites", "U/L", specimen="Fluid"), "Peritoneal fluid"),
        (Row("Insulin, not fasting", "uIU/mL"), "Insulin [Units/volume] in Serum or Plasma"),
        (Row("C14:1", "umol/L", "Acylcarnitines"), "(C14:1) ["),
        (Row("Valproate", "ug/mL", "Valproate, free and total"), "Valproate [Mass"),
        (Row("Basophils (x10^9/L)"), "Basophils [#/volume]"),
        (Row("Valproic free", "ug/mL"), "Valproate Free"),
        (Row("Trichrome stain", specimen="Stool"), "Trichrome stain"),
        (Row("Amylase, fluid", "U/L", specimen="Pleural"), "Pleural fluid"),
        (Row("Anion gap (w/ potassium)", "mmol/L"), "4Ions"),
        (Row("Creatinine, 24 hr", "mg/dL", "Creatinine clearance, urine"), "24 hour Urine"),
        (Row("HR HPV, not 16 or 18"), "31+33"),
        (Row("T.P.", "g/dL", specimen="Pleural fluid"), "Protein"),
        (Row("C4-DC", "umol/L", "Acylcarnitines"), "(C4-DC)"),
        (Row("Ca++", "mmol/L", "POC panel"), "Calcium.ionized"),
        (Row("Magnesium, RBC", "mg/dL", specimen="Blood"), "Red Blood Cells"),
        (Row("CD4/45RO", "%"), "CD45RO"),
        (Row("DQB1*0602"), "DQB1*06:02"),
        (Row("CrAg titer", specimen="CSF"), "Cryptococcus sp Ag"),
        (Row("B-hepatitis core IgM"), "Hepatitis B virus core"),
        (Row("FV:C", "%"), "factor V "),
        (Row("Fasting?", panel="Glucose tolerance"), "Fasting status"),
        (Row("CMV PCR, qualitative", specimen="Urine"), "in Urine"),
        (Row("Meth", "%", "Blood gas"), "Methemoglobin"),
        (Row("pH", panel="Cap blood gas"), "Capillary blood"),
        (Row("Glivec level", "ng/mL"), "Imatinib"),
        (Row("Garbanzo IgE", "kU/L"), "Chickpea"),
        (Row("Goodpasture antibody"), "Glomerular basement membrane"),
    ],
)
def test_a_notation_is_read_as_it_is_meant(real_index, suggest, row, named):
    assert named in real_index.term(suggest(row).suggestion).long_name


@pytest.mark.parametrize(
    ("row", "code"),
    [
        (Row("EBV nuclear antigen IgG", "U/mL"), "31374-2"),
        (Row("Hepatitis delta Ab"), "13248-0"),
        (Row("Factor X", "IU/dL"), "3218-5"),
        (Row("Haematocrit", "ratio"), "4544-3"),
        (Row("IgG synthesis rate", "mg/day"), "14116-8"),
        (Row("Ketones", "No units", specimen="Urine"), "49779-2"),
        (Row("dRVVT", "sec", "Mixing studies"), "75513-2"),
        (Row("Lymphocytes", "%", specimen="BAL"), "11031-2"),
        (Row("Type and Rh, baby"), "34474-7"),
    ],
)
def test_a_right_code_has_no_conflict(real_index, conflicts, row, code):
    assert code in real_index
    assert not conflicts(row, code)


@pytest.mark.parametrize(
    "name",
    [
        *("{} STAT", "{} (send out)", "ZZ{}", "{} w/ reflex to electrophoresis", "{} - Roche", "{} (Mayo)"),
        *("External {}", "{} result", "{} (inactive)", "40715 - {}", "{} [LAB115]"),
    ],
)
def test_remarks_on_handling_change_no_suggestion(suggest, name):
    remarked, plain = suggest(Row(name.format("Prealbumin"), "mg/dL")), suggest(Row("Prealbumin", "mg/dL"))
    assert (remarked.suggestion, remarked.confidence) == (plain.suggestion, plain.confidence)


def test_antigens_that_differ_in_letter_case_are_other_tests():
    assert group_key(Row("Anti-e")) != group_key(Row("Anti-E"))
    assert group_key(Row("ANTI-E")) == group_key(Row("Anti-E"))


def test_a_name_that_is_only_about_handling_is_still_no_test(suggest):
    assert suggest(Row("Send out fee")).reason == Reason.EXCLUDED


def test_the_size_of_a_unit_tells_a_free_hormone_from_the_total(real_index, suggest):
    components = [real_index.term(suggest(Row("T4", unit)).suggestion).component for unit in ("nmol/L", "pmol/L")]
    assert components == ["Thyroxine", "Thyroxine.free"]


def test_two_stains_are_two_tests_and_not_two_methods(real_index):
    (finding,) = audit(real_index, [Example(Row("Gram stain"), "11545-1")])  # the acid fast stain
    assert finding.risk >= SUSPECT_FROM
    assert "Gram stain" in real_index.term(finding.suggestion).long_name


def test_pre_in_a_panels_name_is_no_challenge(suggest):
    assert suggest(Row("Glucose", "mg/dL", "Pre-op bloods")).suggestion == "2345-7"


def test_a_plain_gfr_is_for_everyone(real_index, suggest):
    assert "among" not in real_index.term(suggest(Row("eGFR", "mL/min/1.73m2")).suggestion).long_name


def test_microalbumin_is_in_urine_unless_the_row_says_otherwise(real_index, suggest):
    rows = [Row("Microalbumin", "mg/L", specimen=specimen) for specimen in ("", "CSF")]
    assert [real_index.term(suggest(row).suggestion).system for row in rows] == ["Urine", "CSF"]


@pytest.mark.parametrize(("term", "at_si_site"), [("Creatinine", "SCnc"), ("Urate", "SCnc"), ("Ferritin", "MCnc")])
def test_a_sites_units_settle_a_row_that_has_none(real_index, suggest, term, at_si_site):
    rows = [Row(term, unit_system="si"), Row(term, unit_system="conventional"), Row(term, "mg/dL", unit_system="si")]
    assert [real_index.term(suggest(row).suggestion).property for row in rows] == [at_si_site, "MCnc", "MCnc"]


@pytest.mark.parametrize("name", ["Vexoquillamide", "Zorblaxin level"])
def test_the_nearest_word_is_not_offered_for_an_analyte_that_loinc_lacks(suggest, name):
    prediction = suggest(Row(name, "ng/mL"))
    assert (prediction.suggestion, prediction.confidence, prediction.reason) == ("", 0, Reason.NO_CANDIDATE)


@pytest.mark.parametrize(
    "row", [Row("Oxidized HDL", "mg/dL"), Row("Cortisol sulfate", "ug/dL"), Row("Ferritin antibody", "U/mL")]
)
def test_the_nearest_code_to_a_test_that_loinc_lacks_is_doubted_until_it_has_precedent(real_index, suggest, row):
    doubted = suggest(row)
    assert doubted.confidence < 0.5
    assert doubted.explanation == MAY_BE_ANOTHER_TEST
    (backed,) = Suggester(real_index, [Example(row, doubted.suggestion)]).suggest([row])
    assert backed.suggestion == doubted.suggestion
    assert backed.confidence > doubted.confidence
    assert backed.explanation != MAY_BE_ANOTHER_TEST


@pytest.mark.parametrize(
    ("text", "minutes"),
    [
        ("Glucose 1/2 hr", 30),
        ("GTT 1.5H", 90),
        ("Insulin 120'", 120),
        ("LH 0 min", 0),
        ("two hour glucose", 120),
        ("post 12H CFst", 0),
        ("30M pre XXX challenge", -30),
        ("Cortisol +30", 30),
        ("TSH -30 min", -30),
        ("TSH - 30 min", 30),
        ("Non-fasting glucose", None),
        ("Protein, 24 hr urine", None),
        ("Pre-albumin", None),
    ],
)
def test_draw_times(text, minutes):
    assert draw_minutes(text) == minutes


PIECES = [
    "CD4",
    "+",
    "-",
    "/",
    "non",
    "1/2",
    "hr",
    ".",
    "30",
    "min",
    "I",
    ":",
    "% of",
    "(",
    ")",
    "Se",
    "t'",
    "STAT",
    "w/rfx",
    "_mgdl",
]


@given(st.text(max_size=30) | st.lists(st.sampled_from(PIECES)).map(" ".join))
def test_any_name_has_a_structure_and_checks(real_index, name):
    structure = parse_structure(name)
    assert structure.designators.keys() | structure.negated <= set(words(name)) or any(map(str.isdigit, name))
    assert abs(draw_minutes(name) or 0) < 12 * 60
    assert check_code(real_index, Row(name, reference_range=name, answers=name), "2345-7")
