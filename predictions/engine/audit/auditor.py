"""Judging existing mappings, each by models that saw neither it nor its twins."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from statistics import median
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from catalogs.loinc.index import LoincIndex
from mapping_workbench.common.arrays import Array, Arrays, nest, nested
from mapping_workbench.common.progress import Progress, no_progress
from predictions.engine.catalog import Catalog, catalog_of
from predictions.engine.checks.registry import Outcome, Verdict, check_code
from predictions.engine.fine_tuning.fine_tune import FineTuned, fine_tune
from predictions.engine.fine_tuning.folds import fingerprint
from predictions.engine.fine_tuning.label_noise import MISLEADING, doubt
from predictions.engine.papers.va.labels import equivalence_key
from predictions.engine.parallel import in_batches
from predictions.engine.precedent.history import EncodedRows, History
from predictions.engine.precedent.memory import Memory
from predictions.engine.precedent.site_groups import group_sites
from predictions.engine.ranking.axis_features import hint_signs
from predictions.engine.ranking.features import EXCLUDED_PLACE, UNLISTED_PLACE, gather
from predictions.engine.ranking.ranker import Ranker, inputs_of, rank
from predictions.engine.reading.rows import Reading, read_row
from predictions.engine.reading.same_test import same_test_key
from predictions.engine.records import EXCLUDED, Candidate, Example, Row

SUSPECT_FROM = 0.3
FOLDS = 4
ADAPTED_SHARE = 0.5
ERROR_RATE = 0.1
# Were a candidate right, the chance that a mistake lands on one given code: of its component, its family, or another.
SIBLING_CHANCE, FAMILY_CHANCE, OTHER_CHANCE = 0.2, 0.05, 0.002
UNLISTED_CHANCE = 0.02  # that a right code which was not retrieved is the mapped one
# How many times likelier each sign is on a wrong mapping than on a right one, beyond what the ranker makes of it.
CONFLICT_ODDS, INCONSISTENCY_ODDS, VALUE_ODDS = 8.0, 4.0, 5.0
CONFLICT_FLOOR = 0.02  # a conflict is a risk even where the ranker has nothing better to offer
# The ranker takes a mistake made throughout a site for a convention, so the unit and the name are given a say again.
CONFIRMED_ODDS = 4.0
FAR_APART = 8  # times the usual median


class Cause(StrEnum):
    NONE = "none"
    STATUS = "status"
    CONFLICT = "conflict"
    INCONSISTENT = "inconsistent"
    VALUES = "values"
    DISAGREEMENT = "disagreement"


class Finding(NamedTuple):
    risk: float  # the probability that the label is wrong
    suggestion: str  # the label itself where nothing better is known, a difference of method aside
    cause: Cause
    explanation: str
    candidates: tuple[Candidate, ...]


class Opinion(NamedTuple):
    """The ranker's, on a row whose mapping it has not seen."""

    labels: Array
    chances: Array


def audit(
    index: LoincIndex,
    mappings: Sequence[Example],
    history: Sequence[Example] = (),
    *,
    ranker: Ranker | None = None,
    progress: Progress = no_progress,
) -> list[Finding]:
    """A finding for each mapping, in order. `history` is further evidence, and is not judged."""
    auditor = Auditor(index, mappings, history, ranker)
    findings: dict[int, Finding] = {}
    for fold in range(FOLDS):
        progress("Judging the mappings", len(findings), len(mappings))
        if places := auditor.places(fold):
            for batch in auditor.judge(places, fold, auditor.fine_tune(fold)):
                findings |= batch
                progress("Judging the mappings", len(findings), len(mappings))
    return [findings[place] for place in range(len(mappings))]


class Auditor:
    """The audit in steps, which separate processes can share.

    Each fold is judged by what the others teach, within each group of sites that are mapped alike.
    """

    def __init__(
        self,
        index: LoincIndex,
        mappings: Sequence[Example],
        history: Sequence[Example] = (),
        ranker: Ranker | None = None,
    ) -> None:
        self._catalog, self._mappings, self._ranker = catalog_of(index), mappings, ranker or Ranker.load()
        self._readings = [read_row(mapping.row) for mapping in mappings]
        self._lots = _lots(self._readings, FOLDS)
        # A mistake made throughout a panel would pass for a convention, so what a check refutes teaches nothing.
        known = History.of(self._catalog, [*history, *mappings])
        self._sound = known.take(~_refuted(self._catalog, known.readings.tolist(), known.labels))
        self._sound_folds = _lots(self._sound.readings, FOLDS) % FOLDS
        self._rivals = _inconsistencies(index, mappings, self._readings)
        self._strays = _stray_values(mappings, self._readings)
        judged = {mapping.row.site for mapping in mappings}
        self._groups = {g.sites[0]: g for g in group_sites(self._sound) if not judged.isdisjoint(g.sites)}
        self._memories: dict[int, dict[str, Memory | None]] = {}

    def places(self, fold: int, share: int = 0, shares: int = 1) -> list[int]:
        """Of a fold's mappings, or of one share of them. A row's share depends on nothing but the row."""
        return list(np.flatnonzero((self._lots % FOLDS == fold) & (self._lots // FOLDS % shares == share)).tolist())

    def fine_tune(self, fold: int) -> Arrays:
        """Each group of sites' fine-tuned ranker, in a form that another process can read."""
        arrays: Arrays = {}
        for largest in self._groups:
            known = self._known(largest, fold)
            folds = _lots(known.readings, FOLDS + 1) % (FOLDS + 1)
            with threadpool_limits(1):
                fine_tuned = fine_tune(self._catalog, self._ranker, known, folds, teaching=np.ones(len(folds), bool))
            arrays |= nest(str(fingerprint(largest)), fine_tuned.to_arrays() if fine_tuned else {})
        return arrays

    def judge(self, places: list[int], fold: int, by_group_of_sites: Arrays) -> Iterator[dict[int, Finding]]:
        """The findings on these of a fold's mappings, by place, a batch at a time."""
        if fold not in self._memories:
            self._memories.clear()
            self._memories[fold] = {site: Memory.of(self._catalog, self._known(site, fold)) for site in self._groups}
        largest_of = {site: largest for largest, group in self._groups.items() for site in group.sites}
        by_group = defaultdict(list)
        for place in places:
            by_group[largest_of.get(site := self._mappings[place].row.site, site)].append(place)
        for largest, theirs in by_group.items():
            arrays = nested(str(fingerprint(largest)), by_group_of_sites)
            fine_tuned = FineTuned.from_arrays(arrays) if arrays else None
            yield from self._judge_group(theirs, self._memories[fold].get(largest), fine_tuned)

    def _known(self, largest: str, fold: int) -> History:
        return self._sound.take(self._groups[largest].rows & (self._sound_folds != fold))

    def _judge_group(
        self, places: list[int], memory: Memory | None, fine_tuned: FineTuned | None
    ) -> Iterator[dict[int, Finding]]:
        catalog, inputs = self._catalog, inputs_of(self._catalog)

        def of_batch(part: slice) -> dict[int, Finding]:
            asked = [self._readings[place] for place in places[part]]
            evidence = gather(catalog, asked, memory, EncodedRows.of(asked))
            chances = rank(self._ranker.weights, inputs, evidence)[0]
            if fine_tuned:
                # The adapted ranker knows the site's conventions, but has also picked up its habitual mistakes.
                adapted = fine_tuned.rank(catalog, inputs, asked, evidence)[0]
                chances = (1 - ADAPTED_SHARE) * chances + ADAPTED_SHARE * adapted
            opinions = map(Opinion, evidence.labels, (chances * evidence.present).astype(np.float32))
            labels = np.array([catalog.number(self._mappings[place].label, -1) for place in places[part]])
            doubtful = _refuted(catalog, asked, labels) | (labels < 0)
            return dict(zip(places[part], map(self._finding, places[part], opinions, doubtful), strict=True))

        return in_batches(of_batch, len(places))

    def _finding(self, place: int, opinion: Opinion, may_conflict: bool) -> Finding:
        mapping = self._mappings[place]
        conflicts = _conflicts(self._catalog.index, mapping.row, mapping.label) if may_conflict else []
        return _judge(
            self._catalog, mapping, opinion, conflicts, self._rivals.get(place, ""), self._strays.get(place, "")
        )


def _lots(readings: Iterable[Reading], salt: int) -> Array:
    """A number for each row, by its name, so that a test's twins under other panels go with it."""
    return np.array([fingerprint(str(salt), reading.row.site, reading.term.key) for reading in readings], np.uint64)


def _refuted(catalog: Catalog, readings: Sequence[Reading], labels: Array) -> Array:
    """Where a check conflicts with a code that can be suggested. Quicker than `_conflicts`, but without the words."""
    coded = (labels >= 0) & (labels < catalog.size)

    def of_batch(part: slice) -> Array:
        terms = labels[part] * coded[part]
        rows, tables = np.arange(len(terms)), catalog.verdicts.values()
        return np.any([table.for_rows(readings[part])[rows, table.fact_of_term[terms]] < 0 for table in tables], axis=0)

    return np.concatenate([np.empty(0, bool), *in_batches(of_batch, len(labels))]) & coded


def _conflicts(index: LoincIndex, row: Row, label: str) -> list[Outcome]:
    outcomes = [] if label == EXCLUDED else check_code(index, row, label)
    return [outcome for outcome in outcomes if outcome.verdict == Verdict.CONFLICTS]


def _judge(
    catalog: Catalog, mapping: Example, opinion: Opinion, conflicts: list[Outcome], rival: str, stray: str
) -> Finding:
    row, label = mapping.row, mapping.label
    codes, chances = opinion.labels[:EXCLUDED_PLACE], opinion.chances[:EXCLUDED_PLACE]
    order = np.argsort(-chances, kind="stable")[:10]
    candidates = tuple(Candidate(catalog.label(codes[p]), round(float(chances[p]), 4)) for p in order if chances[p] > 0)
    unusable = " ".join(outcome.detail for outcome in conflicts if outcome.axis == "status")
    risk, better = _weigh(catalog, row, opinion, catalog.number(label, -1), bool(conflicts), bool(rival), bool(stray))
    if unusable:
        return Finding(1.0, _replacement(catalog.index, mapping, candidates), Cause.STATUS, unusable, candidates)
    if conflicts:
        cause, explanation = Cause.CONFLICT, " ".join(outcome.detail for outcome in conflicts)
    elif rival:
        cause, explanation = Cause.INCONSISTENT, f"Identical rows are mapped to {rival}."
    elif stray:
        cause, explanation = Cause.VALUES, stray
    elif better:
        cause, explanation = Cause.DISAGREEMENT, f"Models that have not seen this mapping would choose {better}."
    else:
        cause, explanation = Cause.NONE, "Nothing speaks against this mapping."
    return Finding(round(risk, 5), better or label, cause, explanation, candidates)


def _replacement(index: LoincIndex, mapping: Example, candidates: Sequence[Candidate]) -> str:
    """For an unusable code: LOINC's own replacement, or else the likeliest code, unless a check conflicts with it."""
    official, listed = index.replacements.get(mapping.label, []), [candidate.code for candidate in candidates]
    offered = [code for code in listed if code in official] + official + listed
    return next((code for code in offered if not _conflicts(index, mapping.row, code)), "")


def _weigh(
    catalog: Catalog, row: Row, opinion: Opinion, label: int, conflict: bool, rival: bool, stray: bool
) -> tuple[float, str]:
    """The risk, and the likeliest right label unless it is this one. A difference of method is no difference."""
    odds = CONFLICT_ODDS**conflict * INCONSISTENCY_ODDS**rival * VALUE_ODDS**stray
    if label < 0:
        # A code that is never suggested, such as a clinical one: only the checks can speak.
        return float(doubt(np.array(4.0), np.array(odds), ERROR_RATE)), ""
    labels, chances = opinion.labels, _confirmed(catalog, row, opinion)
    meaning, component = catalog.label_axis(MISLEADING), catalog.label_axis(("component",))
    same = meaning[labels] == meaning[label]
    slips = np.where(catalog.family[labels] == catalog.family[label], FAMILY_CHANCE, OTHER_CHANCE)
    slips[component[labels] == component[label]] = SIBLING_CHANCE
    if label == catalog.size:
        slips[:EXCLUDED_PLACE] = FAMILY_CHANCE
    as_wrong = chances * slips * ~same
    as_right = chances[same].sum() + UNLISTED_CHANCE * chances[UNLISTED_PLACE] + 1e-4
    risk = float(doubt(as_right, odds * (as_wrong.sum() + CONFLICT_FLOOR * conflict), ERROR_RATE))

    coded = meaning[labels[:EXCLUDED_PLACE]]
    pooled = (coded[:, None] == coded) @ chances[:EXCLUDED_PLACE] * ~same[:EXCLUDED_PLACE]
    best = np.lexsort((chances[:EXCLUDED_PLACE], pooled))[-1]
    likelier = chances[meaning[labels] == coded[best]].sum() > chances[same].sum()
    return risk, catalog.label(labels[best]) if pooled[best] > 0.005 and (
        likelier or conflict or risk >= SUSPECT_FROM
    ) else ""


def _confirmed(catalog: Catalog, row: Row, opinion: Opinion) -> Array:
    """The chances, moved towards the codes whose property the unit or the name confirms."""
    units, terms, readings = catalog.verdicts["unit"], opinion.labels[None, :EXCLUDED_PLACE], [read_row(row)]
    signs = np.sign(units.for_rows(readings)[0, units.fact_of_term[terms]] + hint_signs(catalog, terms, readings))[0]
    coded, others = np.split(opinion.chances, [EXCLUDED_PLACE])
    moved = coded * CONFIRMED_ODDS**signs
    return np.append(moved * coded.sum() / (moved.sum() + 1e-12), others)


def _inconsistencies(index: LoincIndex, mappings: Sequence[Example], readings: list[Reading]) -> dict[int, str]:
    """For a mapping that is not the clear majority of its identical rows, the label that most of the others have."""
    tests = defaultdict(list)
    for place, reading in enumerate(readings):
        tests[same_test_key(reading), reading.row.code or reading.panel.key].append(place)
    rivals = {}
    for places in tests.values():
        counts = Counter(mappings[place].label for place in places)
        for place in places if len(counts) > 1 else ():
            label = mappings[place].label
            others = (c for c, _ in counts.most_common() if equivalence_key(index, c) != equivalence_key(index, label))
            if (rival := next(others, "")) and counts[rival] >= counts[label]:
                rivals[place] = rival
    return rivals


def _stray_values(mappings: Sequence[Example], readings: list[Reading]) -> dict[int, str]:
    """For a mapping whose median result is far from those of others with the same code and unit, a remark."""
    alike = defaultdict(list)
    for place, (mapping, reading) in enumerate(zip(mappings, readings, strict=True)):
        if (
            (middle := dict(mapping.row.results).get("median", 0)) > 0
            and reading.unit_key
            and mapping.label != EXCLUDED
        ):
            alike[mapping.label, reading.unit_key].append((place, middle))
    remarks = {}
    for medians in (medians for medians in alike.values() if len(medians) > 2):
        usual = median(middle for _, middle in medians)
        for place, middle in medians:
            if not usual / FAR_APART < middle < usual * FAR_APART:
                remarks[place] = (
                    f"Its median result is {middle:g}; other rows with this code and unit have about {usual:g}."
                )
    return remarks
