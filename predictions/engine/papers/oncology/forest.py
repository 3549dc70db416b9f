"""A random forest, grown by scikit-learn and kept as a few flat arrays.

scikit-learn keeps a count for every class in every node, which with hundreds of classes is gigabytes, and saves a tree
only by pickling it. So each tree is reduced to its splits and its leaves' labels as soon as it is grown.
"""

import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from mapping_workbench.common.arrays import Array
from predictions.engine.papers.oncology.factored_matrix import FactoredMatrix
from predictions.engine.papers.oncology.settings import Hyperparameters
from predictions.engine.parallel import cores

LEAF = -1


class RandomForest(NamedTuple):
    """The nodes of all trees, end to end. The last three arrays are a CSR matrix of each leaf's class shares."""

    projection: Array  # empty when the trees split on the features themselves
    roots: Array
    feature: Array  # LEAF for a leaf
    threshold: Array
    children: Array
    shares: Array
    labels: Array
    starts: Array

    @classmethod
    def fit(
        cls,
        encoded: FactoredMatrix,
        labels: Array,
        weights: Array,
        settings: Hyperparameters,
        projections: int | None = None,
    ) -> Self:
        """A token feature tells one class from the rest, so trees on them peel off a class at a time and grow
        hundreds deep. Trees on random projections of the features are shallow and more accurate.
        """
        signs = np.array([-1, 1], np.int8)
        projection = np.random.default_rng(0).choice(signs, (encoded.right.shape[1], projections or 0))
        features = encoded.matmat(projection) if projection.size else encoded.dense()
        if not features.size:  # The history has no word in it, or only EXCLUDED.
            features = np.zeros((len(labels), 1), np.float32)
        # Column-major order is faster, because a split reads one column of many rows.
        grow = partial(_grow, np.asfortranarray(features), labels, weights, settings)
        with warnings.catch_warnings(), ThreadPoolExecutor(cores()) as pool:
            warnings.filterwarnings("ignore", "The number of unique classes")  # Nearly one a row is usual here.
            grown = list(pool.map(grow, range(settings.trees)))
        roots = np.cumsum([0, *(len(tree.feature) for tree in grown[:-1])], dtype=np.int32)
        leaves = sparse.vstack([tree.leaves for tree in grown], format="csr")
        return cls(
            projection,
            roots,
            np.concatenate([tree.feature for tree in grown]),
            np.concatenate([tree.threshold for tree in grown]),
            np.concatenate([tree.children + root for tree, root in zip(grown, roots, strict=True)]),
            leaves.data,
            leaves.indices,
            leaves.indptr,
        )

    def probabilities(self, features: Array) -> Array:
        if self.projection.size:
            features = features @ self.projection
        rows, trees = len(features), len(self.roots)
        node = np.tile(self.roots, rows)
        walking = np.arange(len(node))
        while len(walking := walking[self.feature[node[walking]] != LEAF]):
            at = node[walking]
            goes_right = features[walking // trees, self.feature[at]] > self.threshold[at]
            node[walking] = self.children[at, goes_right.view(np.int8)]
        reached = (np.full(len(node), 1 / trees, np.float32), node, np.arange(rows + 1) * trees)
        leaves = sparse.csr_matrix((self.shares, self.labels, self.starts))
        return (sparse.csr_matrix(reached, shape=(rows, len(self.feature))) @ leaves).toarray()


class _Tree(NamedTuple):
    feature: Array
    threshold: Array
    children: Array
    leaves: sparse.csr_matrix


def _grow(features: Array, labels: Array, weights: Array, settings: Hyperparameters, seed: int) -> _Tree:
    from sklearn.tree import DecisionTreeClassifier  # It is slow to import, and voting does not need it.

    if not settings.extra_trees:
        # A distinct row stands for as many rows as it weighs, and the bootstrap draws from those.
        draws = max(round(weights.sum()), len(weights))
        weights = np.random.default_rng(seed).multinomial(draws, weights / weights.sum()).astype(float)
    splitter = "random" if settings.extra_trees else "best"
    classifier = DecisionTreeClassifier(
        splitter=splitter, random_state=seed, max_features=settings.features_per_split or "sqrt"
    )
    tree = classifier.fit(features, labels, weights, check_input=False).tree_
    drawn = weights > 0
    leaf = tree.apply(features)[drawn]
    shares = weights[drawn] / tree.weighted_n_node_samples[leaf]
    return _Tree(
        np.where(tree.children_left < 0, LEAF, tree.feature).astype(np.int32),
        tree.threshold.copy(),
        np.column_stack([tree.children_left, tree.children_right]).astype(np.int32),
        sparse.csr_matrix((shares, (leaf, labels[drawn])), (tree.node_count, labels.max() + 1), np.float32),
    )
