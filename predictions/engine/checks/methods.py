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
_ATMOSPHERES = cues.cues("method", "aerobic anaerobic")
_OF_ACTIVITY = cues.cues("method", "coagulation chromogenic")
# A ratio such as 1:1 or a time of incubation may be all that a row says of a mixing study.
_HINT_OF_MIXING = re.compile(r"\d|mix|np|norm|pool|corr|incub|immed|inhib|subst|circ|neutr")


class RowMethod(NamedTuple):
    stated: int  # by the name
    implied: int  # by the name, or failing that by the panel
    may_be_mixing: bool
    may_be_anaerobic: bool
    is_antigen: bool


class CodeMethod(NamedTuple):
    methods: int
    is_susceptibility: bool
    is_amount: bool
    is_mixing: bool
    is_ratio: bool


class Method(Check):
    id, name, axis, columns = "method", "Method", "method", ("method", "property")

    def of_row(self, reading: Reading) -> RowMethod:
        words = " ".join([*reading.term.tokens, *reading.panel.tokens, reading.row.method.lower()])
        return RowMethod(
            stated=reading.term.stated & cues.METHOD,
            implied=reading.methods,
            may_be_mixing=bool(_HINT_OF_MIXING.search(words)),
            may_be_anaerobic="ana" in words,  # however it is cut short
            is_antigen=bool(reading.term.stated & BITS["qualifier.antigen"]),
        )

    def of_code(self, *values: str) -> CodeMethod:
        method, measured = values
        is_mixing, is_ratio = "normal plasma" in method.lower(), measured.endswith(("Ratio", "Rto"))
        return CodeMethod(cues.method_cues(method), measured == "Susc", measured in _AMOUNTS, is_mixing, is_ratio)

    def judge(self, row: RowMethod, code: CodeMethod) -> Judgement:
        shared = row.implied & code.methods
        if code.is_susceptibility and (row.implied ^ code.methods) & BITS["method.high_potency"]:
            return Verdict.CONFLICTS, "Of the row and the code, only one is a test of high-level resistance."
        if row.stated & ~code.methods & BITS["method.pulse_oximetry"]:
            return Verdict.CONFLICTS, "The row is a pulse oximeter's reading, and the code is not."
        if row.stated & BITS["method.genetic"] and code.is_amount and not code.methods & _OF_NUCLEIC_ACID:
            return Verdict.CONFLICTS, "The row is a genetic test, and the code is for an amount of a substance."
        if code.methods & _ATMOSPHERES == BITS["method.anaerobic"] and not row.may_be_anaerobic:
            return Verdict.CONFLICTS, "The code is for an anaerobic culture, and the row is not."
        if code.is_mixing and not row.may_be_mixing:
            return Verdict.CONFLICTS, "The code is for a mixing study, and the row is not."
        if row.is_antigen and code.methods & _OF_ACTIVITY and not code.is_ratio:
            return Verdict.CONFLICTS, "The row is an antigen, and the code is for a clotting protein's activity."
        if any(row.stated & rivals and code.methods & rivals and not shared & rivals for rivals in _RIVALS):
            return Verdict.CONFLICTS, f"The row says {describe(row.stated)}, and the code {describe(code.methods)}."
        if shared:
            return Verdict.AGREES, f"The row and the code both say {describe(shared)}."
        return Verdict.UNKNOWN, "The row does not settle the method."
