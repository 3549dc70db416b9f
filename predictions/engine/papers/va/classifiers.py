"""The study's five classifiers, made of the regression and the forest that the published voters use."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mapping_workbench.common.arrays import Array, Arrays, nest, nested
from predictions.engine.papers.oncology.encoders import Encoded
from predictions.engine.papers.oncology.forest import Forest
from predictions.engine.papers.oncology.regression import Regression
from predictions.engine.papers.va.settings import Classifier, Settings

L1_SHARES = {Classifier.L1: 1, Classifier.ELASTIC_NET: 0.5, Classifier.L2: 0}


class OneVersusRest(NamedTuple):
    forests: list[Forest]  # in each, class 0 is its own and class 1 is the rest

    def probabilities(self, features: Array) -> Array:
        own = np.column_stack([forest.probabilities(features)[:, 0] for forest in self.forests])
        return own / np.maximum(own.sum(axis=1, keepdims=True), 1)


Fitted = Regression | Forest | OneVersusRest


def fit_classifier(features: Array | sparse.csr_matrix, labels: Array, weights: Array, settings: Settings) -> Fitted:
    encoded, fitting = Encoded(sparse.identity(len(labels), np.float32, "csr"), features), settings.fitting
    if settings.classifier == Classifier.FOREST:
        return Forest.fit(encoded, labels, weights, fitting)
    if settings.classifier == Classifier.ONE_VERSUS_REST:
        fitting = replace(fitting, trees=settings.trees_per_class)
        others = ((labels != label).astype(np.int32) for label in range(labels.max() + 1))
        return OneVersusRest([Forest.fit(encoded, rest, weights, fitting) for rest in others])
    l1_share = L1_SHARES[settings.classifier]
    return Regression.fit(encoded, labels, weights, fitting.inverse_penalty, settings.iterations, l1_share)


def pack_classifier(fitted: Fitted) -> Arrays:
    if not isinstance(fitted, OneVersusRest):
        return fitted._asdict()
    packed = [nest(str(number), forest._asdict()) for number, forest in enumerate(fitted.forests)]
    return {name: array for arrays in packed for name, array in arrays.items()}


def unpack_classifier(arrays: Arrays) -> Fitted:
    if "coefficients" in arrays:
        return Regression(**arrays)
    if "roots" in arrays:
        return Forest(**arrays)
    return OneVersusRest(
        [Forest(**nested(str(number), arrays)) for number in range(len(arrays) // len(Forest._fields))]
    )
