"""Small differences that make another test. The rows are model-labelled."""

import pytest

from predictions.engine.audit.auditor import audit
from predictions.engine.audit.risk import SUSPECT_FROM, Cause
from predictions.engine.records import Example, Row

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


@each_look_alike
def test_the_deciding_part_decides(real_index, suggest, conflicts, row, named, look_alike):
    suggestion = suggest(row).suggestion
    assert named in real_index.term(suggestion).long_name
    assert not conflicts(row, suggestion)


@each_look_alike
def test_a_look_alike_is_a_conflict_and_a_finding(real_index, row, named, look_alike):
    assert look_alike in real_index
    (finding,) = audit(real_index, [Example(row, look_alike)])
    assert (finding.cause, finding.risk >= SUSPECT_FROM) == (Cause.CONFLICT, True)
