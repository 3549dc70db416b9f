"""A site's habits, as a correction to the ranker: "under this panel we say Screen", "we never give a method".

A linear model over crosses of a row's context with a candidate's axes. It learns from a few hundred mappings,
where the ranker's own weights would need thousands.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, Self
from zlib import crc32

import numpy as np
from scipy import sparse

from mapping_workbench.common.arrays import Array
from predictions.engine.catalog import Catalog
from predictions.engine.ranking.features import Evidence
from predictions.engine.ranking.network import softmax
from predictions.engine.reading.rows import Reading

CONTENDERS = 14  # the likeliest places of a row; habits only reorder these
SPACE = 2**21 - 9
CROSS_PENALTY, FEATURE_PENALTY, ITERATIONS = 2.5, 4.0, 40

SHAPE = "property time system scale method"
CROSSES = {
    "any": ("sort", "has_method", "system", "method", "property", "challenge"),
    "class": ("loinc_class system", "loinc_class method", "loinc_class property", f"loinc_class {SHAPE}"),
    "site": ("sort", "has_method", "property", "loinc_class method"),
    "specimen": ("sort", "has_method", "system", "loinc_class system"),
    "unit": ("sort", "method", "property", SHAPE),
    "cues": (SHAPE,),
    "panel": (SHAPE,),
    "panel_word": ("sort", "system", "method", "property", "loinc_class", "family"),
    "name_word": ("sort", "system", "method", "property", "family", "challenge", "draw"),
}


def _contexts(reading: Reading) -> dict[str, Sequence[str]]:
    specimen = f"{reading.specimen.key}|{reading.specimens}"
    return {
        "any": [""],
        "class": [""],
        "site": [reading.row.site],
        "specimen": [specimen],
        "unit": [reading.unit_key],
        "cues": [f"{specimen}|{sorted(reading.unit.dimensions)}|{reading.methods}"],
        "panel": [f"{reading.panel.key}|{reading.specimen.key}"],
        "panel_word": list(dict.fromkeys(reading.panel.tokens))[:12],
        "name_word": list(dict.fromkeys(reading.term.tokens))[:12],
    }


@lru_cache(maxsize=2)
def _axis_hashes(catalog: Catalog) -> dict[str, Array]:
    """For each label, a hash of the axis's text, so that habits carry over to another LOINC release."""

    def hashed(axis: str, part: Callable[[str], str] = str) -> Array:
        numbers, values = catalog.axes[axis]
        return np.append(np.array([crc32(part(value).encode()) for value in values], np.int64)[numbers], [1, 2])

    return {
        **{axis: hashed(axis) for axis in ("loinc_class", *SHAPE.split())},
        "sort": hashed("scale", lambda scale: "a code"),
        "has_method": hashed("method", lambda method: str(bool(method))),
        "family": hashed("component", lambda component: component.partition(" ")[0]),
        "challenge": hashed("component", lambda component: component.partition("^")[2].partition(" ")[2]),
        "draw": hashed("component", lambda component: component.partition("^")[2].partition(" ")[0]),
    }


class Contest(NamedTuple):
    """The contenders of some rows, one after another, as the linear model sees them."""

    places: Array
    scores: Array
    features: Array
    crosses: sparse.coo_matrix

    @classmethod
    def of(cls, catalog: Catalog, readings: Sequence[Reading], evidence: Evidence, chances: Array) -> Self:
        places = np.argsort(-chances, axis=1, kind="stable")[:, :CONTENDERS]
        picked = np.arange(len(places))[:, None], places
        scores = np.log(chances[picked]).astype(np.float32)
        blocks = [
            block[picked] for block in (evidence.pairs, evidence.conventions, evidence.precedents) if block is not None
        ]
        features = np.concatenate([np.maximum(scores, -12)[:, :, None] / 3, *blocks], axis=2, dtype=np.float32)
        pairs, columns, values = map(
            np.concatenate, zip(*_crosses(catalog, readings, evidence.labels[picked]), strict=True)
        )
        crosses = sparse.coo_matrix((values, (pairs, columns)), (places.size, SPACE))
        return cls(places, scores, features.reshape(places.size, -1), crosses)


def _crosses(catalog: Catalog, readings: Sequence[Reading], labels: Array) -> Iterator[tuple[Array, Array, Array]]:
    contexts = [_contexts(reading) for reading in readings]
    axes = {name: hashes[labels] for name, hashes in _axis_hashes(catalog).items()}
    for context, crossed in CROSSES.items():
        sizes = np.array([len(one[context]) for one in contexts])
        rows = np.repeat(np.arange(len(readings)), sizes)
        said = np.array([crc32(text.encode(errors="replace")) for one in contexts for text in one[context]], np.int64)
        pairs = (rows[:, None] * CONTENDERS + np.arange(CONTENDERS)).ravel().astype(np.int32)
        values = np.repeat(sizes[rows] ** -0.3, CONTENDERS).astype(np.float32)
        for names in crossed:
            mixed = np.full(labels.shape, crc32(f"{context} {names}".encode()))
            for name in names.split():
                mixed = (mixed * 48_271 + axes[name]) % 2_147_483_647
            yield pairs, ((mixed[rows] * 69_621 + said[:, None]) % SPACE).ravel().astype(np.int32), values


class Habits(NamedTuple):
    features: Array
    columns: Array  # of the crosses that were met, sorted
    crosses: Array

    @classmethod
    def fit(cls, contest: Contest, answers: Array, weights: Array) -> Self:
        from scipy.optimize import minimize  # slow to import, and only training needs it

        right = contest.places == answers[:, None]
        weights = (weights * right.any(axis=1)).astype(np.float32)
        # A cross that is met only on hopeless candidates would keep a weight of nothing.
        matters = (right | (contest.scores > -7)).ravel()[contest.crosses.row]
        met = np.bincount(contest.crosses.col[matters], minlength=SPACE) > 0
        kept = met[contest.crosses.col]
        cells = contest.crosses.row[kept], (np.cumsum(met) - 1)[contest.crosses.col[kept]]
        crosses = sparse.csr_matrix((contest.crosses.data[kept], cells), (right.size, met.sum()))
        split = contest.features.shape[1]
        # Steps in a dense feature's weight move every row, so they are taken smaller.
        stride = np.r_[np.full(split, 0.3), np.ones(crosses.shape[1])].astype(np.float32)
        penalty = np.r_[np.full(split, FEATURE_PENALTY), np.full(crosses.shape[1], CROSS_PENALTY)].astype(np.float32)

        def loss(steps: Array) -> tuple[float, Array]:
            fitted = steps.astype(np.float32) * stride
            moves = (contest.features @ fitted[:split] + crosses @ fitted[split:]).reshape(right.shape)
            chances = softmax(contest.scores + moves)
            errors = ((chances - right) * weights[:, None]).ravel()
            slope = np.r_[errors @ contest.features, crosses.T @ errors] + penalty * fitted
            surprise = -np.log((chances * right).sum(axis=1, dtype=float) + 1e-30)
            return float(weights @ surprise + penalty @ fitted.astype(float) ** 2 / 2), (slope * stride).astype(float)

        options = {"maxiter": ITERATIONS, "maxcor": 5}
        best = minimize(loss, np.zeros(len(stride)), jac=True, method="L-BFGS-B", options=options).x * stride
        return cls(best[:split].astype(np.float32), np.flatnonzero(met), best[split:].astype(np.float32))

    def correct(self, contest: Contest, chances: Array) -> Array:
        table = np.zeros(SPACE, np.float32)
        table[self.columns] = self.crosses
        moves = (contest.features @ self.features + contest.crosses @ table).reshape(contest.places.shape)
        picked = np.arange(len(chances))[:, None], contest.places
        corrected = chances.copy()
        corrected[picked] = softmax(contest.scores + moves) * chances[picked].sum(axis=1, keepdims=True)
        return corrected
