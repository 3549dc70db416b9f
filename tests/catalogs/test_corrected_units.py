import pytest

from catalogs.errors import CatalogError
from catalogs.mappings.ucum import ucum_fault
from tests.catalogs.support import GLUCOSE, catalog, decide, term, upload


@pytest.mark.parametrize("unit", ["", "%", "mg/dL", "10*3/uL", "[IU]/L", "mL/min/{1.73_m2}", "mg/(24.h)", "g/L", "K"])
def test_ucum_passes(unit):
    assert not ucum_fault(unit)


@pytest.mark.parametrize(
    ("unit", "advice"),
    [
        ("µmol/L", "umol/L?"),
        ("mcg / dL", "ug/dL?"),
        ("mIU/mL", "m[IU]/mL?"),
        ("mEq/L", "meq/L?"),
        ("x10E3/uL", "10*3/uL?"),
        ("mg/24 hr", "mg/(24.h)?"),
        ("/hpf", "/[HPF]?"),
        ("K/uL", "write 10*3/uL."),
        ("G/L", "write 10*9/L."),
        ("G/dL", "g/dL?"),
        ("Pg", "pg?"),
        ("Pg/ML", "pg/mL?"),
        ("MG/DL", "mg/dL?"),
        ("u/L", "U/L?"),
        ("M[IU]/mL{G}", "m[IU]/mL{G}?"),
        ("mm/H", "mm/h?"),
        ("pH", "[pH]?"),
        ("AU/mL", "[arb'U]/mL?"),
        ("mg/24.h", "mg/(24.h)?"),
        ("mg/kg.d", "mg/(kg.d)?"),
        ("mL/min/1.73.m2", "mL/min/{1.73_m2}?"),
        ("spoons", "{ratio} are."),
        ("mg/", "{ratio} are."),
    ],
)
def test_a_laboratorys_spelling_is_refused_with_ucums(unit, advice):
    assert ucum_fault(unit).endswith(advice)


@pytest.mark.parametrize("unit", ["mg/dl", "m[iU]/L", "mg.h/L", "ng/mL{FEU}", "{a/b.c}", "mPa.s", "mm[Hg]", "[pH]"])
def test_what_only_resembles_a_misspelling_passes(unit):
    assert not ucum_fault(unit)


def test_a_decision_is_refused_but_a_file_only_loses_the_unit(tests, admin):
    with pytest.raises(CatalogError, match="umol/L"):
        decide(admin, "Glucose", GLUCOSE, corrected_unit="µmol/L")
    assert catalog()["Glucose"] is None
    stored = upload(admin, f"term,loinc,corrected_unit\nSugar,{GLUCOSE},µmol/L\n", use_codes=True)
    assert (term("Sugar").mapping.corrected_unit, "umol/L?" in stored.rows.get().note) == ("", True)
