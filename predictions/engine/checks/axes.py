"""Checks of a code's status, and of its timing and qualifiers against the row's cues."""

import re

from catalogs.loinc import cues
from catalogs.loinc.cues import BITS, describe
from catalogs.loinc.index import Term
from catalogs.loinc.panels import PANEL_CLASS
from predictions.engine.checks.base import Check, Judgement, Verdict
from predictions.engine.reading.rows import Reading
from predictions.engine.records import Row

FOR_RESULTS_ONLY = "LOINC lists the code for results only, and this row is an order."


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


class Qualifiers(Check):
    id, name, axis, columns = "qualifiers", "Qualifiers", "component", ("component",)
    RIVALS = tuple(
        cues.cues("qualifier", values)
        for values in ("free total", "igg igm iga ige", "antibody antigen nucleic_acid activity", "peak trough")
    )

    def of_row(self, reading: Reading) -> int:
        _, classes, _, draws = self.RIVALS
        said = reading.term.stated & sum(self.RIVALS) | (reading.term.cues & draws or reading.draw[1] & draws)
        if reading.unit.dimensions <= {"percent", "arbitrary/volume"}:  # where "Act" can mean nothing else
            said |= reading.term.cues & BITS["qualifier.activity"]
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
