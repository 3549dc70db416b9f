"""The evidence for each of a row's candidates, as numbers."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from catalogs.loinc import cues
from catalogs.loinc.units import DIMENSIONS
from mapping_workbench.common.arrays import Array
from predictions.engine.catalog import Catalog, spread
from predictions.engine.checks.names import NO_CONFLICT, NameComparison
from predictions.engine.precedent.history import EncodedRows
from predictions.engine.precedent.memory import Memory
from predictions.engine.ranking.axis_features import axis_features
from predictions.engine.ranking.everyday_features import namesake_features, panel_features
from predictions.engine.ranking.omissions import omits_detail
from predictions.engine.ranking.retrieval import CANDIDATES, retrieve
from predictions.engine.ranking.text_features import letter_features, structure_features, word_features
from predictions.engine.reading.everyday_names import EverydayNames, everyday_names_of
from predictions.engine.reading.matching import Matches
from predictions.engine.reading.row_words import RowWords
from predictions.engine.reading.rows import Reading

# Two places follow a row's candidates: the row is no test, and its code is none of those listed.
EXCLUDED_PLACE, UNLISTED_PLACE = CANDIDATES, CANDIDATES + 1
PLACES = CANDIDATES + 2

EXPLAINED = 1  # where the share of the name that a candidate explains stands among a pair's features
COMPARED = 10  # the first text features, which also count as their distance from the best candidate's and sibling's


class Evidence(NamedTuple):
    """A batch of rows. Arrays over pairs are indexed by row, place and feature."""

    labels: Array  # by row and place: a term's place in the catalog, then EXCLUDED, then no label
    present: Array
    conflicts: Array  # a check speaks against the code
    name_conflict: Array  # as NameComparison.first_conflict gives it
    unrelated: Array  # the row names nothing of the code's analyte, or names another
    named: Array  # the row names all of it
    adds_method: Array  # the code has a method that the row does not name
    omits_detail: Array  # the row states something that the code lacks, and a rival has
    is_order: Array  # by row
    generic: Array  # by row: its name is vague or clerical
    rows: Array
    pairs: Array
    conventions: Array | None  # both None where there is no history
    precedents: Array | None

    @staticmethod
    def collect(batches: Iterable["Evidence"], rows: int, precision: DTypeLike = np.float32) -> "Evidence":
        """For keeping many rows, without holding the batches too."""
        whole: list[Array | None] = []
        start = 0
        for batch in batches:
            whole = whole or [None if part is None else _room_for(part, rows, precision) for part in batch]
            for kept, part in zip(whole, batch, strict=True):
                if kept is not None:
                    kept[start : start + len(batch.labels)] = part
            start += len(batch.labels)
        return Evidence._make(whole)

    def take(self, rows: Array | slice) -> "Evidence":
        return Evidence._make(None if part is None else part[rows] for part in self)

    def take_places(self, places: Array) -> "Evidence":
        """Only these places of each row."""
        picked, of_rows = (np.arange(len(places))[:, None], places), ("is_order", "generic", "rows")
        parts = self._asdict().items()
        return Evidence._make(part if part is None or name in of_rows else part[picked] for name, part in parts)


def _room_for(part: Array, rows: int, precision: DTypeLike) -> Array:
    return np.empty((rows, *part.shape[1:]), precision if part.dtype == np.float32 else part.dtype)


def gather(
    catalog: Catalog,
    readings: Sequence[Reading],
    memory: Memory | None,
    encoded: EncodedRows | None,
    *,
    everyday: EverydayNames | None = None,
    including: Array | None = None,
    withheld: Array | None = None,
) -> Evidence:
    """`including` gives each row a label that must be among its candidates, or a negative number.

    `withheld` gives each a term whose analyte must not be, as if LOINC had no such test.
    """
    everyday = everyday or everyday_names_of(catalog.index)
    rows = RowWords.of(catalog.index, readings, everyday)
    verdicts = {check: table.for_rows(readings) for check, table in catalog.verdicts.items()}
    near = memory.tests.neighbours(encoded) if memory and encoded else None
    terms, present, score = retrieve(catalog, rows, verdicts, near, including, withheld)

    names = NameComparison(rows, terms)
    signs = {
        check: np.take_along_axis(verdicts[check], table.fact_of_term[terms], axis=1)
        for check, table in catalog.verdicts.items()
    }
    specimens = [() if cues.is_tube_of_blood(r.specimen.cues) else r.specimen.tokens for r in readings]
    by_words = word_features(names, Matches(catalog.speller, specimens))
    by_letters = letter_features(catalog, terms, readings)
    by_everyday_use = [
        *namesake_features(catalog, terms, rows.namesakes),
        *panel_features(catalog, everyday, terms, rows.namesakes),
    ]
    text = _stack([score, *by_words, *by_letters, *by_everyday_use, *structure_features(names, present)])
    text *= present
    behind_best = text[:COMPARED] - text[:COMPARED].max(axis=2, keepdims=True)
    axes = axis_features(catalog, terms, present, readings, signs, text[:COMPARED])
    of_names = names.first_conflict()
    unrelated = names.unrelated | names.conflicts()["other_analyte"]
    conflict_count = np.sum([of_names != NO_CONFLICT, *(sign < 0 for sign in signs.values())], axis=0, dtype=np.int8)
    conflicts = conflict_count > 0
    # A row that contradicts itself conflicts with every code.
    is_soundest = conflict_count <= conflict_count.min(axis=1, keepdims=True, where=present, initial=1)
    is_rival = present & is_soundest & (names.is_named | (text[EXPLAINED] > 0.9) | (signs["signs"] > 0))
    omits = omits_detail(catalog, names, is_rival, signs)
    pairs = _pairs([*text, *behind_best, *axes], _clerical_features(readings))

    labels = np.hstack([terms, np.full((len(terms), 2), [catalog.size, catalog.size + 1])])
    present = np.hstack([present, np.ones((len(terms), 2), bool)])
    adds_method = catalog.has_method[terms] & (signs["method"] <= 0)
    of_candidates = (conflicts, of_names, unrelated, names.is_named, adds_method, omits)
    flags = (np.pad(flag, ((0, 0), (0, 2))) for flag in of_candidates)
    is_order = np.array([reading.row.is_order for reading in readings])
    generic = np.array([r.term.generic or bool(r.term.stated & cues.CLERICAL) for r in readings])
    evidence = Evidence._make(
        [labels, present, *flags, is_order, generic, _row_features(readings, rows.name), pairs, None, None]
    )
    if not (memory and encoded and near):
        return evidence
    blocks = memory.conventions(encoded, labels), memory.precedents(encoded, near, labels)
    conventions, precedents = (np.ascontiguousarray(_stack(block).transpose(1, 2, 0)) for block in blocks)
    return evidence._replace(conventions=conventions, precedents=precedents)


def _pairs(of_candidates: Sequence[Array], of_exclusion: Array) -> Array:
    """Each feature is stored in one piece, which is quicker to fill, and the result is a view in the usual order."""
    pairs = np.zeros((len(of_candidates) + of_exclusion.shape[1], len(of_exclusion), PLACES), np.float32)
    for place, feature in enumerate(of_candidates):
        pairs[place, :, :CANDIDATES] = feature
    pairs[len(of_candidates) :, :, EXCLUDED_PLACE] = of_exclusion.T
    return pairs.transpose(1, 2, 0)


def _clerical_features(readings: Sequence[Reading]) -> Array:
    """What speaks for a row's being no test."""
    found = spread([reading.term.stated for reading in readings], cues.CLERICAL)
    facts = [(bool(r.term.stated & _NEVER_A_RESULT), r.term.generic, bool(r.unit.dimensions)) for r in readings]
    return 2 * np.hstack([found, np.array(facts)], dtype=np.float32)


def _stack(features: Sequence[Array]) -> Array:
    stacked = np.empty((len(features), *features[0].shape), np.float32)
    for place, feature in enumerate(features):
        stacked[place] = feature
    return stacked


_NEVER_A_RESULT = cues.cues("clerical", "storage billing void")
_ROW_CUES = cues.METHOD | cues.SCALE | cues.TIME | cues.CLERICAL | cues.BITS["qualifier.challenge"]


def _row_features(readings: Sequence[Reading], name: Matches) -> Array:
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
            min(len(" ".join(reading.term.tokens)), 12) / 12,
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
