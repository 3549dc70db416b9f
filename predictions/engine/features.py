"""The evidence for each of a row's candidates, as numbers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz import fuzz, process

from catalogs.loinc import cues
from catalogs.loinc.arrays import Array
from catalogs.loinc.lexicon import sound
from catalogs.loinc.units import DIMENSIONS, PROPERTIES
from predictions.engine.catalog import Catalog, narrow, spread
from predictions.engine.matching import Matches
from predictions.engine.memory import Encoded, Memory
from predictions.engine.reading import Reading, analyte_words
from predictions.engine.retrieval import CANDIDATES, retrieve

# Two places follow a row's candidates: the row is no test, and its code is none of those listed.
EXCLUDED_PLACE, UNLISTED_PLACE = CANDIDATES, CANDIDATES + 1
PLACES = CANDIDATES + 2

BLOOD = cues.BITS["specimen.blood"]
DRAWN = cues.cues("specimen", "blood serum plasma red_cells")
# What a word of the name says of the property, where the unit may be missing.
HINTED_PROPERTIES = {
    cues.BITS["scale.percent"]: PROPERTIES["percent"],
    cues.BITS["scale.count"]: {"NCnc", "Naric", "Num"},
    cues.BITS["scale.titer"]: {"Titr"},
    cues.BITS["scale.ratio"]: PROPERTIES["ratio"],
    cues.BITS["scale.log"]: PROPERTIES["log"],
    cues.BITS["scale.interpretation"]: {"Imp"},
    cues.BITS["scale.pattern"]: {"Imp", "Type", "Prid", "Morph"},
}


class Evidence(NamedTuple):
    """A batch of rows. Arrays over pairs are indexed by row, place and feature."""

    labels: Array  # by row and place: a term's place in the catalog, then EXCLUDED, then no label
    present: Array
    rows: Array
    pairs: Array
    conventions: Array | None  # both None where there is no history
    precedents: Array | None

    @staticmethod
    def join(batches: Sequence["Evidence"]) -> "Evidence":
        return Evidence._make(
            None if parts[0] is None else np.concatenate(parts) for parts in zip(*batches, strict=True)
        )

    def halved(self) -> "Evidence":
        """In half the memory, for keeping many rows."""
        return Evidence._make(p.astype(np.float16) if p is not None and p.dtype == np.float32 else p for p in self)

    def take(self, rows: Array | slice) -> "Evidence":
        return Evidence._make(None if part is None else part[rows] for part in self)


def gather(catalog: Catalog, readings: Sequence[Reading], memory: Memory | None, encoded: Encoded | None) -> Evidence:
    name = Matches(catalog.speller, [reading.term.tokens for reading in readings])
    panel = Matches(catalog.speller, [reading.panel.tokens for reading in readings])
    verdicts = {check: table.for_rows(readings) for check, table in catalog.verdicts.items()}
    near = memory.neighbours(encoded) if memory and encoded else None
    terms, present, score = retrieve(catalog, readings, name, panel, verdicts, near)

    text = _stack([score, *_word_features(catalog, terms, name, panel), *_letter_features(catalog, terms, readings)])
    text *= present
    best = text.max(axis=2, keepdims=True)
    axes = _stack([*_check_features(catalog, terms, verdicts), *_cue_features(catalog, terms, readings)])
    candidates = np.concatenate(
        [text, (text - best)[:COMPARED], axes, _among_rivals(catalog, terms, present, text[0], axes)]
    )
    pairs = np.zeros((len(readings), PLACES, len(candidates)), np.float32)
    pairs[:, :CANDIDATES] = candidates.transpose(1, 2, 0)
    pairs[:, CANDIDATES:, : len(text)] = best.transpose(1, 2, 0)

    labels = np.hstack([terms, np.full((len(terms), 2), [catalog.size, catalog.size + 1])])
    present = np.hstack([present, np.ones((len(terms), 2), bool)])
    history = (None, None)
    if memory and encoded and near:
        blocks = memory.conventions(encoded, labels), memory.precedents(encoded, near, labels)
        history = tuple(np.ascontiguousarray(_stack(block).transpose(1, 2, 0)) for block in blocks)
    return Evidence(labels, present, _row_features(readings, name, panel), pairs, *history)


def _stack(features: Sequence[Array]) -> Array:
    stacked = np.empty((len(features), *features[0].shape), np.float32)
    for place, feature in enumerate(features):
        stacked[place] = feature
    return stacked


COMPARED = 8  # the first text features, which also count as their distance from the best candidate's


def _word_features(catalog: Catalog, terms: Array, name: Matches, panel: Matches) -> list[Array]:
    weight = catalog.lexicon.weight
    words = {field: np.moveaxis(table[terms], 2, 0).copy() for field, table in catalog.lexicon.fields.items()}
    cells = {field: name.cells(field_words) for field, field_words in words.items()}
    masks = {field: name.explained(field_cells) for field, field_cells in cells.items()}
    by_heads = masks["core"] | masks["long"]
    by_names = by_heads | masks["names"]
    by_any = by_names | masks["related"] | masks["synonyms"]

    said, implied, in_context, missing = {}, {}, {}, {}
    for head in ("core", "long", "short", "consumer", "divisor", "challenge"):
        weights = weight.take(words[head])
        total = weights.sum(axis=0) + 1e-3
        strength = name.implied(cells[head])
        said[head] = (weights * name.strength(cells[head])).sum(axis=0) / total
        implied[head] = (weights * strength).sum(axis=0) / total
        if head not in ("short", "consumer"):
            strength = np.maximum(strength, panel.implied(panel.cells(words[head])))
            in_context[head] = (weights * strength).sum(axis=0) / total
            missing[head] = (weights * (1 - strength)).sum(axis=0) / 10

    explained = name.share(by_any)
    mentioned = np.maximum.reduce([implied[head] for head in ("core", "long", "short", "consumer")])
    unexplained = name.weights[:, None, :] - name.credit(by_any)
    panel_names = panel.explained(panel.cells(words["names"]))
    synonym_weights = weight.take(words["synonyms"]) * name.strength(cells["synonyms"])
    return [
        explained,
        name.share(by_names),
        mentioned,
        explained * mentioned,
        np.maximum(in_context["core"], in_context["long"]),
        panel.share(panel_names | panel.explained(panel.cells(words["synonyms"]))),
        synonym_weights.max(axis=0) / 10,
        panel.share(panel_names),
        panel.share(panel.explained(panel.cells(words["related"])) & ~panel_names),
        name.share(by_heads),
        name.share(by_names | masks["synonyms"]),
        name.share(masks["synonyms"]),
        name.share(masks["short"]),
        name.share(masks["divisor"] & ~by_heads),
        name.share(masks["challenge"] & ~by_heads),
        unexplained.max(axis=2) / 10,
        np.minimum(unexplained.sum(axis=2) / 20, 1.5),
        explained > 0.99,
        np.minimum(missing["core"], missing["long"]),
        *said.values(),
        *implied.values(),
        *in_context.values(),
        *missing.values(),
    ]


def _letter_features(catalog: Catalog, terms: Array, readings: Sequence[Reading]) -> list[Array]:
    names = [sound(analyte_words(reading.term.tokens)) for reading in readings]
    repeated = np.repeat(np.array(names, object), terms.shape[1]).tolist()
    return [
        process.cpdist(repeated, heads[terms.ravel()].tolist(), scorer=fuzz.ratio).reshape(terms.shape) / 100
        for heads in catalog.lexicon.spellings.values()
    ]


def _check_features(catalog: Catalog, terms: Array, verdicts: dict[str, Array]) -> list[Array]:
    features = []
    for check in ("unit", "specimen", "timing", "scale", "qualifiers", "method"):
        signs = np.take_along_axis(verdicts[check], catalog.verdicts[check].fact_of_term[terms], axis=1)
        features += [signs > 0, signs < 0]
    return features


def _cue_features(catalog: Catalog, terms: Array, readings: Sequence[Reading]) -> list[Array]:
    fits = np.stack([catalog.unit_fit(reading.unit.spellings, reading.unit.dimensions) for reading in readings])
    unit_fit = np.take_along_axis(fits, catalog.unit_of_term[terms], axis=1)
    features = [unit_fit == 2, unit_fit > 0, unit_fit < 0]
    fields = {
        "term": [reading.term.cues for reading in readings],
        "panel": [reading.panel.cues for reading in readings],
        # A specimen column's "Blood" is the tube that was drawn: as often serum or plasma as whole blood.
        "specimen": [DRAWN if reading.specimen.cues == BLOOD else reading.specimen.cues for reading in readings],
    }
    for kind, of_terms, sources in (
        (cues.SPECIMEN, catalog.specimens[terms], ("term", "panel", "specimen")),
        (cues.METHOD, catalog.methods[terms], ("term", "panel")),
        (cues.QUALIFIER, catalog.qualifiers[terms], ("term", "panel")),
    ):
        anywhere = np.uint64(0)
        for source in sources:
            said = narrow(fields[source], kind)[:, None]
            features += [said & of_terms > 0, said & ~of_terms > 0]
            anywhere = anywhere | said
        features += [of_terms > 0, (of_terms > 0) & (of_terms & anywhere == 0), of_terms & ~anywhere > 0]
    per_creatinine = np.array([reading.unit.per_creatinine for reading in readings])[:, None]
    creatinine = narrow([cues.BITS["qualifier.creatinine"]], cues.QUALIFIER)
    by_creatinine = catalog.qualifiers[terms] & creatinine > 0
    numbers, properties = catalog.axes["property"]
    suits = narrow(
        [sum(cue for cue, suited in HINTED_PROPERTIES.items() if p in suited) for p in properties], cues.SCALE
    )
    hints = narrow([found & sum(HINTED_PROPERTIES) for found in fields["term"]], cues.SCALE)[:, None]
    suited = hints & suits[numbers[terms]] > 0
    implied = narrow([reading.specimens for reading in readings], cues.SPECIMEN)[:, None]
    fluid = narrow([cues.BITS["specimen.fluid"]], cues.SPECIMEN)
    is_fluid = np.array([bool(reading.specimens & cues.FLUIDS) for reading in readings])[:, None]
    return [
        *features,
        per_creatinine & by_creatinine,
        per_creatinine & ~by_creatinine,
        suited,
        (hints > 0) & ~suited,
        is_fluid & (catalog.specimens[terms] == fluid),
        (implied > 0) & (catalog.specimens[terms] == 0),
        (implied == 0) & (catalog.specimens[terms] & narrow([DRAWN], cues.SPECIMEN) > 0),
    ]


def _among_rivals(catalog: Catalog, terms: Array, present: Array, score: Array, axes: Array) -> Array:
    """How a candidate stands among those of its component: a poor fit counts for less when none fits better."""
    component = catalog.axes["component"][0][terms]
    rivals = (component[:, :, None] == component[:, None, :]) & present[:, None, :]
    unit, specimen = axes[0] - axes[1], axes[2] - axes[3]
    common = catalog.commonness[terms]
    measures = (unit, specimen, axes[10], common + unit + specimen)
    return _stack([(np.where(rivals, measure[:, None, :], -3).max(axis=2) - measure) * present for measure in measures])


_ROW_CUES = cues.METHOD | cues.SCALE | cues.TIME | cues.CLERICAL | cues.BITS["qualifier.challenge"]


def _row_features(readings: Sequence[Reading], name: Matches, panel: Matches) -> Array:
    facts = [
        (
            reading.term.generic,
            reading.term.key == reading.panel.key,
            reading.row.term.rstrip().endswith(":"),
            not reading.unit_key,
            bool(reading.unit_key) and not reading.unit.dimensions,
            reading.unit.per_day,
            reading.unit.per_creatinine,
            not reading.specimens,
            bool(reading.specimens & cues.BLOODS),
            bool(reading.specimens & cues.FLUIDS),
            min(len(reading.term.tokens), 8) / 4,
            min(len(reading.term.key), 12) / 12,
            *(dimension in reading.unit.dimensions for dimension in DIMENSIONS),
        )
        for reading in readings
    ]
    specimens = cues.cues("specimen", "blood whole_blood serum plasma urine fluid marrow")
    return np.hstack(
        [
            np.array(facts, np.float32),
            np.minimum(name.weights.sum(axis=1, keepdims=True) / 20, 2),
            name.weights.max(axis=1, keepdims=True) / 10,
            spread([reading.term.cues for reading in readings], _ROW_CUES),
            spread([reading.panel.cues for reading in readings], cues.METHOD | cues.SCALE | cues.TIME),
            spread([reading.specimens for reading in readings], specimens),
        ],
        dtype=np.float32,
    )
