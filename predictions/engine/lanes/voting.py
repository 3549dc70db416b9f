"""Asking the ranker, precedent and the published models about some rows."""

from collections.abc import Sequence

import numpy as np

from mapping_workbench.common.arrays import Array
from predictions.engine.catalog import Catalog
from predictions.engine.fine_tuning.label_noise import doubt, explanations
from predictions.engine.lanes.group_model import GroupModel
from predictions.engine.lanes.ready_rule import Opinions
from predictions.engine.papers.voters import PaperVoters
from predictions.engine.precedent.history import EncodedRows
from predictions.engine.precedent.memory import Memory
from predictions.engine.ranking.features import EXCLUDED_PLACE, EXPLAINED, UNLISTED_PLACE, Evidence, gather
from predictions.engine.ranking.omissions import OMISSION_ODDS
from predictions.engine.ranking.ranker import Ranker, inputs_of, places_of, rank
from predictions.engine.ranking.verifier import verify
from predictions.engine.reading.rows import Reading
from predictions.engine.records import ABSTAINS, VOTERS

SHOWN = 10
# Excluding a real test silently loses its results, while a code offered for a clerical row is soon dismissed.
EXCLUDE_FROM, EXCLUDE_ODDS = 0.65, 6  # its probability, or for a generic name its odds against the best code
NEAREST_WORD = 0.5  # under this probability, a code that has no word in common with the row is not suggested
DECISION_SHARE = 0.7  # of the probability, for a person's latest decision on the same test when the ranker differs
PERSON_ERROR = 0.2  # a person's decision in the workbench, against an imported mapping's chance of being wrong
# Until a site's habits are known. The ranker adds a method more often than most sites that it has not seen.
UNSAID_METHOD_ODDS = 0.6
CONFLICT_ODDS = 0.25  # the ranker has seen sites keep codes that conflict, which is no reason to offer them
UNEXPLAINED_ODDS = 0.2  # for explaining none of a name that a rival explains in full
OTHER_ANALYTE_ODDS = 0.3  # on top of a conflict: "Adiponectin, fasting" is no fasting glucose
FULLY_TRUSTED_FROM = 2_000  # mappings
LEAST_TRUST = 0.5  # the fine-tuned ranker's weight against the shipped one, in a log-linear pool


class Voters:
    """For one group of sites."""

    def __init__(
        self,
        catalog: Catalog,
        ranker: Ranker,
        paper_voters: PaperVoters | None,
        group_model: GroupModel,
        memory: Memory | None,
    ) -> None:
        self.group_model, self.memory = group_model, memory
        self._catalog, self._ranker, self._paper_voters, self._inputs = (
            catalog,
            ranker,
            paper_voters,
            inputs_of(catalog),
        )

    def consider(self, readings: Sequence[Reading]) -> Opinions:
        catalog, memory, rows = self._catalog, self.memory, np.arange(len(readings))
        encoded = EncodedRows.of(readings) if memory else None
        evidence = gather(catalog, readings, memory, encoded)
        votes = np.full((len(readings), len(VOTERS)), ABSTAINS)
        precedent = _precedent(memory, encoded, evidence) if memory and encoded else np.full(len(rows), ABSTAINS)
        chances, blind = self._rank(readings, evidence, precedent)
        votes[:, 0] = evidence.labels[rows, _leading(chances, evidence)]
        doubts, new_code = np.zeros(len(readings)), np.zeros(len(readings), bool)
        if memory and encoded:
            decided = memory.decided(encoded)
            decided[(decided < 0) & memory.excluded_before(encoded)] = catalog.size
            votes[:, 1] = np.where(decided >= 0, decided, precedent)
            new_code = memory.under_new_code(encoded)
            chances, doubts = self._allow_for_errors(evidence, chances, blind, decided)
            chances = _follow_decisions(evidence, chances, decided)

        place = _leading(chances, evidence)
        verified = verify(self._ranker.verifier, self._inputs, evidence, place)
        is_unlikely = chances[rows, place] * np.where(evidence.is_order, 1, verified) < NEAREST_WORD
        is_unfounded = evidence.unrelated[rows, place] & is_unlikely & (votes[:, 1] == ABSTAINS)
        has_answer = (evidence.present[:, 0] & ~is_unfounded) | (chances[:, EXCLUDED_PLACE] > EXCLUDE_FROM)
        suggestion = np.where(has_answer, evidence.labels[rows, place], ABSTAINS)
        doubts = np.where(suggestion == votes[:, 0], doubts, 0)
        if self._paper_voters:
            votes[:, 2:] = self._paper_voters.vote(catalog, [reading.row for reading in readings], suggestion)
        # The verifier knows only results' codes, and a past mapping knows better.
        needs_verifying = (place < EXCLUDED_PLACE) & ~evidence.is_order & (votes[:, 1] != suggestion)
        coded = np.where(evidence.present, chances, 0)[:, :EXCLUDED_PLACE]
        best = np.argsort(-coded, axis=1, kind="stable")[:, :SHOWN]
        return Opinions(
            suggestion=suggestion,
            excluded=suggestion == catalog.size,
            probability=chances[rows, place] / (1 - doubts),
            doubt=doubts,
            verified=np.where(needs_verifying, verified, 1),
            candidates=np.take_along_axis(evidence.labels, best, axis=1),
            chances=np.take_along_axis(coded, best, axis=1),
            conflict_free=np.take_along_axis(evidence.present & ~evidence.conflicts, best, axis=1),
            votes=votes,
            conflicts=evidence.conflicts[rows, place],
            name_conflict=evidence.name_conflict[rows, place],
            new_code=new_code,
            generic=evidence.generic,
            support=_support(memory, encoded, suggestion),
            proven=np.array([reading.row.site in self.group_model.proven for reading in readings]),
            explained=evidence.pairs[rows, best[:, 0], EXPLAINED],
            decided=memory.given_by_person(encoded, suggestion) if memory and encoded else np.zeros(len(rows), bool),
        )

    def _rank(self, readings: Sequence[Reading], evidence: Evidence, precedent: Array) -> tuple[Array, Array]:
        shipped, blind = rank(self._ranker.weights, self._inputs, evidence)
        is_unprecedented = evidence.labels != precedent[:, None]
        if not self.group_model.fine_tuned:
            leaning = shipped * np.where(evidence.adds_method, UNSAID_METHOD_ODDS, 1)
            explained = evidence.pairs[:, :EXCLUDED_PLACE, EXPLAINED]
            leaning[:, :EXCLUDED_PLACE] *= UNEXPLAINED_ODDS ** (explained.max(axis=1, keepdims=True) - explained)
            leaning[evidence.omits_detail & is_unprecedented] *= OMISSION_ODDS
            leaning[evidence.conflicts & is_unprecedented] *= CONFLICT_ODDS
            leaning[evidence.unrelated & evidence.conflicts & is_unprecedented] *= OTHER_ANALYTE_ODDS
            return leaning / leaning.sum(axis=1, keepdims=True), blind
        chances, adapted = self.group_model.fine_tuned.rank(self._catalog, self._inputs, readings, evidence)
        # A site's first mappings are its busiest tests, and unlike the rest, so the shipped weights keep a say.
        trust = np.clip((self.memory.size if self.memory else 0) / FULLY_TRUSTED_FROM, LEAST_TRUST, 1)
        chances = chances ** float(trust) * shipped ** float(1 - trust)
        chances /= chances.sum(axis=1, keepdims=True)
        # A site's habits must not lift a blood code on a row of ascites, nor a favourite code on an unknown name.
        unfit = evidence.conflicts | evidence.unrelated
        # Nor may they exclude a row that names an analyte or has a unit, merely for being unlike the mapped ones.
        has_unit = np.array([bool(reading.unit.dimensions) for reading in readings])
        unfit[:, EXCLUDED_PLACE] = (has_unit | (evidence.named & evidence.present).any(axis=1)) & ~evidence.generic
        chances = _capped(chances, shipped, unfit & is_unprecedented)
        # The adapted weights know the site's conventions, but also some of its mistakes: the critic is both.
        both = np.sqrt(adapted * blind)
        return chances, both / both.sum(axis=1, keepdims=True)

    def _allow_for_errors(
        self, evidence: Evidence, chances: Array, blind: Array, decided: Array
    ) -> tuple[Array, Array]:
        """Take from the leading code what it owes to precedent, as far as that precedent is in doubt."""
        rows, place = np.arange(len(chances)), _leading(chances, evidence)
        error_rate = self.group_model.error_rate * np.where(decided == evidence.labels[rows, place], PERSON_ERROR, 1)
        owed = np.maximum(chances[rows, place] - blind[rows, place], 0) / (1.001 - blind[rows, place])
        doubts = np.minimum(owed / chances[rows, place], 1) * doubt(
            *explanations(self._catalog, evidence.labels, blind, evidence.labels[rows, place]), error_rate
        )
        doubts[place >= EXCLUDED_PLACE] = 0
        others = blind.copy()
        others[rows, place] = 0
        moved = doubts * chances[rows, place]
        chances = chances + others * (moved / others.sum(axis=1))[:, None]
        chances[rows, place] -= moved
        return chances, doubts


def _capped(chances: Array, shipped: Array, places: Array) -> Array:
    """Hold these places to the shipped ranker's probabilities, which also say where the excess goes."""
    excess = np.maximum(chances - shipped, 0) * places
    others = shipped * ~places
    return np.asarray(chances - excess + others * (excess.sum(axis=1) / others.sum(axis=1))[:, None])


def _leading(chances: Array, evidence: Evidence) -> Array:
    eligible = (chances * evidence.present)[:, :UNLISTED_PLACE]
    best_code = eligible[:, :EXCLUDED_PLACE].max(axis=1)
    needed = np.where(evidence.generic, np.clip(EXCLUDE_ODDS * best_code, 0.2, EXCLUDE_FROM), EXCLUDE_FROM)
    eligible[:, EXCLUDED_PLACE] *= eligible[:, EXCLUDED_PLACE] > needed
    return np.asarray(eligible.argmax(axis=1))


def _precedent(memory: Memory, encoded: EncodedRows, evidence: Evidence) -> Array:
    """The label most often given to the same test, or failing that to the same name, unit and specimen."""
    votes = np.full(len(evidence.labels), ABSTAINS)
    for key in ("named", "test"):
        counts = memory.count(key, encoded, evidence.labels)[0] * evidence.present
        votes = np.where(counts.any(axis=1), evidence.labels[np.arange(len(votes)), counts.argmax(axis=1)], votes)
    return votes


def _support(memory: Memory | None, encoded: EncodedRows | None, suggestion: Array) -> Array:
    if not memory or not encoded:
        return np.zeros((len(suggestion), 3))
    labels = np.maximum(suggestion, 0)[:, None]
    same_test, _ = memory.count("test", encoded, labels)
    same_name, named = memory.count("named", encoded, labels)
    return np.hstack([same_test, same_name, np.maximum(named - same_name, 0)])


def _follow_decisions(evidence: Evidence, chances: Array, decided: Array) -> Array:
    place = places_of(evidence, decided)
    rows = np.flatnonzero((place != UNLISTED_PLACE) & (place != _leading(chances, evidence)))
    chances[rows] *= 1 - DECISION_SHARE
    chances[rows, place[rows]] += DECISION_SHARE
    return chances
