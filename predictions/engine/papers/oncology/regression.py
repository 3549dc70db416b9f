"""Multinomial logistic regression with an L2, L1 or elastic-net penalty, fitted by SciPy's L-BFGS-B.

The loss is that of scikit-learn's LogisticRegression, which needs the feature matrix multiplied out. On 8,520 LabCorp
mappings that class took 10.2 s of CPU time against about 2 s here. All of `suggest --history` takes about 11 s.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from mapping_workbench.common.arrays import Array
from predictions.engine.papers.oncology.factored_matrix import FactoredMatrix

LBFGS_MEMORY = 4
WHITENING_EPSILON = 0.02**2  # It is added to each variance, so that whitening does not magnify noise.


class LogisticRegression(NamedTuple):
    coefficients: Array
    intercepts: Array

    @classmethod
    def fit(
        cls,
        features: FactoredMatrix,
        labels: Array,
        weights: Array,
        inverse_penalty: float,
        iterations: int,
        l1_ratio: float = 0,
    ) -> Self:
        rows, classes = np.arange(len(labels)), labels.max() + 1
        shares = (weights / weights.sum()).astype(np.float32)
        penalty = 1 / (inverse_penalty * float(weights.sum()))
        l2_penalty = penalty * (1 - l1_ratio)
        # Jacobi preconditioning halves the iterations: each feature is scaled by an estimate of the loss's curvature
        # along it. The last row is the intercepts'.
        mean_squares = shares @ features.left.power(2) @ sparse.csr_matrix(features.right).power(2)
        scales = (np.append(mean_squares, 1)[:, None] / classes + penalty).astype(np.float32) ** -0.5

        def loss_and_gradient(scaled: Array) -> tuple[float, Array]:
            parameters = scaled.astype(np.float32).reshape(-1, classes) * scales
            coefficients = parameters[:-1]
            logits = features.matmat(coefficients)
            logits += parameters[-1]
            logits -= logits.max(axis=1, keepdims=True)
            true_logits = logits[rows, labels]
            residuals = _exponentiate(logits)
            totals = residuals.sum(axis=1)
            loss = shares @ (np.log(totals) - true_logits) + l2_penalty / 2 * np.vdot(coefficients, coefficients)
            residuals *= (shares / totals)[:, None]
            residuals[rows, labels] -= shares
            gradient = np.vstack([features.rmatmat(residuals) + l2_penalty * coefficients, residuals.sum(axis=0)])
            return float(loss), (gradient * scales).ravel()

        l1_penalties = np.append(penalty * l1_ratio * scales[:-1], 0).repeat(classes)
        parameters = _minimise(loss_and_gradient, l1_penalties, iterations).astype(np.float32).reshape(-1, classes)
        return cls(parameters[:-1] * scales[:-1], parameters[-1] * scales[-1])

    def probabilities(self, features: Array) -> Array:
        logits = features @ self.coefficients + self.intercepts
        odds = _exponentiate(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


def fit_whitened(
    features: FactoredMatrix, labels: Array, weights: Array, inverse_penalty: float, iterations: int, components: int
) -> LogisticRegression:
    """Fit after PCA whitening, so that tens of iterations do the work of hundreds.

    Each row of the left factor must sum to one, so that centring the right factor centres the product.
    """
    centred = features.dense()
    centred -= (mean := centred.mean(axis=0))
    variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    projection = (axes / np.sqrt(variances + WHITENING_EPSILON))[:, -components:]
    whitened = FactoredMatrix(features.left, (features.right - mean) @ projection)
    fitted = LogisticRegression.fit(whitened, labels, weights, inverse_penalty, iterations)
    coefficients = projection @ fitted.coefficients
    return LogisticRegression(coefficients, fitted.intercepts - mean @ coefficients)


def _exponentiate(logits: Array) -> Array:
    """This works in place, and has a floor because arithmetic on subnormal numbers is many times slower."""
    return np.exp(np.maximum(logits, -40, out=logits), out=logits)


def _minimise(loss_and_gradient: Callable[[Array], tuple[float, Array]], l1_penalties: Array, iterations: int) -> Array:
    from scipy.optimize import Bounds, minimize  # It is slow to import, and voting does not need it.

    size, options = len(l1_penalties), {"maxiter": iterations, "maxcor": LBFGS_MEMORY}
    if not l1_penalties.any():
        return minimize(loss_and_gradient, np.zeros(size), method="L-BFGS-B", jac=True, options=options).x

    # An L1 penalty is smooth once each parameter is split into a positive and a negative part, both bounded by zero.
    def of_split(split: Array) -> tuple[float, Array]:
        positive, negative = np.split(split, 2)
        loss, gradient = loss_and_gradient(positive - negative)
        return loss + l1_penalties @ (positive + negative), np.append(l1_penalties + gradient, l1_penalties - gradient)

    split = minimize(of_split, np.zeros(2 * size), method="L-BFGS-B", jac=True, bounds=Bounds(0), options=options).x
    return split[:size] - split[size:]
