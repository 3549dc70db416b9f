"""Checks of a code's status, and of its axes against the row's unit, specimen and other cues."""

import re

from catalogs.loinc import cues
from catalogs.loinc.cues import AIRWAYS, BITS, BLOODS, FLUIDS, VESSELS, describe
from catalogs.loinc.index import Term
from catalogs.loinc.panels import PANEL_CLASS
from catalogs.loinc.text import words
from catalogs.loinc.units import KNOWN_PROPERTIES, PROPERTIES, read_unit
from predictions.engine.checks.base import Check, Judgement, Verdict
from predictions.engine.reading.rows import SCALES, Reading
from predictions.engine.records import Row

FOR_RESULTS_ONLY = "LOINC lists the code for results only, and this row is an order."
_ANY_CELLS = cues.cues("specimen", "blood tissue")
_SWABS = AIRWAYS | BITS["specimen.genital"]
_ALSO_IN_ANALYTES = cues.cues("specimen", "blood respiratory")  # "Gross blood" is looked for in urine


class Status(Check):
    id, name, axis, columns = "status", "Status", "status", ("status",)

    def judge(self, row: None, code: tuple[str]) -> Judgement:
        if code[0] in ("DEPRECATED", "DISCOURAGED"):
            return Verdict.CONFLICTS, f"The code is {code[0].lower()}."
        return Verdict.AGREES, "The code is in use."


class OrderOrResult(Check):
    id, name, axis, columns = "result", "Order or result", "status", ("loinc_class", "order_obs")

    def of_row(self, reading: Reading) -> bool:
        return reading.row.is_order

    def of_code(self, *values: str) -> str:
        """LOINC's own word: Order, Observation, Both, or none."""
        return "Order" if values[0].startswith(PANEL_CLASS) else values[1]

    def judge(self, row: bool, code: str) -> Judgement:
        if row:
            # LOINC calls that only its best guess, so it is a doubt and no conflict.
            return (
                (Verdict.UNKNOWN, FOR_RESULTS_ONLY)
                if code == "Observation"
                else (Verdict.AGREES, "The code may be ordered.")
            )
        if code == "Order":
            return Verdict.CONFLICTS, "The code is for a panel or an order, not for one result."
        return Verdict.AGREES, "The code is for a result."

    def doubt(self, row: Row, term: Term) -> str:
        """What speaks against the code, short of a conflict."""
        verdict, detail = self.judge(row.is_order, self.of_code(term.loinc_class, term.order_obs))
        return detail if verdict == Verdict.UNKNOWN else ""


class UnitAndProperty(Check):
    id, name, axis, columns = "unit", "Unit and property", "property", ("property", "example_units")

    def of_row(self, reading: Reading) -> frozenset[str]:
        return reading.unit.dimensions

    def of_code(self, *values: str) -> tuple[str, frozenset[str]]:
        return values[0], read_unit(values[1]).dimensions

    def judge(self, row: frozenset[str], code: tuple[str, frozenset[str]]) -> Judgement:
        measured, examples = code
        if not row:
            return Verdict.UNKNOWN, "The row has no unit that can be read."
        kinds = " or ".join(sorted(row))
        if row & examples or any(measured in PROPERTIES[dimension] for dimension in row):
            return Verdict.AGREES, f"The unit ({kinds}) fits the property {measured}."
        if measured in KNOWN_PROPERTIES:
            return Verdict.CONFLICTS, f"The unit ({kinds}) does not fit the property {measured}."
        return Verdict.UNKNOWN, f"A unit neither proves nor rules out the property {measured}."


class CountOrRatio(Check):
    """With no unit to go by, a name's "#", "%" or "ratio" says what is measured."""

    id, name, axis, columns = "form", "Count, share or ratio", "property", ("property", "component")
    WORDS = cues.cues("scale", "absolute percent ratio")
    CONCENTRATIONS = ("MCnc", "SCnc", "CCnc", "NCnc")
    PERCENTAGE = re.compile(r"(?<!\d)(?<!\d )%|percent", re.IGNORECASE)
    BY_WEIGHT = re.compile(r"\b(?:m?g|gm) ?%|ethanol|etoh|alcohol", re.IGNORECASE)  # here a percent is a gram per dL

    def of_row(self, reading: Reading) -> tuple[int, bool]:
        """The name's words, and whether it surely is a percentage: "PCT" and "fraction" may be concentrations."""
        if reading.unit.dimensions:
            return 0, False
        is_numbered = any(map(str.isdigit, reading.term.tokens))  # "Tube #2"
        said = reading.term.stated & self.WORDS & ~(BITS["scale.absolute"] * is_numbered)
        return said, bool(self.PERCENTAGE.search(reading.row.term) and not self.BY_WEIGHT.search(reading.row.term))

    def of_code(self, *values: str) -> tuple[str, bool]:
        return values[0], bool(cues.read_cues(words(values[1]))[0] & BITS["scale.ratio"])

    def judge(self, row: tuple[int, bool], code: tuple[str, bool]) -> Judgement:
        (said, is_percentage), (measured, is_an_index) = row, code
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
        return Verdict.UNKNOWN, "The name does not settle a count, a share or a ratio."


class Timing(Check):
    id, name, axis, columns = "timing", "Timing", "time", ("time", "component", "property")
    HOURS = re.compile(r"(?<![\w.])(\d\d?)[ -]?(?:h|hrs?|hours?)\b", re.IGNORECASE)

    def of_row(self, reading: Reading) -> tuple[bool, int, str]:
        hours = self.HOURS.search(reading.row.term)
        return reading.unit.per_day, reading.timing, f"{hours[1]}H" if hours else ""

    def of_code(self, *values: str) -> tuple[str, bool, bool]:
        return values[0], "^" in values[1], values[2].endswith("Rat")

    def judge(self, row: tuple[bool, int, str], code: tuple[str, bool, bool]) -> Judgement:
        (per_day, timing, hours), (time, has_challenge, is_rate) = row, code
        if hours and self.HOURS.fullmatch(time) and not has_challenge:
            verdict = Verdict.AGREES if hours == time else Verdict.CONFLICTS
            return verdict, f"The row says {hours[:-1]} hours, and the code is for a {time[:-1]}-hour collection."
        if timing == BITS["time.day"] and time == "24H":
            return Verdict.AGREES, "The row and the code are both for a 24-hour collection."
        if per_day and time == "Pt" and not is_rate:
            return Verdict.CONFLICTS, "The unit is per 24 hours, and the code is for a point in time."
        if timing == BITS["time.random"] and time != "XXX":
            verdict = Verdict.AGREES if time == "Pt" else Verdict.CONFLICTS
            return verdict, f"The row is a random sample, and the code's timing is {time}."
        return Verdict.UNKNOWN, "The row does not settle the timing."


class SpecimenAndSystem(Check):
    id, name, axis, columns = "specimen", "Specimen and system", "system", ("system",)

    def of_row(self, reading: Reading) -> tuple[int, bool, int, int]:
        spelled_out = bool(reading.specimens & (reading.term.stated | reading.panel.stated | reading.specimen.cues))
        return (
            reading.specimens,
            spelled_out,
            reading.term.stated & cues.SPECIMEN & ~_ALSO_IN_ANALYTES,
            reading.specimen.cues & cues.SPECIMEN & ~BITS["specimen.isolate"],  # it may have been grown from any
        )

    def of_code(self, *values: str) -> int:
        return cues.system_cues(values[0])

    def judge(self, row: tuple[int, bool, int, int], code: int) -> Judgement:
        said, spelled_out, in_name, in_column = row
        if in_name and in_column and not _may_be_one_specimen(in_name, in_column):
            both = f"its name says {describe(in_name)}, and its specimen {describe(in_column)}"
            return Verdict.CONFLICTS, f"The row contradicts itself: {both}."
        if not said or not code:
            return Verdict.UNKNOWN, f"The {'code' if said else 'row'} names no particular specimen."
        both = f"The row says {describe(said)}, and the code is for {describe(code & ~BITS['specimen.whole_blood'])}."
        if spelled_out and (_are_other_vessels(said, code) or _is_only_one_liquid(said, code)):
            return Verdict.CONFLICTS, both
        if said & code or (cues.is_tube_of_blood(said) and code & BLOODS):
            return Verdict.AGREES, both
        # For genetics any specimen with cells will do, and an isolate may have been grown from any.
        any_will_do = code & _ANY_CELLS == _ANY_CELLS or code & BITS["specimen.isolate"]
        # A lone letter, as in "Factor VII F", is too little to rule a code out.
        # Some systems file every swab under "other fluid".
        any_will_do = any_will_do or (said == BITS["specimen.fluid"] and code & _SWABS)
        ruled_out = spelled_out and not any_will_do and not _may_be_one_specimen(said, code)
        return Verdict.CONFLICTS if ruled_out else Verdict.UNKNOWN, both


def _are_other_vessels(one: int, other: int) -> bool:
    """Arterial blood is not venous, and neither is cord blood."""
    if not (one & VESSELS and other & VESSELS):
        return False
    cord = BITS["specimen.cord"]
    vessels = (one & VESSELS & ~cord, other & VESSELS & ~cord)
    return bool((one ^ other) & cord) or (all(vessels) and not vessels[0] & vessels[1])


def _is_only_one_liquid(one: int, other: int) -> bool:
    """A blood spot and red cells have other reference ranges than serum or plasma."""
    solid, liquid = cues.cues("specimen", "blood_spot red_cells"), cues.cues("specimen", "serum plasma")
    return not one & other and bool((one & solid and other & liquid) or (one & liquid and other & solid))


def _may_be_one_specimen(one: int, other: int) -> bool:
    fluid = BITS["specimen.fluid"]
    return bool(
        one & other
        or any(one & family and other & family for family in (BLOODS, AIRWAYS))
        or any(first & fluid and second & FLUIDS for first, second in ((one, other), (other, one)))
    )


class Scale(Check):
    id, name, axis, columns = "scale", "Scale", "scale", ("scale", "property", "method")

    def of_row(self, reading: Reading) -> tuple[bool, int]:
        return bool(reading.unit.dimensions), reading.term.cues & SCALES

    def of_code(self, *values: str) -> tuple[str, bool, bool]:
        scale, measured, method = values
        return scale, measured == "Titr", (measured, method) == ("PrThr", "RAST")

    def judge(self, row: tuple[bool, int], code: tuple[str, bool, bool]) -> Judgement:
        (has_unit, said), (scale, is_titer, is_allergen_class) = row, code
        numeric = scale in ("Qn", "SemiQn", "OrdQn")
        if said == BITS["scale.qualitative"] and is_titer and not has_unit:
            return Verdict.CONFLICTS, "The row is qualitative, and the code is a titer."
        if said == BITS["scale.qualitative"] and (scale == "Ord" or not has_unit):
            verdict = Verdict.CONFLICTS if scale == "Qn" else Verdict.UNKNOWN if numeric else Verdict.AGREES
            return verdict, f"The row is qualitative, and the code's scale is {scale}."
        if has_unit and is_allergen_class:
            return Verdict.CONFLICTS, "The row has a unit, and the code is for an allergen's class."
        if (has_unit or said) and numeric:
            return Verdict.AGREES, "The row and the code are both quantities."
        if said == BITS["scale.titer"] or (has_unit and said):
            return Verdict.CONFLICTS, f"The row is a quantity, and the code's scale is {scale}."
        if has_unit:
            return Verdict.UNKNOWN, "A unit suggests a quantity, but may be a screen's cut-off."
        return Verdict.UNKNOWN, "The row does not settle the scale."


class Qualifiers(Check):
    id, name, axis, columns = "qualifiers", "Qualifiers", "component", ("component",)
    RIVALS = tuple(
        cues.cues("qualifier", values)
        for values in ("free total", "igg igm iga ige", "antibody antigen nucleic_acid activity", "peak trough")
    )

    def of_row(self, reading: Reading) -> int:
        _, classes, _, draws = self.RIVALS
        said = reading.term.stated & sum(self.RIVALS) | (reading.term.cues & draws or reading.draw[1] & draws)
        return said | BITS["qualifier.antibody"] * bool(said & classes)  # even in "EBV nuclear antigen IgG"

    def of_code(self, *values: str) -> int:
        return cues.component_cues(values[0].replace("^pre dose ", "^")) & sum(self.RIVALS)  # a challenge, no trough

    def judge(self, row: int, code: int) -> Judgement:
        for rivals in self.RIVALS:
            if row & rivals and code & rivals and not row & code & rivals:
                return (
                    Verdict.CONFLICTS,
                    f"The row says {describe(row & rivals)}, and the code {describe(code & rivals)}.",
                )
        _, classes, targets, draws = self.RIVALS
        if row & classes and not code & (classes | targets):
            return Verdict.CONFLICTS, f"The row says {describe(row & classes)}, and the code does not."
        if row & classes and code & BITS["qualifier.antibody"] and code & classes not in (0, row & classes):
            return Verdict.CONFLICTS, f"The row and the code do not both say {describe((row ^ code) & classes)}."
        if code & draws and not row & draws:
            return Verdict.CONFLICTS, f"The code says {describe(code & draws)}, and the row does not."
        if row & code:
            return Verdict.AGREES, f"The row and the code both say {describe(row & code)}."
        return Verdict.UNKNOWN, "They share no qualifier, such as free or IgG."
