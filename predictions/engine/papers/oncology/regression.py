"""Multinomial logistic regression with an L2 penalty, an L1 penalty or a mix of the two.

It minimises what scikit-learn's LogisticRegression does. That class needs the feature matrix multiplied out and
optimises in double precision, which made it the slowest of the six models.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from mapping_workbench.common.arrays import Array
from predictions.engine.papers.oncology.encoders import Encoded

REMEMBERED_STEPS = 4
TOLERANCE = 1e-6
# A feature direction with less spread than this is stretched no further when features are whitened.
LEAST_SPREAD = 0.02


class Regression(NamedTuple):
    coefficients: Array
    intercepts: Array

    @classmethod
    def fit(
        cls,
        encoded: Encoded,
        labels: Array,
        weights: Array,
        inverse_penalty: float,
        iterations: int,
        l1_share: float = 0,
    ) -> Self:
        rows = np.arange(len(labels))
        shares = (weights / weights.sum()).astype(np.float32)
        strength = 1 / (inverse_penalty * float(weights.sum()))
        penalty = strength * (1 - l1_share)

        def loss_and_slope(table: Array) -> tuple[float, Array]:
            coefficients = table[:-1]
            odds = encoded.times(coefficients)
            odds += table[-1]
            odds -= odds.max(axis=1, keepdims=True)
            of_label = odds[rows, labels]
            total = _exponentiate(odds).sum(axis=1)
            loss = shares @ (np.log(total) - of_label) + penalty / 2 * np.vdot(coefficients, coefficients)
            odds *= (shares / total)[:, None]
            odds[rows, labels] -= shares
            slope = np.vstack([encoded.transposed_times(odds), odds.sum(axis=0)])
            slope[:-1] += penalty * coefficients
            return float(loss), slope

        start = np.zeros((encoded.parts.shape[1] + 1, labels.max() + 1), np.float32)
        table = _minimise(loss_and_slope, start, iterations, strength * l1_share)
        return cls(table[:-1], table[-1])

    def probabilities(self, features: Array) -> Array:
        odds = features @ self.coefficients + self.intercepts
        odds -= odds.max(axis=1, keepdims=True)
        return _exponentiate(odds) / odds.sum(axis=1, keepdims=True)


def fit_whitened(
    encoded: Encoded, labels: Array, weights: Array, inverse_penalty: float, iterations: int, components: int
) -> Regression:
    """Fit on the leading principal components, each scaled: tens of iterations then do the work of hundreds.

    Each row's mix must sum to one, so that centring the parts centres the rows.
    """
    features = encoded.dense()
    mean = features.mean(axis=0)
    features -= mean
    variances, axes = np.linalg.eigh(features.T @ features / len(features))
    projection = (axes / np.sqrt(variances + LEAST_SPREAD**2))[:, -components:]
    whitened = Encoded(encoded.mix, (encoded.parts - mean) @ projection)
    fitted = Regression.fit(whitened, labels, weights, inverse_penalty, iterations)
    coefficients = projection @ fitted.coefficients
    return Regression(coefficients, fitted.intercepts - mean @ coefficients)


def _exponentiate(odds: Array) -> Array:
    """In place, with a floor: arithmetic on subnormal numbers is many times slower."""
    return np.exp(np.maximum(odds, -40, out=odds), out=odds)


def _minimise(
    loss_and_slope: Callable[[Array], tuple[float, Array]], point: Array, iterations: int, l1_penalty: float
) -> Array:
    """Limited-memory BFGS with backtracking, from zero. Under an L1 penalty no step crosses zero (OWL-QN)."""
    loss, slope = loss_and_slope(point)
    past: deque[tuple[Array, Array, float]] = deque(maxlen=REMEMBERED_STEPS)
    for _ in range(iterations):
        steepest = _with_l1(slope, point, l1_penalty) if l1_penalty else slope
        step = _direction(steepest, past)
        if l1_penalty:
            step[(point == 0) & (step * steepest >= 0)] = 0
        promised = -float(np.vdot(steepest, step))
        while promised > TOLERANCE:
            moved = point + step
            size = 0.0
            if l1_penalty:
                moved[:-1][moved[:-1] * point[:-1] < 0] = 0
                size = float(np.abs(moved[:-1]).sum())
            new_loss, new_slope = loss_and_slope(moved)
            new_loss += l1_penalty * size
            if new_loss <= loss - 1e-4 * promised:
                break
            step /= 4
            promised /= 4
        else:
            break
        step, change = moved - point if l1_penalty else step, new_slope - slope
        if (curvature := float(np.vdot(step, change))) > 0:
            past.append((step, change, curvature))
        point, loss, slope = moved, new_loss, new_slope
    return point


def _with_l1(slope: Array, point: Array, penalty: float) -> Array:
    """The slope with the penalty's. A coefficient leaves zero only if that gains more than it costs."""
    pull = np.where(point == 0, -np.clip(slope, -penalty, penalty), penalty * np.sign(point))
    pull[-1] = 0  # the intercepts are free
    return slope + pull


def _direction(slope: Array, past: deque[tuple[Array, Array, float]]) -> Array:
    """The slope, turned by the curvature that past steps met."""
    direction = -slope
    if not past:
        return direction / max(float(np.linalg.norm(slope)), TOLERANCE**0.5)
    factors = []
    for step, change, curvature in reversed(past):
        factors.append(float(np.vdot(step, direction)) / curvature)
        direction -= factors[-1] * change
    _, change, curvature = past[-1]
    direction *= curvature / float(np.vdot(change, change))
    for (step, change, curvature), factor in zip(past, reversed(factors), strict=True):
        direction += (factor - float(np.vdot(change, direction)) / curvature) * step
    return direction
