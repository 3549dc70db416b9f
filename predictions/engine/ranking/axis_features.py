"""How well a row's unit, specimen and other cues fit each candidate's axes."""

from collections.abc import Sequence

import numpy as np

from catalogs.loinc import cues
from catalogs.loinc.cues import BITS
from catalogs.loinc.units import KNOWN_PROPERTIES, PROPERTIES
from mapping_workbench.common.arrays import Array
from predictions.engine.catalog import Catalog, narrow
from predictions.engine.reading.rows import Reading

# A specimen column's "Blood" is the tube that was drawn: as often serum or plasma as whole blood.
DRAWN = cues.cues("specimen", "blood serum plasma red_cells")
TOTAL = BITS["qualifier.total"]
RATIO_WORDS = cues.cues("scale", "ratio percent")
RATIO_UNITS = frozenset({"percent", "ratio", "mass/mass", "moles/mass", "moles/moles", "mass/moles", "arbitrary/mass"})
# What a word of the name says of the property, where the unit may be missing.
HINTED_PROPERTIES = {
    BITS["scale.percent"]: PROPERTIES["percent"],
    BITS["scale.count"]: {"NCnc", "Naric", "Num"},
    BITS["scale.quantitative"]: KNOWN_PROPERTIES,
    BITS["scale.qualitative"]: {"PrThr", "Prid"},
    BITS["scale.titer"]: {"Titr"},
    BITS["scale.ratio"]: PROPERTIES["ratio"],
    BITS["scale.log"]: PROPERTIES["log"],
    BITS["scale.interpretation"]: {"Imp"},
    BITS["scale.pattern"]: {"Imp", "Type", "Prid", "Morph"},
}


def axis_features(
    catalog: Catalog, terms: Array, present: Array, readings: Sequence[Reading], verdicts: dict[str, Array], text: Array
) -> list[Array]:
    signs = {
        check: np.take_along_axis(verdicts[check], catalog.verdicts[check].fact_of_term[terms], axis=1)
        for check in ("unit", "specimen", "timing", "scale", "qualifiers", "method")
    }
    signs["hint"] = hint_signs(catalog, terms, readings)
    fit = signs["unit"] + signs["specimen"] + signs["hint"] + signs["method"] + signs["timing"]
    standing = [
        *(signs[check] for check in ("unit", "specimen", "hint", "method")),
        fit,
        fit + catalog.commonness[terms],
        *(2 * text),
    ]
    return [
        *(feature for sign in signs.values() for feature in (sign > 0, sign < 0)),
        *_behind_siblings(catalog, terms, present, standing),
        *_unit_features(catalog, terms, readings),
        *_ratio_features(catalog, terms, readings),
        *_cue_features(catalog, terms, readings),
        *_specimen_features(catalog, terms, readings),
    ]


def hint_signs(catalog: Catalog, terms: Array, readings: Sequence[Reading]) -> Array:
    """1 where a word of the name, such as "titer" or "%", fits the candidate's property, and -1 where none does."""
    numbers, properties = catalog.axes["property"]
    suits = [sum(cue for cue, suited in HINTED_PROPERTIES.items() if name in suited) for name in properties]
    hints = narrow([reading.term.cues for reading in readings], cues.SCALE)[:, None]
    return np.where(hints & narrow(suits, cues.SCALE)[numbers[terms]] > 0, 1, -1).astype(np.int8) * (hints > 0)


def _behind_siblings(catalog: Catalog, terms: Array, present: Array, measures: list[Array]) -> list[Array]:
    """How far each falls short of the best candidate of its component: a poor fit counts less when none is better."""
    component = catalog.axes["component"][0][terms]
    families = np.arange(len(terms))[:, None] * len(catalog.axes["component"][1]) + component
    family = np.unique(families, return_inverse=True)[1].ravel()
    gaps = []
    for measure in measures:
        best = np.full(family.max() + 1, -9, np.float32)
        np.maximum.at(best, family, np.where(present, measure, -9).astype(np.float32).ravel())
        gaps.append((best[family].reshape(terms.shape) - measure) * present)
    return gaps


def _unit_features(catalog: Catalog, terms: Array, readings: Sequence[Reading]) -> list[Array]:
    fits = np.stack([catalog.unit_fit(reading.unit.spellings, reading.unit.dimensions) for reading in readings])
    fit = np.take_along_axis(fits, catalog.unit_of_term[terms], axis=1)
    per_creatinine = np.array([reading.unit.per_creatinine for reading in readings])[:, None]
    by_creatinine = catalog.qualifiers[terms] & narrow([BITS["qualifier.creatinine"]], cues.QUALIFIER) > 0
    return [fit == 2, fit > 0, fit < 0, per_creatinine & by_creatinine, per_creatinine & ~by_creatinine]


def _ratio_features(catalog: Catalog, terms: Array, readings: Sequence[Reading]) -> list[Array]:
    """A ratio's words alone prove little: "Protein, total" names all of "Protein.monoclonal/Protein.total" but one."""
    is_ratio = catalog.lexicon.fields["divisor"][terms, 0] > 0
    signs = [
        (r.term.divided, r.term.cues & RATIO_WORDS, r.unit.dimensions & RATIO_UNITS, r.term.stated & TOTAL)
        for r in readings
    ]
    stroke, word, unit, total = np.array([[*map(bool, row)] for row in signs]).T[:, :, None]
    unsaid = is_ratio & ~(stroke | word | unit)
    return [is_ratio & stroke, is_ratio & word, ~is_ratio & word, unsaid, unsaid & total]


def _cue_features(catalog: Catalog, terms: Array, readings: Sequence[Reading]) -> list[Array]:
    """For each kind of cue and each field: one that the code shares, and one that it lacks. Then the reverse."""
    term = [reading.term.cues for reading in readings]
    panel = [reading.panel.cues for reading in readings]
    specimen = [DRAWN if r.specimen.cues == BITS["specimen.blood"] else r.specimen.cues for r in readings]
    features = []
    for kind, of_terms, fields in (
        (cues.SPECIMEN, catalog.specimens[terms], (term, panel, specimen)),
        (cues.METHOD, catalog.methods[terms], (term, panel)),
        (cues.QUALIFIER, catalog.qualifiers[terms], (term, panel)),
    ):
        said = [narrow(field, kind)[:, None] for field in fields]
        anywhere = np.bitwise_or.reduce(said)
        features += [feature for one in said for feature in (one & of_terms > 0, one & ~of_terms > 0)]
        features += [of_terms > 0, (of_terms > 0) & (of_terms & anywhere == 0), of_terms & ~anywhere > 0]
    return features


def _specimen_features(catalog: Catalog, terms: Array, readings: Sequence[Reading]) -> list[Array]:
    """The fall-backs: "Body fluid" for a named fluid, "Specimen" for any, and blood where none is named."""
    said, of_terms = (
        narrow([reading.specimens for reading in readings], cues.SPECIMEN)[:, None],
        catalog.specimens[terms],
    )
    fluid, fluids, drawn = narrow([BITS["specimen.fluid"], cues.FLUIDS, DRAWN], cues.SPECIMEN)
    return [
        (said & fluids > 0) & (of_terms == fluid),
        (said > 0) & (of_terms == 0),
        (said == 0) & (of_terms & drawn > 0),
    ]
