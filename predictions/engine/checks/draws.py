"""Checks of when a specimen was drawn: how long after which challenge, before or after one, or as which of a series."""

import re

from catalogs.loinc import cues
from catalogs.loinc.cues import describe
from catalogs.loinc.draw_times import BASELINE, describe_minutes, draw_minutes
from predictions.engine.checks.base import Check, Judgement, Verdict
from predictions.engine.reading.rows import Reading


class DrawTime(Check):
    id, name, axis, columns = "draw", "Time of draw", "component", ("component",)

    def of_row(self, reading: Reading) -> tuple[int | None, bool, bool]:
        minutes, draws = reading.draw
        # A bare number, as in "Glucose 120", may be a time too.
        may_be_timed = minutes is not None or bool(draws) or any(map(str.isdigit, reading.term.key))
        return minutes, reading.term.minutes is not None, may_be_timed

    def of_code(self, *values: str) -> int | None:
        challenge = values[0].partition("^")[2].partition("^")[0]
        return draw_minutes(challenge, may_be_collected=False) if challenge else None

    def is_marked(self, code: int | None) -> bool:
        return code is not None

    def judge(self, row: tuple[int | None, bool, bool], code: int | None) -> Judgement:
        minutes, is_in_name, may_be_timed = row
        if code is None:
            return Verdict.UNKNOWN, "The code has no time of draw."
        if minutes == code:
            return Verdict.AGREES, f"The row and the code both say {describe_minutes(code)}."
        if minutes is not None and max(minutes, code) == BASELINE:
            return Verdict.UNKNOWN, "The row and the code are both before the challenge."
        if minutes is not None and is_in_name:
            return (
                Verdict.CONFLICTS,
                f"The row says {describe_minutes(minutes)}, and the code {describe_minutes(code)}.",
            )
        verdict = Verdict.UNKNOWN if may_be_timed or code == BASELINE else Verdict.CONFLICTS
        return verdict, f"The code says {describe_minutes(code)}, and the row does not."


class ChallengeDose(Check):
    """The grams of a load: 50 for a screen in pregnancy, and 75 or 100 for a tolerance test."""

    id, name, axis, columns = "load", "Dose of the challenge", "component", ("component",)
    GRAMS = re.compile(r"(?<![\w.])(25|50|75|100)[ -]?(?:g|gms?|gr|grams?)\b(?!/)", re.IGNORECASE)

    def of_row(self, reading: Reading) -> str:
        found = self.GRAMS.search(reading.row.term) or self.GRAMS.search(reading.row.panel)
        return found[1] if found else ""

    def of_code(self, *values: str) -> str:
        return found[1] if (found := self.GRAMS.search(values[0].partition("^")[2])) else ""

    def judge(self, row: str, code: str) -> Judgement:
        if not row or not code:
            return Verdict.UNKNOWN, "The row and the code do not both give a dose."
        if row == code:
            return Verdict.AGREES, f"The row and the code both say {row} g."
        return Verdict.CONFLICTS, f"The row says {row} g, and the code {code} g."


class BeforeOrAfter(Check):
    """For a challenge with no time, such as dialysis."""

    id, name, axis, columns = "phase", "Before or after", "component", ("component",)
    PHASES = cues.cues("qualifier", "before after")
    FAST = re.compile(r"post (?:\w+ )?CFst")  # LOINC's "post fast" is what laboratories call "pre"

    def of_row(self, reading: Reading) -> int:
        return reading.term.stated & self.PHASES

    def of_code(self, *values: str) -> int:
        return cues.component_cues(self.FAST.sub("", values[0].partition("^")[2])) & self.PHASES

    def judge(self, row: int, code: int) -> Judgement:
        if row & code:
            return Verdict.AGREES, f"The row and the code both say {describe(row & code)} a treatment or challenge."
        if row and code:
            return Verdict.CONFLICTS, f"The row says {describe(row)} a treatment or challenge, and the code does not."
        return Verdict.UNKNOWN, "The row does not settle before or after."


class SpecimenNumber(Check):
    """The place in a series: the second of three stool cards."""

    id, name, axis, columns = "series", "Specimen number", "component", ("component",)
    ORDINAL = re.compile(r"(\d+)(?:st|nd|rd|th) (?:specimen|tube)( post)?")
    NUMBER = re.compile(r"(?<![\w.-])(1?\d)(?:st|nd|rd|th)?(?![\w.-])")

    def of_row(self, reading: Reading) -> frozenset[int]:
        name = " ".join(reading.term.tokens)
        return frozenset(() if reading.term.minutes is not None else map(int, self.NUMBER.findall(name)))

    def of_code(self, *values: str) -> tuple[int, bool] | None:
        """The number, and whether it counts from a challenge."""
        return (int(found[1]), bool(found[2])) if (found := self.ORDINAL.search(values[0])) else None

    def judge(self, row: frozenset[int], code: tuple[int, bool] | None) -> Judgement:
        if not row or not code:
            return Verdict.UNKNOWN, "The row and the code do not both number a specimen."
        number, is_after_challenge = code
        if number in row:
            return Verdict.AGREES, f"The row and the code both say specimen {number}."
        if is_after_challenge and number + 1 in row:
            return Verdict.UNKNOWN, "The row's number may count the baseline too."
        return Verdict.CONFLICTS, f"The code is for specimen {number}, and the row has another number."
