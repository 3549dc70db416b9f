"""Which look-alikes of the best code a site may have chosen on purpose."""

import re
from functools import lru_cache

import numpy as np

from catalogs.loinc import cues
from catalogs.loinc.text import definitions
from mapping_workbench.common.arrays import Array, factorize
from predictions.engine.catalog import Catalog, narrow

# Each is a detail of a component, and the wording of a code that leaves it open.
_OPEN_DETAILS = [
    (re.compile(detail), re.compile(left_open))
    for detail, left_open in (
        (r"(?<=\^).*", r" XXX |(?:post|pre) dose "),  # which challenge
        (r"(?<= gene)\b.*", r" gene (?:targeted )?mutation"),  # which variant
        (r"\.IgG(?:\+IgM)?$", r"\.IgG(?:\+IgM)?$"),  # the class that a plain "antibody" often means
        (r"(?<=[a-z] )[a-z]+ (?=Ab(?!\.IgE)|Ag|r?[DR]NA)", r" spp? "),  # which species
    )
]
_SELDOM_SAID = re.compile(
    r"rRNA|DNA|"  # which of a bacterium's nucleic acids is amplified
    r"native \(n|recombinant \(r|"  # how an allergen's protein is made
    r"CD3\+(?=CD[48]|TCR)|CD3-(?=CD1[69]|CD56)|CD45\+|\+(?=/|$)"  # a cell's lineage, and its last marker's plus
)
_KINDRED = {other: usual for usual, others in definitions("kindred.txt") for other in others}
_AFTER_ANALYTE = re.compile(r"[/^]| (?:Ab|Ag|r?[DR]NA)\b")
_DRAWN = cues.cues("specimen", "serum plasma blood whole_blood")
_KINDS_OF_SPECIMEN = narrow([_DRAWN, cues.AIRWAYS], cues.SPECIMEN)
# LOINC's systems that take in others.
_NARROWER = {
    "Bld": cues.cues("specimen", "arterial venous mixed_venous capillary"),
    "Body fld": cues.cues("specimen", "pleural peritoneal pericardial synovial vitreous bile bronchial"),
}


def is_loose_wording(catalog: Catalog, labels: Array, label: int) -> Array:
    """By place: its code and the label are worded otherwise, but a laboratory may give either to the same test."""
    wording, outlines = _wordings(catalog)
    is_alike = (wording[labels] == wording[label]) & _has_same(catalog, "scale", labels, label)
    for outline, is_open in outlines:
        is_alike |= (outline[labels] == outline[label]) & (is_open[labels] | is_open[label])
    return np.asarray(is_alike)


def is_narrower(catalog: Catalog, labels: Array, label: int) -> Array:
    """By place: the label is a less exact code for the same test, as "Body fluid" is for pleural fluid."""
    terms, own = np.minimum(labels, catalog.size - 1), catalog.index.term_at(label)
    numbers, components = catalog.axes["component"]
    covered = narrow([_NARROWER.get(own.system, 0)], cues.SPECIMEN)
    in_specimen = (catalog.specimens[terms] > 0) & (catalog.specimens[terms] & ~covered == 0)
    at_baseline = np.array([components[number] == f"{own.component}^baseline" for number in numbers[terms].tolist()])
    same = {axis: _has_same(catalog, axis, labels, label) for axis in ("component", "system", "property")}
    return np.asarray(((in_specimen & same["component"]) | (at_baseline & same["system"])) & same["property"])


def is_other_specimen(catalog: Catalog, labels: Array, label: int) -> Array:
    """By place. Sites differ on serum or blood, and on naming no specimen, but not on urine or red cells."""
    specimens, own = catalog.specimens[np.minimum(labels, catalog.size - 1)], catalog.specimens[label]
    alike = np.bitwise_or.reduce(_KINDS_OF_SPECIMEN[_KINDS_OF_SPECIMEN & own > 0], initial=own)
    return np.asarray((specimens > 0) & (own > 0) & (specimens & alike == 0))


def _has_same(catalog: Catalog, axis: str, labels: Array, label: int) -> Array:
    numbers = catalog.label_axis((axis,))
    return np.asarray(numbers[labels] == numbers[label])


@lru_cache(maxsize=2)
def _wordings(catalog: Catalog) -> tuple[Array, list[tuple[Array, Array]]]:
    """By label: a number for its wording. Then for each open detail, one without it, and whether it is left open."""
    numbers, components = catalog.axes["component"]
    wordings = [*map(_usual_wording, components)]

    def by_label(texts: list[str]) -> Array:
        return np.append(factorize(texts)[0][numbers], [-1, -2])

    outlines = []
    for detail, left_open in _OPEN_DETAILS:
        is_open = np.array([bool(left_open.search(component)) for component in components])
        outline = by_label([detail.sub("", wording) for wording in wordings])
        outlines.append((outline, np.append(is_open[numbers], [False, False])))
    return by_label(wordings), outlines


def _usual_wording(component: str) -> str:
    analyte = component if component in _KINDRED else _AFTER_ANALYTE.split(component, maxsplit=1)[0]
    return _SELDOM_SAID.sub("", _KINDRED.get(analyte, analyte) + component[len(analyte) :])
