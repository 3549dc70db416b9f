"""Checks of the form of a result: the code's property and scale against the row's unit and words."""

import re
from typing import NamedTuple

from catalogs.loinc import cues
from catalogs.loinc.cues import BITS
from catalogs.loinc.text import words
from catalogs.loinc.units import KNOWN_PROPERTIES, PROPERTIES, read_unit
from predictions.engine.checks.base import Check, Judgement, Verdict
from predictions.engine.reading.result_form import result_scale
from predictions.engine.reading.rows import SCALES, Reading


class UnitAndProperty(Check):
    id, name, axis, columns = "unit", "Unit and property", "property", ("property", "example_units")
    HORMONE_UNITS = frozenset({("arbitrary/volume", -3)})  # mIU/L, a thousandth of an enzyme's usual unit

    def of_row(self, reading: Reading) -> tuple[frozenset[str], bool]:
        return reading.unit.dimensions, reading.unit.magnitudes == self.HORMONE_UNITS

    def of_code(self, *values: str) -> tuple[str, frozenset[str]]:
        return values[0], read_unit(values[1]).dimensions

    def judge(self, of_row: tuple[frozenset[str], bool], code: tuple[str, frozenset[str]]) -> Judgement:
        (row, is_of_hormone), (measured, examples) = of_row, code
        if not row:
            return Verdict.UNKNOWN, "The row has no unit that can be read."
        kinds = " or ".join(map(_in_words, sorted(row)))
        if is_of_hormone and examples == {"rate/volume"}:
            return Verdict.CONFLICTS, "The unit is of a concentration, and the code is for an enzyme's activity."
        if row & examples or any(measured in PROPERTIES[dimension] for dimension in row):
            return Verdict.AGREES, f"The unit ({kinds}) fits the code's property, {measured}."
        if measured in KNOWN_PROPERTIES:
            usual = next(dimension for dimension, properties in PROPERTIES.items() if measured in properties)
            return Verdict.CONFLICTS, f"The unit ({kinds}) does not fit the code, which is for {_in_words(usual)}."
        return Verdict.UNKNOWN, f"A unit neither proves nor rules out the property {measured}."


def _in_words(dimension: str) -> str:
    return dimension.replace("arbitrary", "units").replace("catalytic", "enzyme activity").replace("/", " per ")


class RowScale(NamedTuple):
    has_unit: bool
    said: int  # quantitative, qualitative or titer
    is_screen: bool
    has_numeric_results: bool  # by its result type or sample answers. A range may be a screen's cut-off


class RowForm(NamedTuple):
    said: int  # the name's words for a count, a share or a ratio
    is_percentage: bool  # surely: "PCT" and "fraction" may be concentrations
    is_subset: bool  # a percentage of cells with some markers, and no divisor


class CountOrRatio(Check):
    """With no unit to go by, a name's "#", "%" or "ratio" says what is measured."""

    id, name, axis, columns = "form", "Count, share or ratio", "property", ("property", "component")
    WORDS = cues.cues("scale", "absolute percent ratio")
    CONCENTRATIONS = ("MCnc", "SCnc", "CCnc", "NCnc")
    PERCENTAGE = re.compile(r"(?<!\d)(?<!\d )%|percent", re.IGNORECASE)
    BY_WEIGHT = re.compile(r"\b(?:m?g|gm) ?%|ethanol|etoh|alcohol", re.IGNORECASE)  # here a percent is a gram per dL

    def of_row(self, reading: Reading) -> RowForm:
        structure = reading.term.structure
        is_percent = reading.unit.dimensions == {"percent"} or "%" in reading.term.tokens
        is_subset = bool(structure.markers) and is_percent and not structure.denominator
        if reading.unit.dimensions:
            return RowForm(0, False, is_subset)
        is_numbered = any(map(str.isdigit, reading.term.tokens))  # "Tube #2"
        said = reading.term.stated & self.WORDS & ~(BITS["scale.absolute"] * is_numbered)
        is_percentage = bool(self.PERCENTAGE.search(reading.row.term) and not self.BY_WEIGHT.search(reading.row.term))
        return RowForm(said, is_percentage, is_subset)

    def of_code(self, *values: str) -> tuple[str, bool]:
        return values[0], bool(cues.read_cues(words(values[1]))[0] & BITS["scale.ratio"])

    def judge(self, row: RowForm, code: tuple[str, bool]) -> Judgement:
        (said, is_percentage, is_subset), (measured, is_an_index) = row, code
        if is_subset and measured == "NRto":
            return Verdict.CONFLICTS, "The row is a percentage of cells, and the code a ratio of two kinds of cell."
        is_ratio = said & ~BITS["scale.percent"] == BITS["scale.ratio"]
        if said == BITS["scale.absolute"] and measured == "NFr":
            return Verdict.CONFLICTS, "The row is an absolute count, and the code a percentage."
        if said == BITS["scale.percent"] and measured == "NCnc":
            return Verdict.CONFLICTS, "The row is a percentage, and the code an absolute count."
        if said == BITS["scale.percent"] and is_percentage and measured in self.CONCENTRATIONS:
            return Verdict.CONFLICTS, "The row is a percentage, and the code a concentration."
        if is_ratio and is_an_index:
            return Verdict.AGREES, "The row and the code are both an index or a ratio."
        if is_ratio and measured in self.CONCENTRATIONS:
            return Verdict.CONFLICTS, "The row is an index or a ratio, and the code a concentration."
        if is_ratio and measured == "Time":
            return Verdict.CONFLICTS, "The row is an index or a ratio, and the code a time."
        return Verdict.UNKNOWN, "The name does not settle a count, a share or a ratio."


class Scale(Check):
    id, name, axis, columns = "scale", "Scale", "scale", ("scale", "property", "method")

    def of_row(self, reading: Reading) -> RowScale:
        row, term = reading.row, reading.term
        is_numeric = result_scale(row.result_type, row.answers, "") == BITS["scale.quantitative"]
        is_screen = bool(term.stated & BITS["method.screen"])
        return RowScale(bool(reading.unit.dimensions), term.cues & SCALES, is_screen, is_numeric)

    def of_code(self, *values: str) -> tuple[str, bool, bool]:
        scale, measured, method = values
        return scale, measured == "Titr", (measured, method) == ("PrThr", "RAST")

    def judge(self, row: RowScale, code: tuple[str, bool, bool]) -> Judgement:
        (has_unit, said, is_screen, has_numeric_results), (scale, is_titer, is_allergen_class) = row, code
        numeric = scale in ("Qn", "SemiQn", "OrdQn")
        if said == BITS["scale.qualitative"] and is_titer and not has_unit:
            return Verdict.CONFLICTS, "The row is qualitative, and the code is a titer."
        if said == BITS["scale.qualitative"] and (scale == "Ord" or not has_unit):
            verdict = Verdict.CONFLICTS if scale == "Qn" else Verdict.UNKNOWN if numeric else Verdict.AGREES
            return verdict, f"The row is qualitative, and the code's scale is {scale}."
        if is_screen and is_titer and not has_unit and not said:
            return Verdict.CONFLICTS, "The row is a screen, and the code is a titer."
        if has_unit and is_allergen_class:
            return Verdict.CONFLICTS, "The row has a unit, and the code is for an allergen's class."
        if (has_unit or said) and numeric:
            return Verdict.AGREES, "The row and the code are both quantities."
        if said == BITS["scale.titer"] or (said and (has_unit or has_numeric_results)):
            return Verdict.CONFLICTS, f"The row is a quantity, and the code's scale is {scale}."
        if has_unit:
            return Verdict.UNKNOWN, "A unit suggests a quantity, but may be a screen's cut-off."
        return Verdict.UNKNOWN, "The row does not settle the scale."
