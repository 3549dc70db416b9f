"""Which look-alikes of the best code a site may have chosen on purpose."""

import re
from functools import lru_cache

import numpy as np

from catalogs.loinc import cues
from mapping_workbench.common.arrays import Array, factorize
from predictions.engine.catalog import Catalog, narrow

# A challenge that is not spelled out, a gene's test with no variant, and the class that a plain "antibody" often means.
_LOOSE = re.compile(r" XXX |(?:post|pre) dose | gene (?:targeted )?mutation|\.IgG(?:\+IgM)?$")
_DETAIL = re.compile(r"(?<=\^).*|(?<= gene)\b.*|\.IgG(?:\+IgM)?$")
_DRAWN = cues.cues("specimen", "serum plasma blood whole_blood")
_KINDS_OF_SPECIMEN = narrow([_DRAWN, cues.AIRWAYS], cues.SPECIMEN)


def is_loose_wording(catalog: Catalog, labels: Array, label: int) -> Array:
    """By place: its code and the label differ only in a detail that one of them leaves open."""
    outline, is_loose = _outlines(catalog)
    return np.asarray((outline[labels] == outline[label]) & (is_loose[labels] | is_loose[label]))


def is_other_specimen(catalog: Catalog, labels: Array, label: int) -> Array:
    """By place. Sites differ on serum or blood, and on naming no specimen, but not on urine or red cells."""
    specimens, own = catalog.specimens[np.minimum(labels, catalog.size - 1)], catalog.specimens[label]
    alike = np.bitwise_or.reduce(_KINDS_OF_SPECIMEN[_KINDS_OF_SPECIMEN & own > 0], initial=own)
    return np.asarray((specimens > 0) & (own > 0) & (specimens & alike == 0))


@lru_cache(maxsize=2)
def _outlines(catalog: Catalog) -> tuple[Array, Array]:
    """By label: a number for its component without such details, and whether it leaves one open."""
    numbers, components = catalog.axes["component"]
    outlines = factorize([_DETAIL.sub("", component) for component in components])[0]
    is_loose = np.array([bool(_LOOSE.search(component)) for component in components])
    return np.append(outlines[numbers], [-1, -2]), np.append(is_loose[numbers], [False, False])
