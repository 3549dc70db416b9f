"""A small network that scores each of a row's candidates; a softmax over the row turns scores into probabilities.

scikit-learn has no listwise loss, and its boosted trees score a candidate ten times slower than this.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from mapping_workbench.common.arrays import Array, Arrays

WIDTH, SECOND_WIDTH = 96, 32

# Blocks of features by name, each indexed by row, place and feature. A block that is the same for all of a row's
# places has one place; one that is left out counts as zeros.
Blocks = Mapping[str, Array]


class MiniBatch(NamedTuple):
    blocks: Blocks
    offsets: Array  # added to the scores; very negative where there is no candidate
    likelihood: Array  # of the row's label, if this place were the right answer


def initial_weights(sizes: Mapping[str, int], random: np.random.Generator) -> Arrays:
    shapes = {
        **{name: (size, WIDTH) for name, size in sizes.items()},
        "second": (WIDTH, SECOND_WIDTH),
        "last": (SECOND_WIDTH, 1),
    }
    spread = {name: 0.15 if name in ("second", "last") else 0.05 for name in shapes}
    weights = {name: random.normal(0, spread[name], shape).astype(np.float32) for name, shape in shapes.items()}
    return weights | {"first_bias": np.zeros(WIDTH, np.float32), "second_bias": np.zeros(SECOND_WIDTH, np.float32)}


def first_layer(weights: Arrays, blocks: Blocks) -> Array:
    """The blocks' sum before the bias, so that a caller can add more blocks later."""
    parts = [(_flat(block) @ weights[name]).reshape(*block.shape[:2], -1) for name, block in blocks.items()]
    total, *others = sorted(parts, key=lambda part: -part.shape[1])
    for part in others:
        total += part
    return np.asarray(total)


def probabilities(weights: Arrays, first: Array, offsets: Array) -> Array:
    return _forward(weights, first, offsets)[2].astype(float)


def _forward(weights: Arrays, first: Array, offsets: Array) -> tuple[Array, Array, Array]:
    hidden = _flat(first) + weights["first_bias"]
    np.maximum(hidden, 0, out=hidden)
    second = hidden @ weights["second"] + weights["second_bias"]
    np.maximum(second, 0, out=second)
    scores = (second @ weights["last"]).reshape(offsets.shape) + offsets
    return hidden, second, softmax(scores)


def softmax(scores: Array) -> Array:
    # The floor keeps the arithmetic clear of denormal numbers, which are many times slower.
    odds = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -40))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def _gradients(weights: Arrays, batch: MiniBatch) -> Arrays:
    hidden, second, chances = _forward(weights, first_layer(weights, batch.blocks), batch.offsets)
    posterior = chances * batch.likelihood
    posterior /= posterior.sum(axis=1, keepdims=True)
    at_scores = ((chances - posterior) / len(chances)).astype(np.float32).reshape(-1, 1)
    # Most candidates are already ruled out, and teach nothing.
    live = np.flatnonzero(np.abs(at_scores[:, 0]) > 1e-3 / len(chances))
    at_scores, hidden, second = at_scores[live], hidden[live], second[live]
    at_second = at_scores * weights["last"].T * (second > 0)
    at_first = (at_second @ weights["second"].T) * (hidden > 0)
    places = batch.offsets.shape[1]
    return {
        "last": second.T @ at_scores,
        "second": hidden.T @ at_second,
        "second_bias": at_second.sum(axis=0),
        "first_bias": at_first.sum(axis=0),
        **{name: _flat(block)[live // (places // block.shape[1])].T @ at_first for name, block in batch.blocks.items()},
    }


def learn(
    start: Arrays,
    batches: Iterable[MiniBatch],
    steps: int,
    rate: float,
    decay: Mapping[str, float],
    anchor: Arrays | None = None,
) -> Arrays:
    """Adam, a step for each mini-batch, with each weight drawn back towards `anchor`, or towards zero."""
    weights = {name: array.copy() for name, array in start.items()}
    means, squares = ({name: np.zeros_like(array) for name, array in start.items()} for _ in range(2))
    for step, batch in enumerate(batches, 1):
        pace = rate * min(step / 25, 1 - step / (steps + 1))
        for name, gradient in _gradients(weights, batch).items():
            # The small constants keep the averages of unused weights clear of denormal numbers.
            means[name] += 0.1 * (gradient + 1e-20 - means[name])
            squares[name] += 0.005 * (gradient**2 + 1e-20 - squares[name])
            move = means[name] / (1 - 0.9**step) / (np.sqrt(squares[name] / (1 - 0.995**step)) + 1e-4)
            weights[name] -= pace * (move + decay.get(name, 0) * (weights[name] - (anchor[name] if anchor else 0)))
    return weights


def _flat(block: Array) -> Array:
    return block.reshape(-1, block.shape[2])
