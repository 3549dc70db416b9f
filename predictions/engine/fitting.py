"""Fitting the shipped ranker on labelled catalogues.

Each catalogue is played through as users meet it: with no history, with part of itself as history, and with other
laboratories as history. One set of weights learns all of these.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from catalogs.loinc.arrays import Array, Arrays
from catalogs.loinc.index import LoincIndex
from catalogs.progress import Progress, no_progress
from predictions.engine import network
from predictions.engine.catalog import catalog_of
from predictions.engine.features import PLACES, Evidence
from predictions.engine.folds import evidence_for, lot
from predictions.engine.memory import History
from predictions.engine.paraphrase import Paraphraser
from predictions.engine.ranker import Inputs, Ranker, places_of
from predictions.engine.records import Example

STEPS, BATCH, RATE = 1000, 192, 4e-3
# Laboratories differ most in what they do with rows and codes of a given sort, so those weights are held tightest.
DECAY = {
    "pairs": 2.5,
    "rows": 25.0,
    "marks": 25.0,
    "measures": 3.5,
    "second": 2.0,
    "conventions": 1.0,
    "precedents": 0.5,
}
PARAPHRASES, PARAPHRASE_SHARE = 12_000, 0.2
MOST_ROWS = 1_000  # of one exercise
BLIND_SHARE = 0.25
NO_LABORATORY = ""


class Exercise(NamedTuple):
    sources: frozenset[str]  # the laboratories whose rows or history it holds
    emphasis: float
    evidence: Evidence
    answers: Array


class Course:
    """The exercises for some laboratories. Related catalogues should be given as one laboratory."""

    def __init__(
        self, index: LoincIndex, laboratories: Mapping[str, Sequence[Example]], progress: Progress = no_progress
    ) -> None:
        self._catalog = catalog_of(index)
        self._laboratories = laboratories
        self._random = np.random.default_rng(0)
        self._paraphraser = Paraphraser(index, seed=0)
        paraphrases = History.of(self._catalog, self._paraphraser.examples(PARAPHRASES))
        self._exercises = [self._exercise(NO_LABORATORY, 0, paraphrases, None, most=PARAPHRASES)]
        for done, name in enumerate(laboratories):
            progress("Gathering evidence", done, len(laboratories))
            self._exercises += self._play(name)

    def fit(self, without: Collection[str] = ()) -> Ranker:
        exercises = [exercise for exercise in self._exercises if exercise.sources.isdisjoint(without)]
        shares = np.array([exercise.emphasis for exercise in exercises])
        shares *= (1 - PARAPHRASE_SHARE) / shares.sum()
        shares[0] = PARAPHRASE_SHARE
        with threadpool_limits(1):
            return Ranker(_fit_weights(exercises, shares, Inputs(self._catalog)))

    def _play(self, name: str) -> Iterator[Exercise]:
        coded = History.of(self._catalog, self._laboratories[name])
        rows = History.of(self._catalog, _without_codes(self._laboratories[name]))
        order = self._random.permutation(len(rows.labels))
        firsts = np.unique((rows.encoded.key("named") + rows.labels)[order], return_index=True)[1]
        tests = rows.take(order[np.sort(firsts)])
        # A catalogue counts by its variety: a thousand kits for the same ten viruses teach little.
        size = min(len(set(tests.labels.tolist())), 1_500) ** 0.5
        yield self._exercise(name, 5 * size, tests, None, most=3_000)
        labelled = map(Example, (reading.row for reading in tests.readings), map(self._catalog.label, tests.labels))
        restyled = History.of(self._catalog, [*map(self._paraphraser.restyled, labelled)])
        yield self._exercise(name, 2.5 * size, restyled, None, most=3_000)
        for share in (0.03, 0.2, 0.21, 0.6):
            known = np.array([lot(str(share), reading.term.key) < share for reading in tests.readings])
            if known.any() and not known.all():
                yield self._exercise(name, size, tests.take(~known), tests.take(known))
        for history, share in ((rows, 0.8), (coded, 0.5), (coded, 0.8)):
            known = self._random.random(len(history.labels)) < share
            if known.any() and not known.all():
                yield self._exercise(
                    name,
                    size * (len(rows.labels) / len(tests.labels)) ** 0.5,
                    history.take(~known),
                    history.take(known),
                )
        others = [other for other in self._laboratories if other != name]
        for _ in range(4 * bool(others)):
            lenders = self._random.permutation(others)[: self._random.integers(1, 4)].tolist()
            lent = History.of(
                self._catalog, [e for other in lenders for e in _without_codes(self._laboratories[other])]
            )
            exercise = self._exercise(name, 0.6 * size, tests, lent, most=500)
            yield exercise._replace(sources=frozenset([name, *lenders]))

    def _exercise(
        self, name: str, emphasis: float, asked: History, known: History | None, most: int = MOST_ROWS
    ) -> Exercise:
        asked = asked.take(self._random.permutation(len(asked.labels))[:most])
        evidence = evidence_for(self._catalog, asked, known)
        return Exercise(frozenset([name]), emphasis, evidence, places_of(evidence, asked.labels))


def _without_codes(examples: Sequence[Example]) -> list[Example]:
    return [example._replace(row=example.row._replace(code="")) for example in examples]


def _fit_weights(exercises: Sequence[Exercise], shares: Array, inputs: Inputs) -> Arrays:
    random = np.random.default_rng(0)
    fullest = next(exercise for exercise in exercises if exercise.evidence.precedents is not None)
    sizes = {name: block.shape for name, block in inputs.blocks(fullest.evidence.take(slice(1))).items()}

    def lesson() -> network.Lesson:
        blocks = {name: np.zeros((BATCH, *shape[1:]), np.float32) for name, shape in sizes.items()}
        offsets, answers = np.zeros((BATCH, PLACES), np.float32), np.zeros(BATCH, int)
        for start, drawn in zip(range(0, BATCH, 4), random.choice(len(exercises), BATCH // 4, p=shares), strict=True):
            exercise, part = exercises[drawn], slice(start, start + 4)
            rows = random.integers(len(exercise.answers), size=4)
            evidence = exercise.evidence.take(rows)
            for name, block in inputs.blocks(evidence).items():
                blocks[name][part] = block
            offsets[part], answers[part] = inputs.offsets(evidence), exercise.answers[rows]
        blocks["precedents"][random.random(BATCH) < BLIND_SHARE] = 0
        return network.Lesson(blocks, offsets, np.eye(PLACES, dtype=np.float32)[answers])

    start = network.initial_weights({name: shape[2] for name, shape in sizes.items()}, random)
    return network.learn(start, (lesson() for _ in range(STEPS)), STEPS, RATE, DECAY)
