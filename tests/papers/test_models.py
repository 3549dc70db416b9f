"""The three models against scikit-learn's own."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import ExtraTreeClassifier

from predictions.engine.papers.oncology.factored_matrix import FactoredMatrix
from predictions.engine.papers.oncology.forest import RandomForest
from predictions.engine.papers.oncology.neighbours import NearestNeighbours
from predictions.engine.papers.oncology.regression import LogisticRegression
from predictions.engine.papers.oncology.settings import PUBLISHED

POINTS, CLASSES = make_blobs(160, 6, centers=5, cluster_std=1.0, center_box=(-1, 1), random_state=0)
KNOWN, NEW, LABELS = POINTS[:120].astype(np.float32), POINTS[120:].astype(np.float32), CLASSES[:120]
WEIGHTS = np.random.default_rng(0).integers(1, 4, len(KNOWN))
ENCODED = FactoredMatrix(sparse.identity(len(KNOWN), np.float32, "csr"), KNOWN)


def test_regression_finds_the_same_optimum():
    theirs = linear_model.LogisticRegression(C=5, max_iter=500, tol=1e-7).fit(KNOWN.astype(float), LABELS, WEIGHTS)
    ours = LogisticRegression.fit(ENCODED, LABELS, WEIGHTS, inverse_penalty=5, iterations=500)
    assert ours.probabilities(NEW) == pytest.approx(theirs.predict_proba(NEW), abs=0.005)


@pytest.mark.parametrize("l1_ratio", [1, 0.5])
def test_an_l1_penalty_finds_the_same_optimum_and_the_same_zeros(l1_ratio):
    theirs = linear_model.LogisticRegression(
        C=0.1, l1_ratio=l1_ratio, solver="saga", max_iter=5000, tol=1e-8, random_state=0
    )
    theirs.fit(KNOWN.astype(float), LABELS, WEIGHTS)
    ours = LogisticRegression.fit(ENCODED, LABELS, WEIGHTS, inverse_penalty=0.1, iterations=500, l1_ratio=l1_ratio)
    assert ours.probabilities(NEW) == pytest.approx(theirs.predict_proba(NEW), abs=0.005)
    assert (ours.coefficients.T == 0).tolist() == (theirs.coef_ == 0).tolist()


def test_compression_keeps_the_same_principal_axes():
    theirs = PCA(0.8, svd_solver="full").fit(KNOWN).components_
    assert np.abs(theirs @ ENCODED.principal_axes(0.8)) == pytest.approx(np.identity(len(theirs)), abs=1e-3)


def test_a_weighted_neighbour_is_so_many_equal_rows():
    theirs = KNeighborsClassifier(5).fit(KNOWN.repeat(WEIGHTS, axis=0), LABELS.repeat(WEIGHTS))
    ours = NearestNeighbours(ENCODED, LABELS, WEIGHTS, PUBLISHED)
    assert ours.probabilities(NEW) == pytest.approx(theirs.predict_proba(NEW))


def test_compacted_trees_vote_as_they_did_whole():
    # Equal rows with different labels leave mixed leaves.
    twice = FactoredMatrix(sparse.vstack([ENCODED.left] * 2, "csr"), KNOWN)
    labels, weights = np.r_[LABELS, LABELS[::-1]], np.r_[WEIGHTS, np.ones(len(KNOWN))]
    trees = [ExtraTreeClassifier(random_state=seed).fit(twice.dense(), labels, weights) for seed in range(7)]
    ours = RandomForest.fit(twice, labels, weights, replace(PUBLISHED, trees=7, extra_trees=True))
    theirs = np.mean([tree.predict_proba(NEW) for tree in trees], axis=0)
    assert ours.probabilities(NEW) == pytest.approx(theirs, abs=1e-6)
