"""Fitting the shipped ranker on labelled catalogues.

Each catalogue is played through as users meet it: with no history, with part of itself as history, and beside a
sister site that is mapped alike. One set of weights learns all of these.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from catalogs.loinc.index import LoincIndex
from mapping_workbench.common.arrays import Array, Arrays
from mapping_workbench.common.progress import Progress, no_progress
from predictions.engine.catalog import catalog_of
from predictions.engine.fine_tuning.folds import evidence_for, lot
from predictions.engine.fine_tuning.label_noise import refuted
from predictions.engine.precedent.history import History
from predictions.engine.pretraining.fit_verifier import Lesson, fit_verifier
from predictions.engine.pretraining.hard_pairs import HardPairs
from predictions.engine.pretraining.paraphrase import Paraphraser
from predictions.engine.pretraining.vague_names import site_with_vague_name
from predictions.engine.ranking import network
from predictions.engine.ranking.features import PLACES, Evidence
from predictions.engine.ranking.ranker import NetworkInputs, Ranker, inputs_of, places_of
from predictions.engine.reading.everyday_names import EverydayName, EverydayNames, everyday_names, tabulate_names
from predictions.engine.records import Example, Row

STEPS, BATCH, RATE = 2000, 192, 2.2e-3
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
PARAPHRASES, MOST_EVERYDAY_NAMES = 10_000, 16_000
PARAPHRASE_SHARE, HARD_PAIR_SHARE, EVERYDAY_SHARE, LISTED_SHARE, RARE_SHARE = 0.1, 0.1, 0.1, 0.02, 0.01
COMMON = 3_000  # LOINC's rank
VAGUE_SHARE, VAGUE_SITES = 0.01, 40
MOST_ROWS, MOST_WITHHELD = 1_000, 5_000  # of one scenario
FIRST_DECISIONS = (2, 3, 5, 8, 12, 20, 30, 45, 70, 100)
BLIND_SHARE, RESTYLED_SHARE = 0.25, 0.4
NO_LABORATORY = ""


class Scenario(NamedTuple):
    laboratory: str
    emphasis: float
    evidence: Evidence
    answers: Array
    withheld: Evidence | None  # with no history: that of its coded rows if LOINC lacked their analytes


class Pretraining:
    """The scenarios for some laboratories. Related catalogues should be given as one laboratory."""

    def __init__(
        self, index: LoincIndex, laboratories: Mapping[str, Sequence[Example]], progress: Progress = no_progress
    ) -> None:
        self._catalog = catalog_of(index)
        self._laboratories = laboratories
        self._random = np.random.default_rng(0)
        self._paraphraser = Paraphraser(index, seed=0)
        self._written = list(self._written_scenarios())
        self._scenarios: list[Scenario] = []
        for done, name in enumerate(laboratories):
            progress("Gathering evidence", done, len(laboratories))
            self._scenarios += self._play(name)

    def fit(self, without: Collection[str] = ()) -> Ranker:
        scenarios = [scenario for scenario in self._scenarios if scenario.laboratory not in without]
        shares = np.array([scenario.emphasis for scenario in scenarios])
        written = np.array([scenario.emphasis for scenario in self._written])
        shares = np.append(written, shares * (1 - written.sum()) / shares.sum())
        scenarios = [*self._written, *scenarios]
        lessons = [
            Lesson(evidence, answers, is_real=scenario.laboratory != NO_LABORATORY)
            for scenario in scenarios
            if scenario.withheld
            for evidence, answers in ((scenario.evidence, scenario.answers), (scenario.withheld, None))
        ]
        with threadpool_limits(1):
            weights = _fit_weights(scenarios, shares, inputs_of(self._catalog))
            return Ranker(weights, fit_verifier(self._catalog, weights, lessons))

    def _written_scenarios(self) -> Iterator[Scenario]:
        """Rows that no laboratory labelled. Their emphasis is their share of all the mini-batches."""

        def cold(share: float, examples: Sequence[Example], everyday: EverydayNames | None = None) -> Scenario:
            asked = History.of(self._catalog, [*map(self._with_unit_system, examples)])
            return self._scenario(NO_LABORATORY, share, asked, None, len(examples), everyday)

        yield cold(PARAPHRASE_SHARE, self._paraphraser.examples(PARAPHRASES))
        yield cold(HARD_PAIR_SHARE, HardPairs(self._catalog, self._paraphraser, seed=0).examples(PARAPHRASES))
        # A name must not find itself among the everyday names, so each half is asked with the other as those.
        in_release = [name for name in everyday_names() if name.code in self._catalog.index]
        is_common = [0 < self._catalog.index.rank[self._catalog.index.position[n.code]] <= COMMON for n in in_release]
        names = [*compress(in_release, is_common)][:MOST_EVERYDAY_NAMES]
        for asked, known in ((names[::2], names[1::2]), (names[1::2], names[::2])):
            everyday = EverydayNames(tabulate_names(self._catalog.index, known))
            yield cold(EVERYDAY_SHARE / 2, [*map(self._as_row, asked)], everyday)
        # Few real rows are a listed name under its own panel, where a mere abbreviation can be trusted.
        listed = [name for name in in_release if name.panel][-MOST_EVERYDAY_NAMES // 4 :]
        yield cold(LISTED_SHARE, [*map(self._as_row, listed)])
        # Rarer terms have only the names that share no word with LOINC's, which nothing but the list can settle.
        if rare := [*compress(in_release, np.logical_not(is_common))][: MOST_EVERYDAY_NAMES // 4]:
            yield cold(RARE_SHARE, [*map(self._as_row, rare)])
        for seed in range(VAGUE_SITES):
            mapped, new = (History.of(self._catalog, rows) for rows in site_with_vague_name(listed, seed))
            yield self._scenario(NO_LABORATORY, VAGUE_SHARE / VAGUE_SITES, new, mapped, MOST_ROWS)

    def _as_row(self, name: EverydayName) -> Example:
        panel = name.panel[self._random.integers(len(name.panel))] if name.panel else ""
        example = Example(Row(name.name, name.unit, panel, name.specimen), name.code)
        if self._random.random() > RESTYLED_SHARE:
            return example
        restyled = self._paraphraser.restyled(example).row
        return example._replace(row=restyled._replace(panel=panel or restyled.panel))

    def _with_unit_system(self, example: Example) -> Example:
        """Some rows whose code is the one that SI reports lose their unit, and are said to be an SI site's."""
        place = self._catalog.number(example.label, self._catalog.size)
        sign = self._catalog.si_sign[place] if place < self._catalog.size else 0
        if sign < 0 or self._random.random() > (0.5 if sign else 0.05):
            return example
        return example._replace(row=example.row._replace(unit="", unit_system="si"))

    def _play(self, name: str) -> Iterator[Scenario]:
        rows = History.of(self._catalog, _without_codes(self._laboratories[name]))
        order = self._random.permutation(len(rows.labels))
        firsts = np.unique((rows.encoded.key("named") + rows.labels)[order], return_index=True)[1]
        tests = rows.take(order[np.sort(firsts)])
        # A catalogue counts by its variety: a thousand kits for the same ten viruses teach little.
        size = min(len(set(tests.labels.tolist())), 1_500) ** 0.5
        labelled = [*map(Example, (reading.row for reading in tests.readings), map(self._catalog.label, tests.labels))]
        restyled = History.of(self._catalog, [self._with_unit_system(self._paraphraser.restyled(e)) for e in labelled])
        yield self._scenario(name, 5 * size, tests, None, most=3_000)
        yield self._scenario(name, 2.5 * size, restyled, None, most=3_000)
        yield from self._first_decisions(name, size, tests)
        yield from self._first_decisions(name, size, restyled)
        yield from self._later_months(name, 1.3 * size * (len(rows.labels) / len(tests.labels)) ** 0.5)

    def _first_decisions(self, name: str, emphasis: float, tests: History) -> Iterator[Scenario]:
        # Each short history has accidents of its own, so there are many, with a few rows to each.
        for length in FIRST_DECISIONS:
            known = self._random.permutation(len(tests.labels)) < length
            yield from self._split(name, emphasis / 8, tests, known, most=120)
        for share in (0.2, 0.6):
            salt = str(self._random.random())
            known = np.array([lot(salt, reading.term.key) < share for reading in tests.readings])
            yield from self._split(name, emphasis, tests, known)

    def _later_months(self, name: str, emphasis: float) -> Iterator[Scenario]:
        """Known tests come again under other panels, at the same site or at one that is mapped alike."""
        examples = list(self._laboratories[name])
        panels = Counter((example.row.term, example.label) for example in examples)
        examples += [self._paraphraser.moved(e) for e in examples if panels[e.row.term, e.label] == 1]
        coded, uncoded = History.of(self._catalog, examples), _without_codes(examples)
        for history, share in ((History.of(self._catalog, uncoded), 0.8), (coded, 0.5), (coded, 0.8)):
            yield from self._split(name, emphasis, history, self._random.random(len(history.labels)) < share)
        for share in (0.01, 0.1):
            sites = ["mapped" if lot(str(share), row.panel or row.term) < 0.6 else "new" for row, *_ in uncoded]
            rows = [e._replace(row=e.row._replace(site=site)) for e, site in zip(uncoded, sites, strict=True)]
            both = History.of(self._catalog, rows)
            known = np.array([reading.row.site == "mapped" for reading in both.readings])
            yield from self._split(name, emphasis / 2, both, known | (self._random.random(len(known)) < share))

    def _split(
        self, name: str, emphasis: float, history: History, known: Array, most: int = MOST_ROWS
    ) -> Iterator[Scenario]:
        if known.any() and not known.all():
            yield self._scenario(name, emphasis, history.take(~known), history.take(known), most)

    def _ignores_unit(self, asked: History) -> Array:
        """Some laboratories code a measured quantity as a presence. Only a drug screen's cut-off excuses that."""
        terms = (self._catalog.index.term(self._catalog.label(label)) for label in asked.labels.tolist())
        return np.array(
            [
                term is not None
                and term.scale == "Ord"
                and bool(reading.unit.dimensions)
                and not (term.loinc_class == "DRUG/TOX" and (term.method or "Urine" in term.system))
                for term, reading in zip(terms, asked.readings, strict=True)
            ],
            bool,
        )

    def _scenario(
        self,
        name: str,
        emphasis: float,
        asked: History,
        known: History | None,
        most: int,
        everyday: EverydayNames | None = None,
    ) -> Scenario:
        if known is None:  # a label that a check refutes would teach the ranker to overlook that check
            asked = asked.take(~refuted(self._catalog, asked.readings.tolist(), asked.labels))
            asked = asked.take(~self._ignores_unit(asked))
        asked = asked.take(self._random.permutation(len(asked.labels))[:most])

        def evidence_of(rows: History, *, withhold: bool) -> Evidence:
            batches = evidence_for(self._catalog, rows, known, everyday, withhold=withhold)
            return Evidence.collect(batches, len(rows.labels), np.float16)

        evidence, withheld = evidence_of(asked, withhold=False), None
        coded = np.flatnonzero((asked.labels >= 0) & (asked.labels < self._catalog.size))[:MOST_WITHHELD]
        if known is None and len(coded):
            withheld = evidence_of(asked.take(coded), withhold=True)
        return Scenario(name, emphasis, evidence, places_of(evidence, asked.labels), withheld)


def _without_codes(examples: Sequence[Example]) -> list[Example]:
    return [example._replace(row=example.row._replace(code="")) for example in examples]


def _fit_weights(scenarios: Sequence[Scenario], shares: Array, inputs: NetworkInputs) -> Arrays:
    random = np.random.default_rng(0)
    fullest = next(scenario for scenario in scenarios if scenario.evidence.precedents is not None)
    sizes = {name: block.shape for name, block in inputs.blocks(fullest.evidence.take(slice(1))).items()}

    def mini_batch() -> network.MiniBatch:
        blocks = {name: np.zeros((BATCH, *shape[1:]), np.float32) for name, shape in sizes.items()}
        offsets, answers = np.zeros((BATCH, PLACES), np.float32), np.zeros(BATCH, int)
        for start, drawn in zip(range(0, BATCH, 4), random.choice(len(scenarios), BATCH // 4, p=shares), strict=True):
            scenario, part = scenarios[drawn], slice(start, start + 4)
            rows = random.integers(len(scenario.answers), size=4)
            evidence = scenario.evidence.take(rows)
            for name, block in inputs.blocks(evidence).items():
                blocks[name][part] = block
            offsets[part], answers[part] = inputs.offsets(evidence), scenario.answers[rows]
        blocks["precedents"][random.random(BATCH) < BLIND_SHARE] = 0
        return network.MiniBatch(blocks, offsets, np.eye(PLACES, dtype=np.float32)[answers])

    start = network.initial_weights({name: shape[2] for name, shape in sizes.items()}, random)
    return network.learn(start, (mini_batch() for _ in range(STEPS)), STEPS, RATE, DECAY)
