"""Fitting the verifier on the ranker's own choices: the right ones, and those that it makes when none is right."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mapping_workbench.common.arrays import Array, Arrays
from predictions.engine.catalog import Catalog
from predictions.engine.parallel import BATCH_ROWS
from predictions.engine.ranking import network
from predictions.engine.ranking.features import EXCLUDED_PLACE, Evidence
from predictions.engine.ranking.ranker import inputs_of, rank
from predictions.engine.ranking.verifier import alone

STEPS, BATCH, RATE, DECAY = 4000, 192, 2.2e-3, 0.4
UNLIKELY = 0.15  # a choice under this probability needs no verifier
REAL_ROW = 2  # counts as so many written ones


class Lesson(NamedTuple):
    """Rows of a site with no history."""

    evidence: Evidence
    answers: Array | None  # the labels' places; None where the labels' analytes were withheld
    is_real: bool


def fit_verifier(catalog: Catalog, ranker: Arrays, lessons: Sequence[Lesson]) -> Arrays:
    inputs, random = inputs_of(catalog), np.random.default_rng(0)
    parts, *others = zip(*(part for lesson in lessons for part in _choices(catalog, ranker, lesson)), strict=True)
    is_other, emphasis = map(np.concatenate, others)
    choices = Evidence.collect(parts, len(is_other), np.float16)
    offsets, answers = np.zeros((BATCH, 2), np.float32), np.eye(2, dtype=np.float32)[is_other]
    batches = (
        network.MiniBatch(inputs.blocks(choices.take(rows)), offsets, answers[rows])
        for rows in random.choice(len(emphasis), (STEPS, BATCH), p=emphasis / emphasis.sum())
    )
    sizes = {name: block.shape[2] for name, block in inputs.blocks(choices.take(slice(1))).items()}
    decay = dict.fromkeys([*sizes, "second"], DECAY)
    return network.learn(network.initial_weights(sizes, random), batches, STEPS, RATE, decay)


def _choices(catalog: Catalog, ranker: Arrays, lesson: Lesson) -> Iterator[tuple[Evidence, Array, Array]]:
    """A batch at a time: each row's likeliest code, 1 where that is another test, and how much the row counts."""
    analyte = np.append(catalog.lexicon.spellings[0][0], [-1, -2])
    for start in range(0, len(lesson.evidence.labels), BATCH_ROWS):
        batch = slice(start, start + BATCH_ROWS)
        evidence = lesson.evidence.take(batch)
        chances = rank(ranker, inputs_of(catalog), evidence)[0]
        rows, places = np.arange(len(chances)), chances[:, :EXCLUDED_PLACE].argmax(axis=1)
        chance = chances[rows, places]
        teaches = (chance > UNLIKELY) & ~evidence.conflicts[rows, places]
        if lesson.answers is None:
            emphasis = 2 * chance  # the surer a wrong choice, the more it matters
        else:  # where the label has another analyte, either may be wrong
            analytes, emphasis = analyte[evidence.labels], np.ones(len(rows))
            teaches &= analytes[rows, places] == analytes[rows, lesson.answers[batch]]
        is_other = np.full(teaches.sum(), lesson.answers is None, int)
        yield alone(evidence, places).take(teaches), is_other, emphasis[teaches] * REAL_ROW**lesson.is_real
