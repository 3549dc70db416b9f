"""Logistic regression, a random forest and nearest neighbours on each of the two encodings: six voters."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from mapping_workbench.common.arrays import Array, Arrays, factorize, nest, nested, pack_texts, unpack_texts
from predictions.engine.papers.oncology.encoders import LevenshteinEncoder, TokenEncoder
from predictions.engine.papers.oncology.forest import Forest
from predictions.engine.papers.oncology.neighbours import Neighbours
from predictions.engine.papers.oncology.regression import Regression, fit_whitened
from predictions.engine.papers.oncology.sample import Sample, heaviest_classes
from predictions.engine.papers.oncology.settings import FAST, Settings
from predictions.engine.records import Row

MODELS = ("regression", "forest", "neighbours")
BLOCK_ROWS = 256


class Ballots(NamedTuple):
    """One voter's choice for each row, and the probability that it gives that choice."""

    labels: Array
    probability: Array


@dataclass
class _Voters:
    """The three models of one encoding."""

    encoder: LevenshteinEncoder | TokenEncoder
    axes: Array  # empty without PCA
    sample: Sample
    regression: Regression
    forest: Forest
    settings: Settings

    @cached_property
    def neighbours(self) -> Neighbours:
        rows, labels, weights = self.sample
        return Neighbours(self.encoder.encode(rows).along(self.axes), labels, weights, self.settings)

    def vote(self, rows: Sequence[Row], classes: Array) -> dict[str, Ballots]:
        place, distinct = factorize([self.encoder.view(row) for row in rows])
        choices = np.zeros((len(MODELS), len(distinct)), np.int32)
        probabilities = np.zeros(choices.shape, np.float32)
        for start in range(0, len(distinct), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            features = self.encoder.encode(distinct[block]).along(self.axes).dense()
            for number, model in enumerate(MODELS):
                shares = getattr(self, model).probabilities(features)
                choices[number, block], probabilities[number, block] = shares.argmax(axis=1), shares.max(axis=1)
        return {
            model: Ballots(classes[choice[place]], probability[place])
            for model, choice, probability in zip(MODELS, choices, probabilities, strict=True)
        }

    def to_arrays(self) -> Arrays:
        return {
            **nest("encoder", self.encoder.to_arrays()),
            "axes": self.axes,
            **nest("sample", self.sample.to_arrays()),
            **nest("regression", self.regression._asdict()),
            **nest("forest", self.forest._asdict()),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays, encoder: LevenshteinEncoder | TokenEncoder, settings: Settings) -> Self:
        sample = Sample.from_arrays(nested("sample", arrays))
        regression, forest = Regression(**nested("regression", arrays)), Forest(**nested("forest", arrays))
        return cls(encoder, arrays["axes"], sample, regression, forest, settings)


@dataclass(frozen=True)
class Ensemble:
    classes: list[str]  # the only labels that it can vote for
    settings: Settings
    encodings: dict[str, _Voters]

    @classmethod
    def fit(
        cls,
        rows: Sequence[Row],
        labels: Sequence[str],
        weights: Array,
        targets: Mapping[str, tuple[str, str]],
        settings: Settings = FAST,
    ) -> Self:
        """`targets` gives each code's long name and example units. EXCLUDED is a class, but has no target."""
        classes, history = heaviest_classes(rows, labels, weights, settings.max_classes)
        named = [targets[label] for label in classes if label in targets]
        by_likeness = LevenshteinEncoder([name for name, _ in named], [units for _, units in named])
        encodings = {
            "levenshtein": _fit_levenshtein(by_likeness, history, settings),
            "token": _fit_tokens(TokenEncoder.fit(*history, settings), history, settings),
        }
        return cls(classes, settings, encodings)

    def vote(self, rows: Sequence[Row]) -> dict[str, Ballots]:
        """By voter, such as `token_forest`."""
        return {
            f"{encoding}_{model}": ballots
            for encoding, voters in self.encodings.items()
            for model, ballots in voters.vote(rows, np.array(self.classes)).items()
        }

    def to_arrays(self) -> Arrays:
        arrays = {"classes": pack_texts(self.classes), "settings": np.array(json.dumps(asdict(self.settings)))}
        for encoding, voters in self.encodings.items():
            arrays |= nest(encoding, voters.to_arrays())
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        stored = json.loads(str(arrays["settings"]))
        settings = Settings(**stored | {"token_fields": tuple(stored["token_fields"])})
        encoders: dict[str, LevenshteinEncoder | TokenEncoder] = {
            "levenshtein": LevenshteinEncoder.from_arrays(nested("levenshtein.encoder", arrays)),
            "token": TokenEncoder.from_arrays(nested("token.encoder", arrays), settings),
        }
        encodings = {name: _Voters.from_arrays(nested(name, arrays), encoders[name], settings) for name in encoders}
        return cls(unpack_texts(arrays["classes"]), settings, encodings)


def _fit_levenshtein(encoder: LevenshteinEncoder, history: Sample, settings: Settings) -> _Voters:
    rows, labels, weights = sample = history.merged(encoder.view).thinned(settings)
    encoded = encoder.encode(rows)
    encoded = encoded.along(axes := encoded.principal_axes(settings.pca_variance))
    problem = (encoded, labels, weights, settings.inverse_penalty, settings.levenshtein_iterations)
    regression = fit_whitened(*problem, settings.components) if settings.components else Regression.fit(*problem)
    forest = Forest.fit(encoded, labels, weights, settings)
    return _Voters(encoder, axes, sample, regression, forest, settings)


def _fit_tokens(encoder: TokenEncoder, history: Sample, settings: Settings) -> _Voters:
    rows, labels, weights = sample = history.merged(encoder.view).thinned(settings)
    encoded = encoder.encode(rows)
    encoded = encoded.along(axes := encoded.principal_axes(settings.pca_variance))
    regression = Regression.fit(encoded, labels, weights, settings.inverse_penalty, settings.token_iterations)
    forest = Forest.fit(encoded, labels, weights, settings, settings.projections)
    return _Voters(encoder, axes, sample, regression, forest, settings)
