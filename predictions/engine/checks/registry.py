"""The checks of a code against a source term. One registry serves the ranker, the lanes and the screen."""

from collections.abc import Hashable, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np

from catalogs.loinc import cues
from catalogs.loinc.cues import AIRWAYS, BITS, BLOODS, FLUIDS, describe
from catalogs.loinc.index import LoincIndex, Term
from catalogs.loinc.spelling import speller_of
from catalogs.loinc.units import KNOWN_PROPERTIES, PROPERTIES, read_unit
from mapping_workbench.common.arrays import Array, factorize
from predictions.engine.reading.rows import Reading, read_row
from predictions.engine.records import Row


class Verdict(StrEnum):
    AGREES = "agrees"
    CONFLICTS = "conflicts"
    UNKNOWN = "unknown"


class Outcome(NamedTuple):
    check: str
    name: str
    axis: str
    verdict: Verdict
    detail: str


Judgement = tuple[Verdict, str]
SIGNS = {Verdict.AGREES: 1, Verdict.CONFLICTS: -1, Verdict.UNKNOWN: 0}


class Check:
    """Compares one fact of the row with one fact of the code. Both have few values, so verdicts are tabulated."""

    id: str
    name: str
    axis: str
    columns: tuple[str, ...]  # of the LOINC table: the arguments of `of_code`

    def of_row(self, reading: Reading) -> Hashable:
        return None

    def of_code(self, *values: str) -> Hashable:
        return values

    def judge(self, row: Any, code: Any) -> Judgement:
        raise NotImplementedError


class Status(Check):
    id, name, axis, columns = "status", "Status", "status", ("status",)

    def judge(self, row: None, code: tuple[str]) -> Judgement:
        if code[0] in ("DEPRECATED", "DISCOURAGED"):
            return Verdict.CONFLICTS, f"The code is {code[0].lower()}."
        return Verdict.AGREES, "The code is in use."


class OrderOrResult(Check):
    id, name, axis, columns = "result", "Order or result", "status", ("loinc_class", "order_obs")

    def of_code(self, *values: str) -> bool:
        return values[0].startswith("PANEL") or values[1] == "Order"

    def judge(self, row: None, code: bool) -> Judgement:
        if code:
            return Verdict.CONFLICTS, "The code is for a panel or an order, not for one result."
        return Verdict.AGREES, "The code is for a result."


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


class Timing(Check):
    id, name, axis, columns = "timing", "Timing", "time", ("time",)

    def of_row(self, reading: Reading) -> tuple[bool, int]:
        return reading.unit.per_day, reading.timing

    def judge(self, row: tuple[bool, int], code: tuple[str]) -> Judgement:
        (per_day, timing), (time,) = row, code
        if timing == BITS["time.day"] and time == "24H":
            return Verdict.AGREES, "Both are a 24-hour collection."
        if per_day and time == "Pt":
            return Verdict.CONFLICTS, "The unit is per 24 hours, and the code is for a point in time."
        if timing == BITS["time.random"]:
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
            reading.term.stated & cues.SPECIMEN,
            reading.specimen.cues & cues.SPECIMEN,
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
        if said & code or (said == BITS["specimen.blood"] and code & BLOODS):
            return Verdict.AGREES, both
        any_cells = code & BLOODS and code & BITS["specimen.tissue"]  # genetics: any specimen with cells will do
        # A lone letter, as in "Factor VII F", is too little to rule a code out.
        ruled_out = spelled_out and not any_cells and not _may_be_one_specimen(said, code)
        return Verdict.CONFLICTS if ruled_out else Verdict.UNKNOWN, both


def _may_be_one_specimen(one: int, other: int) -> bool:
    fluid = BITS["specimen.fluid"]
    return bool(
        one & other
        or any(one & family and other & family for family in (BLOODS, AIRWAYS))
        or any(first & fluid and second & FLUIDS for first, second in ((one, other), (other, one)))
    )


class Scale(Check):
    id, name, axis, columns = "scale", "Scale", "scale", ("scale",)

    def of_row(self, reading: Reading) -> tuple[bool, int]:
        return bool(reading.unit.dimensions), reading.term.cues & cues.cues("scale", "quantitative qualitative titer")

    def judge(self, row: tuple[bool, int], code: tuple[str]) -> Judgement:
        (has_unit, said), (scale,) = row, code
        numeric = scale in ("Qn", "SemiQn", "OrdQn")
        if said == BITS["scale.qualitative"] and (scale == "Ord" or not has_unit):
            verdict = Verdict.CONFLICTS if scale == "Qn" else Verdict.UNKNOWN if numeric else Verdict.AGREES
            return verdict, f"The row is qualitative, and the code's scale is {scale}."
        if (has_unit or said) and numeric:
            return Verdict.AGREES, "Both are a quantity."
        if said == BITS["scale.titer"] or (has_unit and said):
            return Verdict.CONFLICTS, f"The row is a quantity, and the code's scale is {scale}."
        if has_unit:
            return Verdict.UNKNOWN, "A unit suggests a quantity, but may be a screen's cut-off."
        return Verdict.UNKNOWN, "The row does not settle the scale."


class Qualifiers(Check):
    id, name, axis, columns = "qualifiers", "Qualifiers", "component", ("component",)
    RIVALS = tuple(
        cues.cues("qualifier", values)
        for values in ("free total", "igg igm iga ige", "antibody antigen nucleic_acid", "peak trough")
    )

    def of_row(self, reading: Reading) -> int:
        return reading.term.stated & sum(self.RIVALS)

    def of_code(self, *values: str) -> int:
        return cues.component_cues(values[0]) & sum(self.RIVALS)

    def judge(self, row: int, code: int) -> Judgement:
        for rivals in self.RIVALS:
            if row & rivals and code & rivals and not row & code & rivals:
                return (
                    Verdict.CONFLICTS,
                    f"The row says {describe(row & rivals)}, and the code {describe(code & rivals)}.",
                )
        if row & code:
            return Verdict.AGREES, f"Both say {describe(row & code)}."
        return Verdict.UNKNOWN, "They share no qualifier, such as free or IgG."


class Method(Check):
    id, name, axis, columns = "method", "Method", "method", ("method",)
    RIVALS = tuple(
        cues.cues("method", values)
        for values in (
            "screen confirm",
            "manual automated",
            "mic disk gradient",
            "immunofluorescence blot complement_fixation",
        )
    )

    def of_row(self, reading: Reading) -> tuple[int, int]:
        return reading.term.stated & cues.METHOD, reading.methods

    def of_code(self, *values: str) -> int:
        return cues.method_cues(values[0])

    def judge(self, row: tuple[int, int], code: int) -> Judgement:
        stated, implied = row
        if implied & code:
            return Verdict.AGREES, f"Both say {describe(implied & code)}."
        if any(stated & rivals and code & rivals for rivals in self.RIVALS):
            return Verdict.CONFLICTS, f"The row says {describe(stated)}, and the code {describe(code)}."
        return Verdict.UNKNOWN, "The row does not settle the method."


CHECKS = (Status(), OrderOrResult(), UnitAndProperty(), Timing(), SpecimenAndSystem(), Scale(), Qualifiers(), Method())


def check_code(index: LoincIndex, row: Row, code: str) -> list[Outcome]:
    if not (term := index.term(code)):
        return [
            Outcome(Status.id, Status.name, Status.axis, Verdict.CONFLICTS, "The code is not in this LOINC release.")
        ]
    reading = read_row(row)
    outcomes = [Outcome(check.id, check.name, check.axis, *_judge(check, reading, term)) for check in CHECKS]
    return [*outcomes, Outcome("component", "Component", "component", *_names_component(index, reading, code))]


def _names_component(index: LoincIndex, reading: Reading, code: str) -> Judgement:
    """Never a conflict, since no list of synonyms is complete. The ranker weighs the same words by degrees."""
    if (place := index.position[code]) < index.suggestable:
        speller = speller_of(index.lexicon)
        said = speller.mentioned(speller.rejoined(reading.term.prefix, reading.subject))
        # A percentage, or a unit per creatinine, speaks for a ratio's divisor.
        unit_divides = "percent" in reading.unit.dimensions or reading.unit.per_creatinine
        divisor = [] if unit_divides else index.lexicon.fields["divisor"][place].tolist()
        challenge = index.lexicon.fields["challenge"][place].tolist()
        for head in ("core", "long"):
            needed = {*index.lexicon.fields[head][place].tolist(), *divisor, *challenge} - {0}
            if needed and needed <= said:
                return Verdict.AGREES, "The row names the whole component."
    return Verdict.UNKNOWN, "The row does not name the whole component."


def _judge(check: Check, reading: Reading, term: Term) -> Judgement:
    return check.judge(check.of_row(reading), check.of_code(*(getattr(term, name) for name in check.columns)))


class VerdictTable:
    """One check over many rows and codes at once: 1 agrees, -1 conflicts, 0 unknown."""

    def __init__(self, check: Check, index: LoincIndex) -> None:
        self.check = check
        values, distinct = factorize(list(zip(*map(index.column, check.columns), strict=True)))
        facts, self._code_facts = factorize([check.of_code(*value) for value in distinct])
        self.fact_of_term = facts[values]
        self._by_row_fact: dict[Hashable, Array] = {}

    def for_rows(self, readings: Sequence[Reading]) -> Array:
        """Indexed by row, then by `fact_of_term`."""
        return np.stack([self._signs(self.check.of_row(reading)) for reading in readings])

    def conflicting_terms(self) -> Array:
        """For a check that needs no row."""
        return np.asarray(self._signs(None)[self.fact_of_term] < 0)

    def _signs(self, row_fact: Hashable) -> Array:
        if row_fact not in self._by_row_fact:
            verdicts = [self.check.judge(row_fact, code_fact)[0] for code_fact in self._code_facts]
            self._by_row_fact[row_fact] = np.array([SIGNS[verdict] for verdict in verdicts], np.int8)
        return self._by_row_fact[row_fact]
