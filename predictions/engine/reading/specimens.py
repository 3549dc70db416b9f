"""Settling a row's specimen, on which its name, its panel and its specimen column may each have a say."""

import re
from functools import lru_cache

from catalogs.loinc.cues import AIRWAYS, BITS, BLOODS, FLUIDS, SCALE, SPECIMEN, VESSELS, cues, is_tube_of_blood
from predictions.engine.reading.fields import Text, read_text

_ANY_FLUID, _VENOUS, _RED_CELLS = (BITS[f"specimen.{name}"] for name in ("fluid", "venous", "red_cells"))
_SERUM_OR_PLASMA = cues("specimen", "serum plasma")
_ALSO_SUBJECTS = cues("specimen", "respiratory gastric")
_GASES = frozenset({"gas", "gases", "gasses", "bg", "oximetry", "cooximetry"})
# These come with a blood gas and have its specimen, but are of no blood, unless they divide its oxygen.
_OF_BREATHING = frozenset({"fio2", "inhaled", "inspired", "etco2", "tidal", "peep"})
_OF_BLOOD_OXYGEN = frozenset({"po2", "pao2", "pvo2", "ratio"})
_ADDED_TESTS = re.compile(r"\bw/|\bwith\b|\+", re.IGNORECASE)


def reconciled(term: Text, panel: Text, specimen: Text, panel_name: str) -> tuple[Text, Text, Text]:
    """The three fields, without the words for a specimen that the others show to mean something else."""
    if unsure := panel.stated & _only_hinted_by(panel_name):
        panel = panel._replace(stated=panel.stated & ~unsure)
    is_not_blood = (specimen.stated or panel.stated) & SPECIMEN & ~BLOODS
    if is_not_blood and all(read_text(token).stated & (BLOODS | SCALE) for token in term.tokens):
        term = _without(term, BLOODS)  # "Blood" in urine, or "Plasma %" in ascites, is what is looked for
    if specimen.stated & FLUIDS:  # "Albumin, fluid" in ascites is of that fluid, and not of just any
        term = _without(term, _ANY_FLUID, instead=specimen.stated & FLUIDS if term.stated & _ANY_FLUID else 0)
    if term.stated & FLUIDS and specimen.cues == _ANY_FLUID:  # and so is "Albumin, ascites" in a fluid
        specimen = read_text("")._replace(key=specimen.key)
    if not _OF_BREATHING.isdisjoint(term.tokens) and _OF_BLOOD_OXYGEN.isdisjoint(term.tokens):
        panel, specimen = _without(panel, BLOODS), read_text("")._replace(key=specimen.key)
    if _is_routine_draw(specimen, panel):
        specimen = specimen._replace(cues=_VENOUS | BITS["specimen.blood"])
    return term, panel, specimen


def likeliest_specimens(term: Text, panel: Text, specimen: Text) -> int:
    if term.cues & SPECIMEN == _RED_CELLS and term.tokens[-1] == "rbc" and is_tube_of_blood(specimen.cues):
        return _RED_CELLS | BITS["specimen.blood"]  # "Zinc, RBC" is drawn as blood
    if stated := (term.stated | specimen.cues) & SPECIMEN:
        return stated
    if term.cues & _RED_CELLS and panel.stated & _SERUM_OR_PLASMA:  # "Folate, RBC" under "Folate, RBC and serum"
        return _RED_CELLS
    return panel.stated & SPECIMEN or term.cues & SPECIMEN or panel.cues & SPECIMEN


def _without(field: Text, unmeant: int, instead: int = 0) -> Text:
    return field._replace(stated=field.stated & ~unmeant | instead, cues=field.cues & ~unmeant | instead)


@lru_cache(maxsize=50_000)
def _only_hinted_by(panel: str) -> int:
    """Not all of "CMP with urinalysis" is of urine, and a "Respiratory allergy profile" is named for its subject."""
    added = _ADDED_TESTS.search(panel)
    is_mixed = added and not read_text(panel[: added.start()]).stated & SPECIMEN
    names_several = (read_text(panel).stated & SPECIMEN & ~BLOODS & ~AIRWAYS).bit_count() > 1
    return SPECIMEN if is_mixed or names_several else _ALSO_SUBJECTS


def _is_routine_draw(specimen: Text, panel: Text) -> bool:
    """Nearly every tube is from a vein, and some systems call each "Blood, Venous". That matters only for gases."""
    if specimen.cues != _VENOUS or panel.cues & (VESSELS | BITS["method.point_of_care"]):
        return False
    return _GASES.isdisjoint(panel.tokens) if panel.tokens else specimen.tokens == ("blood", "venous")
