"""Brute-force k-nearest neighbours, among distinct rows that each stand for as many rows as they weigh.

scikit-learn's search needs the feature matrix multiplied out. For 2,038 LabCorp rows against 8,520 mappings it took
0.90 s of CPU time against 0.14 s here, and every prediction would pay that difference.
"""

import numpy as np

from mapping_workbench.common.arrays import Array
from predictions.engine.papers.oncology.factored_matrix import FactoredMatrix
from predictions.engine.papers.oncology.settings import Hyperparameters

BLOCK_ROWS = 1024
QUERIES_AT_ONCE = 24  # Their distances to every known row then stay in the processor's cache.
EPSILON = 1e-3  # Squared distances below this count alike.


class NearestNeighbours:
    def __init__(self, known: FactoredMatrix, labels: Array, weights: Array, settings: Hyperparameters) -> None:
        self.known, self.labels, self.weights, self.settings = known, labels, weights, settings
        blocks = (known.dense(slice(start, start + BLOCK_ROWS)) for start in range(0, len(labels), BLOCK_ROWS))
        self.squared_norms = np.concatenate([np.square(block).sum(axis=1) for block in blocks])

    def probabilities(self, features: Array) -> Array:
        # A squared Euclidean distance is the sum of the two squared norms, less twice the dot product.
        products = self.known.right @ (-2 * np.ascontiguousarray(features.T))
        squared_norms = np.square(features).sum(axis=1)
        groups = (slice(start, start + QUERIES_AT_ONCE) for start in range(0, len(features), QUERIES_AT_ONCE))
        return np.vstack([self._vote(products[:, group], squared_norms[group]) for group in groups])

    def _vote(self, products: Array, squared_norms: Array) -> Array:
        k, rows = self.settings.neighbours, np.arange(len(squared_norms))
        distances = np.ascontiguousarray((self.known.left @ products).T)
        distances += self.squared_norms  # The query's own norm does not change their order.
        votes = np.zeros((len(rows), self.labels.max() + 1), np.float32)
        remaining = np.full(len(rows), float(k))
        for _ in range(min(k, len(self.labels))):
            nearest = distances.argmin(axis=1)
            weight = np.minimum(self.weights[nearest], remaining)
            remaining -= weight
            if self.settings.weigh_by_distance:
                weight /= np.maximum(distances[rows, nearest] + squared_norms, EPSILON)
            votes[rows, self.labels[nearest]] += weight
            distances[rows, nearest] = np.inf
        return votes / votes.sum(axis=1, keepdims=True)
