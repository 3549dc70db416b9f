"""A feature matrix that is stored as the product of two smaller ones."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from mapping_workbench.common.arrays import Array


class FactoredMatrix(NamedTuple):
    """The matrix `left @ right`, with SciPy's LinearOperator's names for its products.

    In both encodings a row is a weighted sum of a few vectors that many rows share: a term's and a unit's, or its
    tokens'. Multiplying through the two factors is up to a hundred times less work than through their product.
    """

    left: sparse.csr_matrix  # each row's weights
    right: Array | sparse.csr_matrix  # the shared vectors

    def dense(self, rows: slice = slice(None)) -> Array:
        features = self.left[rows] @ self.right
        return features.toarray() if sparse.issparse(features) else features

    def matmat(self, matrix: Array) -> Array:
        return self.left @ (self.right @ matrix)

    def rmatmat(self, matrix: Array) -> Array:
        return self.right.T @ (self.left.T @ matrix)

    def principal_axes(self, variance: float | None) -> Array:
        """PCA: the fewest directions that explain this share of the variance, as columns. None asks for no axes."""
        if variance is None or not (features := self.dense()).size:
            return np.zeros((0, 0), np.float32)
        features -= features.mean(axis=0)
        variances, axes = np.linalg.eigh(features.T @ features)
        explained = np.cumsum(np.maximum(variances[::-1], 0))
        return np.ascontiguousarray(axes[:, ::-1][:, : np.searchsorted(explained, variance * explained[-1]) + 1])

    def projected(self, axes: Array) -> "FactoredMatrix":
        return FactoredMatrix(self.left, self.right @ axes) if axes.size else self
