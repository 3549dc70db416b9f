"""From held-out history: confidence that means what it says, and the largest ready lane that holds its precision."""

from itertools import combinations, product

import numpy as np

from mapping_workbench.common.arrays import Array
from predictions.engine.lanes.ready_rule import NEVER, Opinions, ReadyRule
from predictions.engine.records import VOTERS

# For each signal, its shipped weight, and how firmly that holds against held-out rows. As shipped, the ranker's
# odds are drawn in a little, since a laboratory that it has not met will have habits of its own.
PRIOR = {
    "constant": (-0.11, 16),
    "odds": (0.75, 60),
    "high_odds": (0.0, 12),
    "unverified": (0.75, 20),
    "agreeing": (0.0, 6),
    "dissenting": (-0.5, 6),
    "new_code": (-0.3, 6),
    "generic": (-1.3, 2),
    "same_test": (0.0, 6),
    "undisputed": (0.0, 4),
    "disputed": (0.0, 4),
    # Sites exclude rows less consistently than they code them, which must not blunt the confidence in codes.
    "excluded": (0.0, 3),
    "excluded_odds": (0.0, 3),
    "excluded_generic": (0.0, 3),
}
SHIPPED_WEIGHTS, STIFFNESS = np.array(list(PRIOR.values()), float).T
FEWEST_READY = 30
MARGIN = 0.5  # standard deviations
SLACK = 12  # no ready row may be likelier wrong than this many times what the target allows the lane


def _signals(opinions: Opinions) -> Array:
    odds = _log_odds(opinions.probability)
    agreeing, dissenting = opinions.agreement()
    same_test, same_name, against = opinions.support.T
    signals = {
        "constant": np.ones(len(odds)),
        "odds": odds,
        "high_odds": np.maximum(odds - 2, 0),
        "unverified": _log_odds(opinions.probability * opinions.verified) - odds,
        "agreeing": agreeing[:, 2:].mean(axis=1),
        "dissenting": dissenting[:, 2:].mean(axis=1),
        "new_code": opinions.new_code,
        "generic": opinions.generic,
        "same_test": same_test / (same_test + 1),
        "undisputed": same_name / (same_name + 1) * (against < 0.1),
        "disputed": against / (against + 0.1 * same_name + 0.5),
        "excluded": opinions.excluded,
        "excluded_odds": opinions.excluded * odds,
        "excluded_generic": opinions.excluded & opinions.generic,
    }
    return np.column_stack([signals[name] for name in PRIOR])


def _log_odds(probability: Array) -> Array:
    chance = np.clip(probability, 1e-3, 1 - 2e-4)
    return np.asarray(np.log(chance / (1 - chance)))


def calibrated(weights: Array, opinions: Opinions) -> Array:
    """The probability that the site's history would agree with the suggestion."""
    return _logistic(_signals(opinions) @ weights)


def fit_calibration(opinions: Opinions, right: Array) -> Array:
    """Logistic regression with the shipped weights as its prior."""
    from scipy.optimize import minimize  # slow to import, and only training needs it

    signals = _signals(opinions)

    def loss(weights: Array) -> tuple[float, Array]:
        odds, moved = signals @ weights, weights - SHIPPED_WEIGHTS
        value = (np.logaddexp(0, odds) - right * odds).sum() + STIFFNESS @ moved**2 / 2
        return value, signals.T @ (_logistic(odds) - right) + STIFFNESS * moved

    return np.asarray(minimize(loss, SHIPPED_WEIGHTS, jac=True).x)


def _logistic(odds: Array) -> Array:
    return np.asarray((1 + np.tanh(odds / 2)) / 2)


def choose_ready_rule(opinions: Opinions, confidence: Array, right: Array, target: float) -> ReadyRule:
    """The voting set and threshold that make the most held-out rows ready. Of equals, the one with more voters."""
    best, most = ReadyRule(VOTERS, NEVER, target), FEWEST_READY - 1
    for voters in _voting_sets():
        widest = ReadyRule(voters, 1 - SLACK * (1 - target), target)
        rows = np.flatnonzero(widest.ready(opinions, confidence))
        rows = rows[np.argsort(-confidence[rows], kind="stable")]
        sizes = np.arange(1, len(rows) + 1)
        # Few errors are seen in any hold-out, so their count is steadied by the number that the confidences expect.
        errors = np.cumsum((1 - confidence[rows]) + 2 * (~right[rows] + opinions.doubt[rows])) / 3
        holds = errors + MARGIN * np.sqrt(errors + 1) <= (1 - target) * sizes
        if (size := sizes[holds].max(initial=0)) > most * 1.003:
            best, most = widest._replace(threshold=float(confidence[rows[size - 1]])), size
    return best


def _voting_sets() -> list[list[str]]:
    """The ranker, precedent, at least one model of each encoder, and perhaps the last voter; larger sets first."""
    choices = [
        [chosen for size in (3, 2, 1) for chosen in combinations([v for v in VOTERS if v.startswith(encoder)], size)]
        for encoder in ("levenshtein", "token")
    ]
    sets = ([*VOTERS[:2], *one, *other, *last] for one, other, last in product(*choices, (VOTERS[-1:], [])))
    return sorted(sets, key=len, reverse=True)


def wilson_interval(hits: float, trials: float) -> tuple[float, float]:
    """The 95% interval for a share."""
    if not trials:
        return 0.0, 1.0
    z = 1.959964
    centre, half = hits + z**2 / 2, z * np.sqrt(hits * (trials - hits) / trials + z**2 / 4)
    return max(0.0, float((centre - half) / (trials + z**2))), min(1.0, float((centre + half) / (trials + z**2)))
