"""Small differences that make another test. The rows are model-labelled."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalogs.loinc.draw_times import draw_minutes
from catalogs.loinc.structure import parse_structure
from catalogs.loinc.text import words
from predictions.engine.audit.auditor import audit
from predictions.engine.audit.risk import SUSPECT_FROM, Cause
from predictions.engine.checks.base import Verdict
from predictions.engine.checks.registry import check_code
from predictions.engine.reading.same_test import group_key
from predictions.engine.records import Example, Reason, Row
from predictions.engine.suggester import MAY_BE_ANOTHER_TEST, Suggester

# A row, words that its suggestion's long name must have, and the code of a look-alike that a check must refute.
LOOK_ALIKES = {
    "letter": [
        (Row("FXII act", "%"), "factor XII ", "3226-8"),
        (Row("25-OH D3", "ng/mL"), "D3 [", "49054-0"),
        (Row("Troponin I high sens", "ng/L"), "Troponin I", "67151-1"),
        (Row("Coxsackie B type 5 titer"), "B5", "5106-0"),
        (Row("Influenza A Ag", panel="Influenza A+B", specimen="Nasopharynx"), "virus A Ag", "24015-0"),
        (Row("Factor IX activity", "%"), "factor IX", "3209-4"),
    ],
    "negation": [
        (Row("Cholesterol, Non-HDL", "mg/dL"), "non HDL", "2085-9"),
        (Row("HDL Chol", "mg/dL"), "in HDL", "43396-1"),
        (Row("Uncorrected calcium", "mg/dL"), "Calcium [Mass/volume] in", "46099-8"),
        (Row("Calcium", "mg/dL"), "Calcium [Mass/volume] in", "17863-2"),
        (Row("pO2", "mmHg", specimen="Arterial blood"), "Oxygen [Partial pressure] in", "19255-9"),
        (Row("Total cholesterol", "mg/dL"), "Cholesterol [Mass", "2085-9"),
    ],
    "population": [
        (Row("GFR, African-American", "mL/min/1.73m2"), "among black", "48642-3"),
        (Row("GFR non-African American", "mL/min/1.73m2"), "among non black", "48643-1"),
    ],
    "ratio": [
        (Row("PTT ratio"), "actual/normal", "14979-9"),
        (Row("CD3+CD4+ cells", "%"), "cells/cells", "54218-3"),
        (Row("LDL:HDL ratio"), "in LDL/Cholesterol in HDL", "16616-5"),
        (Row("HDL/LDL Ratio"), "in HDL/Cholesterol in LDL", "11054-4"),
    ],
    "part": [
        (Row("Alk phos, liver iso", "U/L"), "phosphatase.liver", "6768-6"),
        (Row("CK, total", "U/L", "CK and CK-MB"), "Creatine kinase [", "32673-6"),
        (Row("Iron bind cap", "ug/dL"), "capacity [", "2501-5"),
        (Row("Lymphocytes, variant", "%"), "Variant lymphocytes", "736-9"),
        (Row("Unsaturated iron binding capacity", "ug/dL"), "unsaturated", "2500-7"),
        (Row("Urea nitrogen/Creatinine"), "Urea nitrogen/Creatinine", "3094-0"),
    ],
    "opposites": [
        (Row("Closure time Col/ADP", "s"), "Adenosine", "24471-5"),
        (Row("Quantiferon Nil", "IU/mL"), "interferon background", "71774-4"),
        (Row("PT 1:1 mix", "sec"), "(PT) factor substitution", "5946-9"),
        (Row("LDL, calculated", "mg/dL"), "calculation", "18262-6"),
        (Row("Antiglobulin test, direct"), "Direct antiglobulin", "1008-2"),
        (Row("Casts, coarse granular", "/lpf"), "Coarse Granular", "32680-1"),
    ],
    "sum": [
        (Row("Fluoxetine + Norfluoxetine", "ng/mL"), "+Norfluoxetine", "3868-7"),
        (Row("25-OH Vit D2", "ng/mL"), "hydroxyvitamin D2 [", "62292-8"),
        (Row("Imipramine + desipramine", "ng/mL"), "Imipramine+Desipramine", "3690-5"),
        (Row("HSV 1+2 IgG"), "1+2 IgG", "5206-8"),
        (Row("HSV 1/2 IgM"), "1+2 IgM", "40466-5"),
        (Row("Toxoplasma IgM"), "IgM Ab", "17717-0"),
        (Row("Nordoxepin", "ng/mL", "Doxepin and metabolite"), "Nordoxepin [", "3582-4"),
        (Row("Norclozapine", "ng/mL", "Clozapine level"), "Norclozapine [", "12375-2"),
    ],
    "count, share or ratio": [
        (Row("Eosinophils #", specimen="Pleural fluid"), "[#/volume]", "30379-2"),
        (Row("Free PSA %"), "Free/Prostate", "10886-0"),
        (Row("Monocytes %"), "Monocytes/Leukocytes", "742-7"),
        (Row("Thyroxine free index"), "free index", "3024-7"),
        (Row("Albumin", specimen="Serum"), "Albumin [", "1759-0"),
    ],
    "sign": [
        (Row("CD3-CD16+CD56+ abs", "/uL"), "CD3-CD16+CD56+", "42188-3"),
        (Row("CD27+CD45RA- (% of CD4)", "%"), "CD27+CD45RA- cells/CD3+CD4+", "80704-0"),
        (Row("CD19 cells", "%"), "CD19", "8124-0"),
        (Row("CD8pos lymphocytes", "%"), "CD8", "8123-2"),
        (Row("CD3(-)CD16(+)CD56(+)", "%"), "CD3-CD16+CD56+", "42189-1"),
        (Row("CD8 CD27+CD45RA-", "%"), "CD27+CD45RA- cells/CD3+CD8+", "80704-0"),
        (Row("CD3 abs", "/uL"), "CD3 cells", "24467-3"),
    ],
    "method": [
        (Row("Culture, blood"), "by Culture", "17934-1"),
        (Row("Antithrombin antigen", "%"), "Antithrombin Ag", "27811-9"),
        (Row("Group B strep PCR"), "NAA", "586-8"),
        (Row("Streptomycin 2000", panel="Enterococcus MIC"), "High potency", "18982-9"),
        (Row("Streptomycin", panel="Susceptibilities"), "Streptomycin [Susceptibility]", "18983-7"),
        (Row("dRVVT", "sec"), "dRVVT in", "75513-2"),
        (Row("MTHFR genotype"), "MTHFR gene", "13965-9"),
        (Row("VDRL, qualitative", specimen="Serum"), "[Presence]", "50690-7"),
    ],
    "antibody": [(Row("Anti-insulin", "U/mL"), "Insulin Ab", "20448-7")],
    "activity": [(Row("Antithrombin activity", "%"), "Antithrombin actual", "27812-7")],
    "role": [
        (Row("Date of last dose", panel="Vancomycin trough"), "Date last dose", "4089-9"),
        (Row("NRAS mutations"), "mutations found", "21720-8"),
        (Row("Chlamydia specimen source"), "Specimen source", "21613-5"),
        (Row("Urine protein total volume", "mL", "24 hour urine"), "olume of 24 hour Urine", "2889-4"),
    ],
    "time": [
        (Row("Cortisol 4 PM", "ug/dL"), "PM", "48105-1"),
        (Row("Glucose 120 min", "mg/dL", "OGTT"), "2 hours", "20438-8"),
        (Row("Glucose 1 hr (50 g)", "mg/dL"), "50 g", "1507-3"),
        (Row("Fat, 72 hr stool", "g/24h"), "72 hour", "16142-2"),
        (Row("Cortisol 08:00", "ug/dL"), "AM", "9812-9"),
        (Row("Aldosterone, lying", "ng/dL"), "supine", "1768-1"),
        (Row("CSF RBC tube 4", "/uL"), "4th tube", "76673-3"),
        (Row("Methotrexate 48 hr", "umol/L"), "48 hours post dose", "51600-5"),
        (Row("Gentamicin trough", "ug/mL"), "trough", "3663-2"),
        (Row("Urea nitrogen post dialysis", "mg/dL"), "post dialysis", "11065-0"),
        (Row("Stool occult blood, card 2"), "2nd specimen", "14565-6"),
    ],
    "specimen": [
        (Row("ABO/Rh", specimen="Blood"), "in Blood", "34474-7"),
        (Row("Biotinidase", "U/L"), "Enzymatic activity", "46761-3"),
        (Row("Cath tip culture"), "Catheter tip", "606-4"),
        (Row("Phenylalanine", "umol/L", specimen="Dried blood spot"), "DBS", "14875-9"),
        (Row("Anaerobic blood culture"), "Anaerobe culture", "17928-3"),
        (Row("Hemoglobin", "g/dL", specimen="Blood"), "in Blood", "61180-6"),
        (Row("Folate", "ng/mL", specimen="RBC"), "Red Blood Cells", "2284-8"),
        (Row("Folate", "ng/mL", specimen="Serum"), "Serum", "2283-0"),
        (Row("ABO and Rh"), "ABO and Rh group [Type] in Blood", "90906-9"),
    ],
    "context": [
        (Row("P", "mg/dL", "Bone profile"), "Phosphate", "2823-3"),
        (Row("PCT", "%", "CBC"), "Plateletcrit", "33959-8"),
        (Row("Hepatitis C NAT"), "RNA", "16128-1"),
        (Row("Sodium", "mmol/L"), "Sodium", "2823-3"),
        (Row("Triglycerides", "mg/dL", specimen="Ascites"), "Triglyceride", "2347-3"),
        (Row("Adiponectin fasting, week 2", "ug/mL"), "Adiponectin", "1558-6"),
        (Row("APTT", "sec"), "aPTT", "5902-2"),
        (Row("ALT", "U/L"), "Alanine aminotransferase", "1920-8"),
    ],
    "unit": [
        (Row("Epithelial cells", "/LPF", specimen="Urine"), "low power field", "5787-7"),
        (Row("Direct renin", "mIU/L"), "Units/volume", "2915-7"),
        (Row("hCG, serum", "Pos/Neg"), "Presence", "19080-1"),
        (Row("Urea", "millimole per litre"), "Moles/volume", "3091-6"),
        (Row("Glucose (mmol/L)"), "Moles/volume", "2345-7"),
        (Row("D-dimer", "ng/mL{DDU}"), "DDU", "48065-7"),
        (Row("Cardiolipin antibody", "MPL"), "IgM", "3181-5"),
        (Row("Peanut IgE", "kU/L"), "Units/volume", "102501-4"),
        (Row("hCG", "MoM"), "[Multiple of the median]", "19080-1"),
    ],
    "other columns": [
        (Row("Hep B surface Ab", answers="Reactive; Nonreactive"), "Presence", "16935-9"),
        (Row("Creatinine", reference_range="60 - 110 umol/L"), "Moles/volume", "2160-0"),
        (Row("Rubella IgG", result_type="Numeric", answers="0.3; 4.1"), "Units/volume", "25514-1"),
        (Row("Neutrophils", "%", method="Manual"), "Manual count", "770-8"),
    ],
}
each_look_alike = pytest.mark.parametrize(
    ("row", "named", "look_alike"),
    [pytest.param(*case, id=f"{kind}: {case[0].term}") for kind, cases in LOOK_ALIKES.items() for case in cases],
)


@pytest.fixture(scope="module")
def suggest(real_index):
    suggester = Suggester(real_index, [])
    return lambda row: suggester.suggest([row])[0]


def conflicts(index, row, code):
    return [outcome.detail for outcome in check_code(index, row, code) if outcome.verdict == Verdict.CONFLICTS]


@each_look_alike
def test_the_deciding_part_decides(real_index, suggest, row, named, look_alike):
    suggestion = suggest(row).suggestion
    assert named in real_index.term(suggestion).long_name
    assert not conflicts(real_index, row, suggestion)


@each_look_alike
def test_a_look_alike_is_a_conflict_and_a_finding(real_index, row, named, look_alike):
    assert look_alike in real_index
    (finding,) = audit(real_index, [Example(row, look_alike)])
    assert (finding.cause, finding.risk >= SUSPECT_FROM) == (Cause.CONFLICT, True)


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
def test_the_panel_says_what_a_short_name_means(real_index, suggest, term, panel, named):
    suggestion = suggest(Row(term, panel=panel)).suggestion
    assert named in real_index.term(suggestion).long_name
    assert not conflicts(real_index, Row(term, panel=panel), suggestion)


@pytest.mark.parametrize(("row", "code"), [(Row("FT3", "pg/mL"), "3053-6"), (Row("FT4", "ng/dL"), "3026-2")])
def test_a_far_likelier_component_is_a_finding_without_a_conflict(real_index, row, code):
    (finding,) = audit(real_index, [Example(row, code)])
    assert finding.risk >= SUSPECT_FROM
    assert real_index.term(finding.suggestion).component.endswith(".free")


def test_a_listed_name_excuses_a_conflict_only_under_its_panel(real_index):
    erythromycin = "18919-1"
    assert not conflicts(real_index, Row("ERY", panel="Susceptibilities"), erythromycin)
    assert conflicts(real_index, Row("ERY", panel="Blood count"), erythromycin)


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
def test_a_right_code_has_no_conflict(real_index, row, code):
    assert code in real_index
    assert not conflicts(real_index, row, code)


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
