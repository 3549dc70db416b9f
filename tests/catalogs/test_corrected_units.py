import pytest

from catalogs.errors import CatalogError
from catalogs.ucum import ucum_fault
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
        ("spoons", "{ratio} are."),
        ("mg/", "{ratio} are."),
    ],
)
def test_a_laboratorys_spelling_is_refused_with_ucums(unit, advice):
    assert ucum_fault(unit).endswith(advice)


def test_a_decision_is_refused_but_a_file_only_loses_the_unit(tests, admin):
    with pytest.raises(CatalogError, match="umol/L"):
        decide(admin, "Glucose", GLUCOSE, corrected_unit="µmol/L")
    assert catalog()["Glucose"] is None
    stored = upload(admin, f"term,loinc,corrected_unit\nSugar,{GLUCOSE},µmol/L\n", use_codes=True)
    assert (term("Sugar").mapping.corrected_unit, "umol/L?" in stored.rows.get().note) == ("", True)
