"""Narrowing all of LOINC to a short list for each row."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from catalogs.loinc.cues import is_generic
from catalogs.loinc.lexicon import grams, sound, weighted
from mapping_workbench.common.arrays import Array, unit_rows
from mapping_workbench.common.nearest import nearest_items
from predictions.engine.catalog import Catalog
from predictions.engine.precedent.neighbours import Neighbours
from predictions.engine.ranking.axis_features import si_signs
from predictions.engine.reading.fields import analyte_words
from predictions.engine.reading.row_words import RowWords

ANALYTES = 32
CANDIDATES = 32
RECALLED = 10
COMMON_GRAM = 3.0  # under this rarity, three letters are in so many names that they cost more time than they tell
# What a check adds to a term's fit where it agrees, and takes where it conflicts. These and the other weights in
# `_fit` are from a softmax regression on the ranker's own probabilities for 128 candidates.
CHECK_WEIGHTS = {
    "status": (0, 2.8),
    "result": (1.6, 1.6),
    "unit": (1.8, 3.2),
    "timing": (2.2, 0.7),
    "specimen": (3.3, 3.5),
    "scale": (1.0, 2.4),
    "qualifiers": (1.6, 2.5),
    "method": (3.0, 1.4),
    "form": (0.7, 3.8),
    "signs": (3.3, 0.8),
    "opposites": (0.8, 1.7),
    "draw": (3.4, 1.7),
    "load": (0.5, 0.1),
    "phase": (1.0, 0),
    "series": (2.2, 1.4),
    "subject": (0.1, 1.7),
    "adjustment": (2.9, 2.0),
    "role": (0.8, 2.7),
}
CERTAIN = 100  # more than any fit


class Retrieved(NamedTuple):
    terms: Array  # row by candidate; places in the catalog
    present: Array  # false where a row has fewer candidates than the list is long
    score: Array  # of the analyte, by text alone


def retrieve(
    catalog: Catalog,
    rows: RowWords,
    verdicts: dict[str, Array],
    near: Neighbours | None,
    including: Array | None,
    withheld: Array | None,
) -> Retrieved:
    """The best analytes by their words, then those of their terms that fit the row and are most used."""
    lexicon, (readings, name, panel, namesakes, _) = catalog.lexicon, rows
    telling = name.weights.sum(axis=1) * [0.4 if is_generic(reading.subject) else 1 for reading in readings]
    by_name = sparse.diags(1 / (name.weights.sum(axis=1) + 3)) @ name.query(catalog.retrieval_weight)
    by_panel = sparse.diags((0.2 + np.exp(-telling / 4)) / (panel.weights.sum(axis=1) + 3)) @ panel.query(
        catalog.retrieval_weight
    )
    letters = unit_rows(weighted(grams([sound(analyte_words(r.subject)) for r in readings]), lexicon.gram_weight))
    letters.data[lexicon.gram_weight[letters.indices] < COMMON_GRAM] = 0
    letters.eliminate_zeros()
    query = sparse.hstack([by_name + by_panel, 0.3 * by_name, 0.8 * letters], format="csr", dtype=np.float32)
    analytes, scores = nearest_items(query, catalog.by_text, ANALYTES, 0.05)
    scores *= _remain(catalog, analytes, withheld)
    scores /= scores.max(axis=1, keepdims=True) + 0.2
    by_text = analytes, scores
    by_namesake = namesakes.likeness**2 * (0.9 + 0.3 * namesakes.panel_likeness - 0.2 * namesakes.is_listed)
    analytes = np.hstack([analytes, lexicon.analyte[namesakes.terms], lexicon.analyte[namesakes.analyte_terms]])
    scores = np.hstack([scores, by_namesake, 0.7 * namesakes.analyte_likeness**2])
    if near is not None:
        coded = near.labels < catalog.size
        analytes = np.hstack([analytes, lexicon.analyte[near.labels * coded]])
        scores = np.hstack([scores, near.name * coded])
    analytes, scores = _best_of_each(analytes, scores * _remain(catalog, analytes, withheld))

    owners, places = np.nonzero(scores)
    starts = catalog.member_starts[analytes[owners, places]]
    sizes = catalog.member_starts[analytes[owners, places] + 1] - starts
    terms = catalog.members[np.repeat(starts - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())]
    owners, text = np.repeat(owners, sizes), np.repeat(scores[owners, places], sizes)
    fit = 9.6 * text + _fit(catalog, rows, verdicts, owners, terms)

    def is_among(labels: Array, counted: Array) -> Array:
        keys = np.arange(len(readings))[:, None] * (catalog.size + 1) + labels
        return np.isin(owners * (catalog.size + 1) + terms, keys[counted])

    fit += 3 * is_among(namesakes.terms, namesakes.likeness > 0.8)
    # An analyte's best term gets ahead, so that one analyte with many terms does not crowd out the others.
    fit += 1.5 * (fit == np.repeat(np.maximum.reduceat(fit, np.cumsum(sizes) - sizes), sizes))
    if near is not None:
        # The codes that the nearest past tests were given are candidates whatever their names say.
        fit += CERTAIN * is_among(near.labels[:, :RECALLED], near.name[:, :RECALLED] > 0.3)

    order = np.argsort(owners * 3.0 * CERTAIN - fit, kind="stable")
    standing = np.arange(len(order)) - np.searchsorted(owners, owners)
    kept, cells = order[standing < CANDIDATES], (owners[standing < CANDIDATES], standing[standing < CANDIDATES])
    listed, present = (np.zeros((len(readings), CANDIDATES), kind) for kind in (np.int64, bool))
    listed[cells], present[cells] = terms[kept], True
    if including is not None:
        is_listed = ((listed == including[:, None]) & present).any(axis=1)
        added = np.flatnonzero(~is_listed & (including >= 0) & (including < catalog.size))
        listed[added, -1], present[added, -1] = including[added], True
    score = (lexicon.analyte[listed][:, :, None] == by_text[0][:, None, :]).astype(np.float32) @ by_text[1][:, :, None]
    return Retrieved(listed, present, score[:, :, 0])


def _remain(catalog: Catalog, analytes: Array, withheld: Array | None) -> Array | bool:
    """Whether each of a row's analytes goes by another name than its withheld term, divisors and challenges aside."""
    if withheld is None:
        return True
    terms = catalog.members[catalog.member_starts[analytes]]
    core, long, _ = (head[terms] != head[withheld][:, None] for head, _ in catalog.lexicon.spellings)
    return np.asarray(core & long)


def _fit(catalog: Catalog, rows: RowWords, verdicts: dict[str, Array], owners: Array, terms: Array) -> Array:
    """How well each term suits the row that owns it, apart from its analyte."""
    commonness = catalog.commonness[terms]
    fit = 3.9 * commonness + 0.5 * (commonness > 0)
    fit -= 0.3 * catalog.has_challenge[terms] + 0.6 * catalog.has_method[terms]
    fit += 1.4 * si_signs(catalog, rows.readings, owners, terms)
    for check, (for_agreeing, for_conflict) in CHECK_WEIGHTS.items():
        signs = verdicts[check]
        cells = owners * signs.shape[1] + catalog.verdicts[check].fact_of_term.take(terms)
        fit += np.array([0, for_agreeing, -for_conflict], np.float32).take(signs.take(cells))
    return np.asarray(fit)


def _best_of_each(items: Array, scores: Array) -> tuple[Array, Array]:
    """Zero the score of an item that stands again in its row with a better one."""
    order = np.argsort(items - scores / (scores.max() + 1.0).astype(np.float64), axis=1, kind="stable")
    items, scores = np.take_along_axis(items, order, axis=1), np.take_along_axis(scores, order, axis=1)
    scores[:, 1:] *= items[:, 1:] != items[:, :-1]
    return items, scores
