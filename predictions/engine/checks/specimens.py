"""The check of a code's system against the row's specimen."""

from catalogs.loinc import cues
from catalogs.loinc.cues import AIRWAYS, BITS, BLOODS, FLUIDS, VESSELS, describe
from predictions.engine.checks.base import Check, Judgement, Verdict
from predictions.engine.reading.rows import Reading

_ANY_CELLS = cues.cues("specimen", "blood tissue")
_SWABS = AIRWAYS | BITS["specimen.genital"]
_BODY_FLUIDS = FLUIDS | BITS["specimen.bronchial"]  # a lavage's cells are counted as a fluid's
_ALSO_IN_ANALYTES = cues.cues("specimen", "blood respiratory")  # "Gross blood" is looked for in urine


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
        or any(first & fluid and second & _BODY_FLUIDS for first, second in ((one, other), (other, one)))
    )
