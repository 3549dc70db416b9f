"""Logistic regression, a random forest and nearest neighbours on each of the two encodings: six voters."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from mapping_workbench.common.arrays import Array, Arrays, factorize, nest, nested, pack_texts, unpack_texts
from predictions.engine.papers.oncology.encoders import LevenshteinEncoder, TokenEncoder
from predictions.engine.papers.oncology.forest import RandomForest
from predictions.engine.papers.oncology.neighbours import NearestNeighbours
from predictions.engine.papers.oncology.regression import LogisticRegression, fit_whitened
from predictions.engine.papers.oncology.settings import FAST, Hyperparameters
from predictions.engine.papers.oncology.training_set import TrainingSet, heaviest_classes
from predictions.engine.records import Row

MODELS = ("regression", "forest", "neighbours")
BLOCK_ROWS = 256


class Votes(NamedTuple):
    """One voter's choice for each row, and the probability that it gives that choice."""

    labels: Array
    probability: Array


@dataclass
class _Classifiers:
    """The three models of one encoding."""

    encoder: LevenshteinEncoder | TokenEncoder
    axes: Array  # empty without PCA
    training_set: TrainingSet
    regression: LogisticRegression
    forest: RandomForest
    settings: Hyperparameters

    @classmethod
    def fit(cls, encoder: LevenshteinEncoder | TokenEncoder, history: TrainingSet, settings: Hyperparameters) -> Self:
        rows, labels, weights = training_set = history.deduplicated(encoder.view).subsampled(settings)
        features = encoder.encode(rows)
        features = features.projected(axes := features.principal_axes(settings.pca_variance))
        of_tokens = isinstance(encoder, TokenEncoder)
        iterations = settings.token_iterations if of_tokens else settings.levenshtein_iterations
        problem = (features, labels, weights, settings.inverse_penalty, iterations)
        components = None if of_tokens else settings.components
        regression = fit_whitened(*problem, components) if components else LogisticRegression.fit(*problem)
        forest = RandomForest.fit(features, labels, weights, settings, settings.projections if of_tokens else None)
        return cls(encoder, axes, training_set, regression, forest, settings)

    @cached_property
    def neighbours(self) -> NearestNeighbours:
        rows, labels, weights = self.training_set
        return NearestNeighbours(self.encoder.encode(rows).projected(self.axes), labels, weights, self.settings)

    def vote(self, rows: Sequence[Row], classes: Array) -> dict[str, Votes]:
        place, distinct = factorize([self.encoder.view(row) for row in rows])
        choices = np.zeros((len(MODELS), len(distinct)), np.int32)
        probabilities = np.zeros(choices.shape, np.float32)
        for start in range(0, len(distinct), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            features = self.encoder.encode(distinct[block]).projected(self.axes).dense()
            for number, model in enumerate(MODELS):
                shares = getattr(self, model).probabilities(features)
                choices[number, block], probabilities[number, block] = shares.argmax(axis=1), shares.max(axis=1)
        return {
            model: Votes(classes[choice[place]], probability[place])
            for model, choice, probability in zip(MODELS, choices, probabilities, strict=True)
        }

    def to_arrays(self) -> Arrays:
        return {
            **nest("encoder", self.encoder.to_arrays()),
            "axes": self.axes,
            **nest("sample", self.training_set.to_arrays()),
            **nest("regression", self.regression._asdict()),
            **nest("forest", self.forest._asdict()),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays, encoder: LevenshteinEncoder | TokenEncoder, settings: Hyperparameters) -> Self:
        training_set = TrainingSet.from_arrays(nested("sample", arrays))
        regression = LogisticRegression(**nested("regression", arrays))
        forest = RandomForest(**nested("forest", arrays))
        return cls(encoder, arrays["axes"], training_set, regression, forest, settings)


@dataclass(frozen=True)
class Ensemble:
    classes: list[str]  # the only labels that it can vote for
    settings: Hyperparameters
    encodings: dict[str, _Classifiers]

    @classmethod
    def fit(
        cls,
        rows: Sequence[Row],
        labels: Sequence[str],
        weights: Array,
        targets: Mapping[str, tuple[str, str]],
        settings: Hyperparameters = FAST,
    ) -> Self:
        """`targets` gives each code's long name and example units. EXCLUDED is a class, but has no target."""
        classes, history = heaviest_classes(rows, labels, weights, settings.max_classes)
        named = [targets[label] for label in classes if label in targets]
        levenshtein = LevenshteinEncoder([name for name, _ in named], [units for _, units in named])
        encodings = {
            "levenshtein": _Classifiers.fit(levenshtein, history, settings),
            "token": _Classifiers.fit(TokenEncoder.fit(*history, settings), history, settings),
        }
        return cls(classes, settings, encodings)

    def vote(self, rows: Sequence[Row]) -> dict[str, Votes]:
        """The keys name the voters, such as `token_forest`."""
        return {
            f"{encoding}_{model}": votes
            for encoding, classifiers in self.encodings.items()
            for model, votes in classifiers.vote(rows, np.array(self.classes)).items()
        }

    def to_arrays(self) -> Arrays:
        arrays = {"classes": pack_texts(self.classes), "settings": np.array(json.dumps(asdict(self.settings)))}
        for encoding, classifiers in self.encodings.items():
            arrays |= nest(encoding, classifiers.to_arrays())
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        stored = json.loads(str(arrays["settings"]))
        settings = Hyperparameters(**stored | {"token_fields": tuple(stored["token_fields"])})
        encoders: dict[str, LevenshteinEncoder | TokenEncoder] = {
            "levenshtein": LevenshteinEncoder.from_arrays(nested("levenshtein.encoder", arrays)),
            "token": TokenEncoder.from_arrays(nested("token.encoder", arrays), settings),
        }
        loaded = {name: _Classifiers.from_arrays(nested(name, arrays), encoders[name], settings) for name in encoders}
        return cls(unpack_texts(arrays["classes"]), settings, loaded)
