"""The check of a code's method. Most methods are a site's convention, but some make another test."""

import re
from typing import NamedTuple

from catalogs.loinc import cues
from catalogs.loinc.cues import BITS, describe
from predictions.engine.checks.base import Check, Judgement, Verdict
from predictions.engine.reading.rows import Reading

_RIVALS = tuple(
    cues.cues("method", values)
    for values in (
        "screen confirm",
        "manual automated",
        "mic disk gradient",
        "feu ddu",
        "with_potassium without_potassium",
        "aerobic anaerobic",
        "calculated direct",
        "amplification culture",
        "immunofluorescence blot complement_fixation",
    )
)
_AMOUNTS = frozenset({"MCnc", "SCnc", "CCnc", "CCnt", "EntCat"})
_OF_NUCLEIC_ACID = cues.cues("method", "genetic amplification")
# A ratio such as 1:1 or a time of incubation may be all that a row says of a mixing study.
_HINT_OF_MIXING = re.compile(r"\d|mix|np|norm|pool|corr|incub|immed|inhib|subst|circ|neutr")


class RowMethod(NamedTuple):
    stated: int  # by the name
    implied: int  # by the name, or failing that by the panel
    may_be_mixing: bool


class CodeMethod(NamedTuple):
    methods: int
    is_susceptibility: bool
    is_amount: bool
    is_mixing: bool


class Method(Check):
    id, name, axis, columns = "method", "Method", "method", ("method", "property")

    def of_row(self, reading: Reading) -> RowMethod:
        words = " ".join([*reading.term.tokens, *reading.panel.tokens, reading.row.method.lower()])
        return RowMethod(reading.term.stated & cues.METHOD, reading.methods, bool(_HINT_OF_MIXING.search(words)))

    def of_code(self, *values: str) -> CodeMethod:
        method, measured = values
        is_mixing = "normal plasma" in method.lower()
        return CodeMethod(cues.method_cues(method), measured == "Susc", measured in _AMOUNTS, is_mixing)

    def judge(self, row: RowMethod, code: CodeMethod) -> Judgement:
        shared = row.implied & code.methods
        if code.is_susceptibility and (row.implied ^ code.methods) & BITS["method.high_potency"]:
            return Verdict.CONFLICTS, "Of the row and the code, only one is a test of high-level resistance."
        if row.stated & ~code.methods & BITS["method.pulse_oximetry"]:
            return Verdict.CONFLICTS, "The row is a pulse oximeter's reading, and the code is not."
        if row.stated & BITS["method.genetic"] and code.is_amount and not code.methods & _OF_NUCLEIC_ACID:
            return Verdict.CONFLICTS, "The row is a genetic test, and the code is for an amount of a substance."
        if code.is_mixing and not row.may_be_mixing:
            return Verdict.CONFLICTS, "The code is for a mixing study, and the row is not."
        if any(row.stated & rivals and code.methods & rivals and not shared & rivals for rivals in _RIVALS):
            return Verdict.CONFLICTS, f"The row says {describe(row.stated)}, and the code {describe(code.methods)}."
        if shared:
            return Verdict.AGREES, f"The row and the code both say {describe(shared)}."
        return Verdict.UNKNOWN, "The row does not settle the method."
