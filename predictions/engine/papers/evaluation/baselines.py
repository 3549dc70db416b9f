"""The oncology study's two string-match baselines."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from mapping_workbench.common.arrays import Array
from predictions.engine.papers.evaluation.study import Dataset
from predictions.engine.papers.oncology.encoders import TERM_SHARE, UNIT_SHARE, ratios
from predictions.engine.records import EXCLUDED, Row

TERMS_PER_CODE = 5
BLOCK_ROWS = 500


def baseline_votes(history: Dataset, rows: Sequence[Row], targets: Mapping[str, tuple[str, str]]) -> dict[str, Array]:
    """`targets` gives each code's long name and example units."""
    codes = sorted(targets.keys() & set(history.labels.tolist())) or [EXCLUDED]
    catalog = Dataset([Row(*targets.get(code, ("", ""))) for code in codes], np.array(codes))
    typical = _typical_rows(history)
    return {
        "Maximal target string match (term + unit)": _nearest(rows, catalog, term=TERM_SHARE, unit=UNIT_SHARE),
        "Maximal source string match (term)": _nearest(rows, typical, term=1),
        "Maximal source string match (term + unit + panel)": _nearest(rows, typical, term=0.6, unit=0.2, panel=0.2),
    }


def _typical_rows(history: Dataset) -> Dataset:
    """Take one row for each of every label's commonest terms. The history is shuffled, so ties fall at random."""
    places: defaultdict[str, list[int]] = defaultdict(list)
    for place, label in enumerate(history.labels.tolist()):
        places[label].append(place)
    chosen = []
    for of_label in places.values():
        terms = [history.rows[place].term for place in of_label]
        chosen += [of_label[terms.index(term)] for term, _ in Counter(terms).most_common(TERMS_PER_CODE)]
    return history.take(np.array(chosen))


def _nearest(rows: Sequence[Row], known: Dataset, **shares: float) -> Array:
    columns = {field: [getattr(row, field) for row in known.rows] for field in shares}
    best: list[int] = []
    for start in range(0, len(rows), BLOCK_ROWS):
        block = rows[start : start + BLOCK_ROWS]
        parts = [share * ratios([getattr(row, f) for row in block], columns[f]) for f, share in shares.items()]
        best += np.sum(parts, axis=0).argmax(axis=1).tolist()
    return known.labels[best]
