"""Which candidates leave out a detail that the row states, where a rival has it.

The fitted sites often make do with the commoner code, so the ranker is too fond of it.
"""

from collections.abc import Sequence

import numpy as np

from catalogs.loinc import cues
from mapping_workbench.common.arrays import Array
from predictions.engine.catalog import Catalog, narrow
from predictions.engine.reading.rows import Reading

_QUALIFIERS = cues.cues("qualifier", "free igg igm iga ige")
_VESSELS, _BLOOD = narrow([cues.VESSELS, cues.BITS["specimen.blood"]], cues.SPECIMEN)


def omits_detail(catalog: Catalog, terms: Array, readings: Sequence[Reading], is_rival: Array, subject: Array) -> Array:
    """The details are a blood vessel, "free" or an antibody's class, and whose specimen it is, as `subject` says."""
    specimens = catalog.specimens[terms]
    vessels = narrow([reading.specimens & cues.VESSELS for reading in readings], cues.SPECIMEN)[:, None]
    qualifiers = narrow([reading.term.stated & _QUALIFIERS for reading in readings], cues.QUALIFIER)[:, None]

    def lacks(has_detail: Array) -> Array:
        return np.asarray(~has_detail & (has_detail & is_rival).any(axis=1, keepdims=True))

    is_any_blood = (specimens & _BLOOD > 0) & (specimens & _VESSELS == 0)  # serum comes from a vein too
    names_subject = np.array([bool(reading.term.stated & cues.SUBJECT) for reading in readings])[:, None]
    return np.asarray(
        (lacks(specimens & vessels > 0) & is_any_blood)
        | lacks(catalog.qualifiers[terms] & qualifiers > 0)
        | lacks((subject > 0) & names_subject)
    )
