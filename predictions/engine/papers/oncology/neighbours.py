"""k-nearest neighbours, among distinct rows that each stand for as many rows as they weigh."""

import numpy as np

from mapping_workbench.common.arrays import Array
from predictions.engine.papers.oncology.encoders import Encoded
from predictions.engine.papers.oncology.settings import Settings

BLOCK_ROWS = 1024
QUERIES_AT_ONCE = 24  # so that their distances to every known row stay in the processor's cache
TOUCHING = 1e-3  # squared distances below this count alike


class Neighbours:
    def __init__(self, known: Encoded, labels: Array, weights: Array, settings: Settings) -> None:
        self.known, self.labels, self.weights, self.settings = known, labels, weights, settings
        blocks = (known.dense(slice(start, start + BLOCK_ROWS)) for start in range(0, len(labels), BLOCK_ROWS))
        self.squared_lengths = np.concatenate([np.square(block).sum(axis=1) for block in blocks])

    def probabilities(self, features: Array) -> Array:
        # A squared distance is the two squared lengths, less twice the product.
        products = self.known.parts @ (-2 * np.ascontiguousarray(features.T))
        lengths = np.square(features).sum(axis=1)
        groups = (slice(start, start + QUERIES_AT_ONCE) for start in range(0, len(features), QUERIES_AT_ONCE))
        return np.vstack([self._poll(products[:, group], lengths[group]) for group in groups])

    def _poll(self, products: Array, lengths: Array) -> Array:
        wanted = self.settings.neighbours
        rows = np.arange(len(lengths))
        squared = np.ascontiguousarray((self.known.mix @ products).T)
        squared += self.squared_lengths
        votes = np.zeros((len(lengths), self.labels.max() + 1), np.float32)
        seats = np.full(len(lengths), float(wanted))
        for _ in range(min(wanted, len(self.labels))):
            nearest = squared.argmin(axis=1)
            taken = np.minimum(self.weights[nearest], seats)
            seats -= taken
            if self.settings.weigh_by_distance:
                taken /= np.maximum(squared[rows, nearest] + lengths, TOUCHING)
            votes[rows, self.labels[nearest]] += taken
            squared[rows, nearest] = np.inf
        return votes / votes.sum(axis=1, keepdims=True)
