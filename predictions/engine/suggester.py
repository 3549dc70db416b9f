"""The engine's front door: source terms in, predictions out."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from catalogs.files.kinds import KINDS, RESULT
from catalogs.loinc.index import LoincIndex
from mapping_workbench.common.progress import Progress, no_progress
from predictions.engine.catalog import catalog_of
from predictions.engine.checks.registry import conflict_details
from predictions.engine.lanes.group_model import GroupModel
from predictions.engine.lanes.ready_rule import Opinions
from predictions.engine.lanes.voting import Voters
from predictions.engine.orders.reranking import reranked_orders
from predictions.engine.parallel import in_batches
from predictions.engine.precedent.history import EncodedRows, History
from predictions.engine.precedent.memory import Memory
from predictions.engine.precedent.site_groups import group_sites
from predictions.engine.ranking.ranker import Ranker
from predictions.engine.reading.rows import Reading, read_row
from predictions.engine.records import (
    ABSTAINS,
    EXCLUDED,
    NEEDS_A_LOOK,
    VOTERS,
    Candidate,
    Example,
    Lane,
    Prediction,
    Reason,
    Row,
)
from predictions.engine.training.model import Model

NOTEWORTHY_DOUBT = 0.02
UNVERIFIED = 0.7
MAY_BE_ANOTHER_TEST = "This is the nearest code, but the row may be another test. Compare the two names word by word."
BORROWED = "This name is known only from another site, whose conventions may differ."
GROUNDS = {"ranker": "the row's words, weighed with the site's habits,", "precedent": "past mappings of this test"}
UNDERSTOOD = 0.8  # the share of a name that its likeliest code must explain
NAMESAKE = 0.95  # the likeness from which another group's name is taken for the same
MOST_SIMILAR, SIMILAR = 3, 0.5  # how many past mappings a language model is shown, and from what likeness


class Suggester:
    """`history` is today's mappings, oldest first. It need not be what `model` was trained on."""

    def __init__(
        self,
        index: LoincIndex,
        history: Sequence[Example] | History,
        model: Model | None = None,
        ranker: Ranker | None = None,
    ) -> None:
        self.index = index
        self._catalog = catalog = catalog_of(index)
        model, ranker = model or Model(), ranker or Ranker.load()
        known = history if isinstance(history, History) else History.of(catalog, history)
        # Each is by kind first, since orders and results share no precedent.
        self._of_new_site = dict.fromkeys(KINDS, Voters(catalog, ranker, None, GroupModel(), None))
        self._of_site: dict[str, dict[str, Voters]] = {kind: {} for kind in KINDS}
        self._lenders: dict[str, dict[Memory, Voters]] = {kind: {} for kind in KINDS}
        for sites, rows, kind, is_house_style in group_sites(known):
            memory = Memory(catalog, known.take(rows))
            voters = self._lenders[kind][memory] = Voters(catalog, ranker, None, GroupModel(), memory)
            if kind == RESULT:  # which alone the model was trained on
                voters = Voters(catalog, ranker, model.paper_voters, model.for_group(sites), memory)
            self._of_site[kind] |= dict.fromkeys(sites, voters)
            if is_house_style:
                self._of_new_site[kind] = voters

    def suggest(self, rows: Sequence[Row], progress: Progress = no_progress) -> list[Prediction]:
        distinct = list(dict.fromkeys(rows))
        predictions: list[Prediction] = []
        for batch in in_batches(lambda part: self._predict(distinct[part]), len(distinct)):
            predictions += batch
            progress("Predicting", len(predictions) * len(rows) // len(distinct), len(rows))
        by_row = dict(zip(distinct, predictions, strict=True))
        return [by_row[row] for row in rows]

    def similar_mappings(self, rows: Sequence[Row]) -> list[list[Example]]:
        """For each row, a few mappings of its own group of sites whose names are nearest."""
        similar: list[list[Example]] = [[] for _ in rows]
        for memory, places, encoded in self._by_memory(rows):
            for place, tests in zip(places, memory.tests.nearest(encoded, MOST_SIMILAR, SIMILAR), strict=True):
                similar[place] = [Example(row, self._catalog.label(label)) for row, label in tests]
        return similar

    def _by_memory(self, rows: Sequence[Row]) -> Iterator[tuple[Memory, list[int], EncodedRows]]:
        places = defaultdict(list)
        for place, row in enumerate(rows):
            if memory := self._voters_for(row).memory:
                places[memory].append(place)
        for memory, own in places.items():
            yield memory, own, EncodedRows.of([read_row(rows[place]) for place in own])

    def _voters_for(self, row: Row) -> Voters:
        return self._of_site[row.kind].get(row.site, self._of_new_site[row.kind])

    def _predict(self, rows: Sequence[Row]) -> list[Prediction]:
        own, borrowing = defaultdict(list), defaultdict(list)
        for row in rows:
            own[self._voters_for(row), row.kind].append(read_row(row))
        predictions: dict[Row, Prediction] = {}
        for (voters, kind), readings in own.items():
            opinions = voters.consider(readings)
            predictions |= self._conclude(voters.group_model, readings, opinions)
            for reading, lender in self._lenders_for(voters, kind, readings, opinions):
                borrowing[lender].append(reading)
        for lender, readings in borrowing.items():
            for row, lent in self._conclude(lender.group_model, readings, lender.consider(readings)).items():
                # Which of an analyte's codes to use, and what to exclude, are the lender's conventions.
                if self._family(lent) >= 0 and self._family(lent) != self._family(predictions[row]):
                    conflict = f" {lent.explanation}" if lent.reason == Reason.CONFLICT else ""
                    predictions[row] = lent._replace(explanation=BORROWED + conflict)
        predictions |= reranked_orders(self._catalog, predictions, self._predict)
        return [predictions[row] for row in rows]

    def _family(self, prediction: Prediction) -> int:
        """Negative for no code."""
        return int(self._catalog.family[self._catalog.number(prediction.suggestion, ABSTAINS)])

    def _lenders_for(
        self, own: Voters, kind: str, readings: Sequence[Reading], opinions: Opinions
    ) -> Iterator[tuple[Reading, Voters]]:
        """Sites with other conventions are asked only what an obscure name means, if they know it better."""
        obscure = list(compress(readings, (opinions.explained < UNDERSTOOD) & ~opinions.generic))
        others = [memory for memory in self._lenders[kind] if memory is not own.memory]
        if not obscure or not others:
            return
        encoded = EncodedRows.of(obscure)
        at_home = own.memory.tests.likeness(encoded) if own.memory else np.zeros(len(obscure))
        abroad = np.array([memory.tests.likeness(encoded) for memory in others])
        for place in np.flatnonzero((at_home < NAMESAKE) & (abroad.max(axis=0) >= NAMESAKE)):
            yield obscure[place], self._lenders[kind][others[abroad[:, place].argmax()]]

    def _conclude(
        self, group_model: GroupModel, readings: Sequence[Reading], opinions: Opinions
    ) -> dict[Row, Prediction]:
        rows, label, confidence = [r.row for r in readings], self._catalog.label, group_model.confidence(opinions)
        obstacles = group_model.ready_rule.obstacles(opinions, confidence)
        reasons = [*obstacles, Reason.UNANIMOUS]
        first = np.column_stack([*obstacles.values(), np.ones(len(rows), bool)]).argmax(axis=1)
        predictions = []
        for place, chances in enumerate(_rescaled(opinions, confidence).tolist()):
            reason, suggested = reasons[first[place]], int(opinions.suggestion[place])
            suggestion = "" if suggested == ABSTAINS else label(suggested)
            votes = {
                v: label(vote)
                for v, vote in zip(VOTERS, opinions.votes[place].tolist(), strict=True)
                if vote != ABSTAINS
            }
            counted = {voter: vote for voter, vote in votes.items() if voter in group_model.ready_rule.voters}
            listed = zip(opinions.candidates[place].tolist(), chances, opinions.chances[place].tolist(), strict=True)
            if reason == Reason.CONFLICT:
                term = self.index.term_at(suggested)
                explanation = " ".join(conflict_details(readings[place], term, opinions.name_conflict[place]))
            elif reason == Reason.LOW_CONFIDENCE and opinions.verified[place] < UNVERIFIED:
                explanation = MAY_BE_ANOTHER_TEST
            else:
                explanation = _explain(reason, suggestion, counted, opinions.doubt[place], opinions.new_code[place])
            predictions.append(
                Prediction(
                    suggestion,
                    round(float(confidence[place]), 4),
                    Lane.READY if reason == Reason.UNANIMOUS else Lane.TRIAGE,
                    reason,
                    explanation,
                    tuple(Candidate(label(number), chance) for number, chance, raw in listed if raw > 0),
                    votes if suggestion else {},
                    is_decided=bool(opinions.decided[place]),
                    conflict_free=tuple(map(label, opinions.candidates[place, opinions.conflict_free[place]].tolist())),
                )
            )
        return dict(zip(rows, predictions, strict=True))


def _explain(reason: Reason, suggestion: str, counted: dict[str, str], doubt: float, new_code: bool) -> str:
    match reason:
        case Reason.UNANIMOUS:
            return "Past mappings back the suggestion, and no check conflicts."
        case Reason.NO_CANDIDATE:
            return "No candidate names this analyte, so nothing is suggested. Search LOINC, or ask the lab."
        case Reason.EXCLUDED:
            return "This row looks like one to exclude: it is not a test, or says too little to be mapped."
        case Reason.DISAGREEMENT:
            return _dissent({voter: vote for voter, vote in counted.items() if vote != suggestion})
        case Reason.LOW_CONFIDENCE if doubt > NOTEWORTHY_DOUBT:
            return "Similar rows have this code, but the row's words point elsewhere. Those rows may be wrong."
        case Reason.LOW_CONFIDENCE if new_code and "precedent" in counted:
            return "The name is familiar but the local code is new, so this may be another test."
        case Reason.LOW_CONFIDENCE:
            return NEEDS_A_LOOK
        case Reason.FEW_VOTERS:
            return "The suggestion rests on the row's words alone: no past mapping backs it."
        case _:  # UNPROVEN, the last reason that the engine gives
            return "This site's mappings do not yet prove that such rows are safe for the ready lane."


def _dissent(votes: dict[str, str]) -> str:
    """Says what the dissenting voters go by, since their names mean nothing to a reviewer."""
    choices: dict[str, list[str]] = defaultdict(list)
    for voter, vote in votes.items():
        grounds = GROUNDS.get(voter, "mappings of similar names")
        if (choice := "excluding the row" if vote == EXCLUDED else vote) not in choices[grounds]:
            choices[grounds].append(choice)
    sides = (f"{grounds} point to {' or '.join(chosen)}" for grounds, chosen in choices.items())
    return f"The evidence is divided: {'; '.join(sides)}."


def _rescaled(opinions: Opinions, confidence: np.ndarray) -> np.ndarray:
    """The candidates' probabilities, with the suggestion's equal to its calibrated confidence."""
    raw = opinions.probability * (1 - opinions.doubt)
    others = (
        opinions.chances
        * np.minimum((1 - confidence) / np.maximum(1 - raw, 1e-6), confidence / np.maximum(raw, 1e-6))[:, None]
    )
    return np.where(opinions.candidates == opinions.suggestion[:, None], confidence[:, None], others).round(4)
