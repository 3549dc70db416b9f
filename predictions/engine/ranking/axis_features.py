"""How well a row's unit, specimen and other cues fit each candidate's axes."""

from collections.abc import Sequence

import numpy as np

from catalogs.loinc import cues
from catalogs.loinc.cues import BITS
from catalogs.loinc.units import KNOWN_PROPERTIES, PROPERTIES
from mapping_workbench.common.arrays import Array
from predictions.engine.catalog import Catalog, narrow
from predictions.engine.checks.names import RATIO_UNITS, RATIO_WORDS
from predictions.engine.reading.rows import Reading

DRAWN = cues.cues("specimen", "blood serum plasma red_cells")
TOTAL = BITS["qualifier.total"]
_OF_AN_ISOLATE = cues.cues("method", "susceptibility mic disk gradient") | BITS["specimen.isolate"]
_OF_AN_ANTIBODY = cues.cues("qualifier", "antibody igg igm iga ige") | BITS["scale.titer"]
_OF_A_LOAD = cues.cues("scale", "quantitative count log percent")
_OF_A_LEVEL = cues.cues("qualifier", "peak trough") | BITS["time.random"]
_RARER_CLASSES = cues.cues("qualifier", "igm iga")
_ANTIGEN = BITS["qualifier.antigen"]
_RARER_VESSELS = cues.cues("specimen", "capillary cord mixed_venous")
_ENVIRONMENT = "Air|Water|Environmental specimen|Food|Plant|Feed|Egg|Eggylk|Flu.nonbiological"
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
    catalog: Catalog, terms: Array, present: Array, readings: Sequence[Reading], signs: dict[str, Array], text: Array
) -> list[Array]:
    """`signs` has each check's verdict on each candidate."""
    signs = {check: sign for check, sign in signs.items() if check not in ("status", "result")}
    signs["hint"] = hint_signs(catalog, terms, readings)
    fit = signs["unit"] + signs["specimen"] + signs["hint"] + signs["method"] + signs["timing"]
    fit += signs["draw"] + signs["role"] + signs["adjustment"] + signs["signs"]
    example_fit = _example_unit_fit(catalog, terms, readings)
    standing = [
        example_fit,
        *(signs[check] for check in ("unit", "specimen", "hint", "method")),
        fit,
        fit + catalog.commonness[terms],
        *(2 * text),
    ]
    return [
        *(feature for sign in signs.values() for feature in (sign > 0, sign < 0)),
        *_behind_siblings(catalog, terms, present, standing),
        *_unit_features(catalog, terms, readings, example_fit),
        *_ratio_features(catalog, terms, readings),
        *_unit_system_features(catalog, terms, readings, signs["unit"]),
        *_mark_features(catalog, terms, readings, signs),
        *_cue_features(catalog, terms, readings),
        *_specimen_features(catalog, terms, readings),
        *_custom_features(catalog, terms, readings),
    ]


def hint_signs(catalog: Catalog, terms: Array, readings: Sequence[Reading]) -> Array:
    """1 where a word of the name, such as "titer" or "%", fits the candidate's property, and -1 where none does."""
    numbers, properties = catalog.axes["property"]
    suits = [sum(cue for cue, suited in HINTED_PROPERTIES.items() if name in suited) for name in properties]
    hints = narrow([reading.term.cues for reading in readings], cues.SCALE)[:, None]
    return np.where(hints & narrow(suits, cues.SCALE)[numbers[terms]] > 0, 1, -1).astype(np.int8) * (hints > 0)


def si_signs(catalog: Catalog, readings: Sequence[Reading], owners: Array, terms: Array) -> Array:
    """Where a row at an SI site has no unit to settle it: 1 for the twin that SI reports, and -1 for the other."""
    relies_on_site = np.array([r.row.unit_system == "si" and not r.unit.dimensions for r in readings])
    return np.asarray(relies_on_site[owners] * catalog.si_sign[terms])


def _unit_system_features(
    catalog: Catalog, terms: Array, readings: Sequence[Reading], unit_signs: Array
) -> list[Array]:
    """LOINC's ranks are mostly American, so an SI term is about as common as its conventional twin."""
    sign = si_signs(catalog, readings, np.arange(len(terms))[:, None], terms)
    lead_of_twin = np.maximum(catalog.molar_twin[terms] - catalog.commonness[terms], 0)
    fits_unit = unit_signs > 0
    return [2 * (sign > 0), 2 * (sign < 0), 2 * (sign > 0) * lead_of_twin, 2 * fits_unit * lead_of_twin]


def _mark_features(catalog: Catalog, terms: Array, readings: Sequence[Reading], signs: dict[str, Array]) -> list[Array]:
    """A mark that the row has and the code does not confirm, and one that the code has and the row does not."""
    marked: dict[str, list[object]] = {
        "signs": [r.term.structure.signs for r in readings],
        "draw": [r.term.minutes is not None for r in readings],
        "adjustment": [r.term.stated & cues.ADJUSTMENT & ~BITS["adjustment.uncorrected"] for r in readings],
        "role": [r.term.cues & cues.ROLE for r in readings],
    }
    features = []
    for check, of_rows in marked.items():
        is_unconfirmed = signs[check] <= 0
        features.append(2 * (np.array([*map(bool, of_rows)])[:, None] & is_unconfirmed))
        features.append(2 * (catalog.verdicts[check].is_marked[terms] & is_unconfirmed))
    return features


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


def _example_unit_fit(catalog: Catalog, terms: Array, readings: Sequence[Reading]) -> Array:
    fits = np.stack([catalog.unit_fit(reading.unit.spellings, reading.unit.dimensions) for reading in readings])
    return np.take_along_axis(fits, catalog.unit_of_term[terms], axis=1)


def _unit_features(catalog: Catalog, terms: Array, readings: Sequence[Reading], fit: Array) -> list[Array]:
    per_creatinine = np.array([reading.unit.per_creatinine for reading in readings])[:, None]
    by_creatinine = catalog.qualifiers[terms] & narrow([BITS["qualifier.creatinine"]], cues.QUALIFIER) > 0
    # Sodium is never in nmol/L, and free T4 is a thousandth of the total.
    gaps = np.stack([catalog.unit_gap(reading.unit.magnitudes) for reading in readings])
    gap = np.take_along_axis(gaps, catalog.unit_of_term[terms], axis=1)
    by_size = [gap == 0, np.clip(gap, 0, 6) / 2, 2 * (gap >= 3)]
    return [fit == 2, fit > 0, fit < 0, *by_size, per_creatinine & by_creatinine, per_creatinine & ~by_creatinine]


def _ratio_features(catalog: Catalog, terms: Array, readings: Sequence[Reading]) -> list[Array]:
    """A ratio's words alone prove little: "Protein, total" names all of "Protein.monoclonal/Protein.total" but one."""
    is_ratio = catalog.lexicon.fields["divisor"][terms, 0] > 0
    signs = [
        (
            r.term.structure.denominator,
            r.term.cues & RATIO_WORDS,
            r.unit.dimensions & RATIO_UNITS,
            r.term.stated & TOTAL,
        )
        for r in readings
    ]
    stroke, word, unit, total = np.array([[*map(bool, row)] for row in signs]).T[:, :, None]
    unsaid = is_ratio & ~(stroke | word | unit)
    return [is_ratio & stroke, is_ratio & word, ~is_ratio & word, unsaid, unsaid & total]


def _custom_features(catalog: Catalog, terms: Array, readings: Sequence[Reading]) -> list[Array]:
    """What laboratories leave unsaid, since it goes without saying."""

    def row_says(found: int) -> Array:
        return np.array([bool((r.term.cues | r.panel.cues | r.specimen.cues) & found) for r in readings])[:, None]

    def code_has(axis: str, values: str) -> Array:
        numbers, names = catalog.axes[axis]
        return np.asarray(np.isin(names, values.split("|"))[numbers[terms]])

    def code_says(found: int) -> Array:
        return np.asarray(catalog.qualifiers[terms] & narrow([found], cues.QUALIFIER) > 0)

    is_susceptibility, tests_an_isolate = code_has("property", "Susc"), row_says(_OF_AN_ISOLATE)
    is_drug, is_presence = code_has("loinc_class", "DRUG/TOX"), code_has("scale", "Ord")
    is_screen = row_says(cues.cues("method", "screen immunoassay"))
    is_confirmation = row_says(cues.cues("method", "confirm mass_spectrometry"))
    is_bedside, is_whole_blood = row_says(BITS["method.point_of_care"]), code_has("system", "Bld|BldA|BldV|BldC")
    is_antibody = code_says(BITS["qualifier.antibody"])
    is_not_blood = np.array([bool(r.specimens and not r.specimens & cues.BLOODS) for r in readings])[:, None]
    is_nucleic_acid = code_says(BITS["qualifier.nucleic_acid"])
    may_be_counted = row_says(_OF_A_LOAD) | np.array([bool(r.unit_key) for r in readings])[:, None]
    names_marker = np.array([bool(r.term.structure.markers) for r in readings])[:, None]
    has_unit = np.array([bool(r.unit.dimensions) for r in readings])[:, None]
    is_timed = np.array([bool(r.timing & ~BITS["time.random"] or r.term.minutes) for r in readings])[:, None]
    features = [
        *(code_says(found) & ~row_says(found) for found in (BITS["qualifier.igg"], _RARER_CLASSES)),
        code_says(_ANTIGEN) & ~row_says(_ANTIGEN) & code_has("loinc_class", "COAG"),
        code_has("system", "BldC|BldCo|BldCoA|BldCoV|BldMV") & ~row_says(_RARER_VESSELS),
        has_unit & code_has("scale", "Nom|Nar|Doc"),
        has_unit & is_presence & ~is_drug,
        ~code_has("time", "Pt|XXX|24H|-") & ~is_timed,
        code_has("system", _ENVIRONMENT),
        is_susceptibility & row_says(cues.BLOODS | _OF_A_LEVEL),
        is_susceptibility & tests_an_isolate,
        is_susceptibility & ~tests_an_isolate,
        ~is_susceptibility & tests_an_isolate,
        is_drug & is_presence & is_screen,
        is_drug & is_presence & is_confirmation,
        is_presence & row_says(BITS["scale.qualitative"]),
        is_bedside & is_whole_blood,
        is_antibody & is_not_blood & ~row_says(_OF_AN_ANTIBODY),
        is_nucleic_acid & code_has("scale", "Qn") & ~may_be_counted,
        names_marker & ~catalog.verdicts["signs"].is_marked[terms],
    ]
    return [2 * feature for feature in features]


def _cue_features(catalog: Catalog, terms: Array, readings: Sequence[Reading]) -> list[Array]:
    """For each kind of cue and each field: one that the code shares, and one that it lacks. Then the reverse."""
    term = [reading.term.cues for reading in readings]
    panel = [reading.panel.cues for reading in readings]
    specimen = [r.specimen.cues | DRAWN * cues.is_tube_of_blood(r.specimen.cues) for r in readings]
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
