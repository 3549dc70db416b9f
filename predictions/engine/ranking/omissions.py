"""Which candidates leave out a detail that the row states, where a rival has it.

The fitted sites often make do with the commoner code, so the ranker is too fond of it.
"""

import numpy as np

from catalogs.loinc import cues
from mapping_workbench.common.arrays import Array
from predictions.engine.catalog import Catalog, narrow
from predictions.engine.checks.names import NameComparison

OMISSION_ODDS = 0.2  # what such a candidate's odds are multiplied by
_QUALIFIERS = cues.cues("qualifier", "free igg igm iga ige")
_METHODS = cues.cues("method", "high_sensitivity chromogenic calculated anaerobic")
_ANY_FLUID = cues.BITS["specimen.fluid"]
_VESSELS, _BLOOD = narrow([cues.VESSELS, cues.BITS["specimen.blood"]], cues.SPECIMEN)


def omits_detail(catalog: Catalog, names: NameComparison, is_rival: Array, signs: dict[str, Array]) -> Array:
    """`signs` has each check's verdict on each candidate."""
    readings, specimens = names.rows.readings, catalog.specimens[names.terms]
    vessels = narrow([r.specimens & cues.VESSELS for r in readings], cues.SPECIMEN)[:, None]
    qualifiers = narrow([r.term.stated & _QUALIFIERS for r in readings], cues.QUALIFIER)[:, None]
    # "Creatinine, serum" in a clearance has the order's specimen, which is urine.
    own = [r.term.stated & cues.BLOODS if r.specimen.cues & cues.SPECIMEN & ~cues.BLOODS else 0 for r in readings]

    def lacks(has_detail: Array) -> Array:
        return np.asarray(~has_detail & (has_detail & is_rival).any(axis=1, keepdims=True))

    is_any_blood = (specimens & _BLOOD > 0) & (specimens & _VESSELS == 0)  # serum comes from a vein too
    names_subject = np.array([bool(r.term.stated & cues.SUBJECT) for r in readings])[:, None]
    collected = narrow([r.specimen.cues & ~cues.BLOODS & ~_ANY_FLUID for r in readings], cues.SPECIMEN)[:, None]
    names_time = np.array([bool(r.term.minutes) for r in readings])[:, None]
    has_signs = np.array([bool(r.term.structure.signs) for r in readings])[:, None]
    methods = narrow([_sole_method(r.term.stated) for r in readings], cues.METHOD)[:, None]
    return np.asarray(
        (lacks(specimens & vessels > 0) & is_any_blood)
        | lacks(specimens & narrow(own, cues.SPECIMEN)[:, None] > 0)
        | (lacks(specimens & collected > 0) & (specimens == 0))
        | lacks(catalog.qualifiers[names.terms] & qualifiers > 0)
        | lacks((signs["subject"] > 0) & names_subject)
        | lacks(signs["opposites"] > 0)
        | lacks((signs["signs"] > 0) & has_signs)
        | lacks(signs["series"] > 0)
        | lacks((signs["draw"] > 0) & names_time)
        | lacks(catalog.methods[names.terms] & methods > 0)
    )


def _sole_method(stated: int) -> int:
    """Of those that make another test. "Functional" stands for two methods, and so asks for neither."""
    return stated & _METHODS if (stated & cues.METHOD).bit_count() == 1 else 0
