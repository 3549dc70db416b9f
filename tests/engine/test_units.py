import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalogs.loinc.units import PROPERTIES, read_unit


@pytest.mark.parametrize(
    ("dimension", "spellings"),
    {
        "mass/volume": ["mg/dL", "MG/DL", "mcg/mL", "µg/l", "gm/dl", "mg%", "ng/mL FEU", "g/L"],
        "moles/volume": ["mmol/L", "mEq/L", "μmol/l", "mcmol/L", "mM", "millimole per litre", "micromoles/liter"],
        "titer": ["1:", "Titre", "1/dil"],
        "count/volume": ["10*3/uL", "K/uL", "x10E3/uL", "10^9/l", "e9/l", "#/mm3", "M/cmm", "/µl", "copies/mL"],
        "arbitrary/volume": ["IU/L", "U/L", "Units/mL", "k[IU]/L", "mIU/ml"],
        "mass/time": ["mg/24 hr", "mg/(24.h)", "g/day", "ug/min"],
        "count/field": ["/HPF", "#/lpf"],
        "moles/mass": ["umol/g Cr"],
        "moles/moles": ["nmol/mmolKre", "umol/mmol creat"],
        "percent": ["%", "% Hgb", "per cent"],
        "pressure": ["mm Hg", "mm[Hg]", "kPa"],
        "log of units": ["log10 IU/mL"],
        "log of copies": ["Log copies/mL"],
    }.items(),
)
def test_spellings_of_a_unit_share_a_dimension(dimension, spellings):
    assert {spelling: read_unit(spelling).dimensions for spelling in spellings} == {s: {dimension} for s in spellings}


@pytest.mark.parametrize(
    ("one", "other", "powers"),
    [
        ("ng/mL", "mcg/L", 0),
        ("K/uL", "x10^9/L", 0),
        ("uIU/mL", "m[IU]/L", 0),
        ("g/24 h", "mg/day", 3),
        ("mmol L-1", "mmol\\L", 0),
        ("MG DL", "mgs%", 0),
        ("10**9/L", "10S3/uL", 0),
        ("µM", "mmoll", -3),
        ("g/dL", "g/L", 1),
    ],
)
def test_units_of_a_dimension_differ_by_a_power_of_ten(one, other, powers):
    ((dimension, power),) = read_unit(one).magnitudes
    assert read_unit(other).magnitudes == {(dimension, power - powers)}


def test_an_ambiguous_or_double_unit_keeps_both_readings():
    assert read_unit("G/L").dimensions == {"mass/volume", "count/volume"}
    assert read_unit("%|g/dL").dimensions == {"percent", "mass/volume"}


@pytest.mark.parametrize("text", ["", "N/A", "Geen", "-", "Pos/Neg", "see note", "No units", "*Unspecified"])
def test_what_is_no_unit_proves_nothing(text):
    assert not read_unit(text).dimensions


@given(st.text(max_size=30) | st.text("mgdLU/%|{}[]()*^.10 ", max_size=15))
def test_any_text_reads_as_known_dimensions_or_none(text):
    assert read_unit(text).dimensions <= set(PROPERTIES)


def test_spellings_agree_with_the_national_library_of_medicines_ucum(shared):
    with (shared / "data" / "units" / "unit-to-ucum.csv").open(encoding="utf-8-sig", newline="") as file:
        pairs = [(read_unit(row["UNIT"]).dimensions, read_unit(row["UCUM"]).dimensions) for row in csv.DictReader(file)]
    read = [bool(typed & ucum) for typed, ucum in pairs if typed and ucum]
    assert len(read) > 0.6 * len(pairs)
    assert sum(read) > 0.95 * len(read)
