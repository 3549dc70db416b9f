"""The engine's front door: source terms in, predictions out."""

from collections.abc import Sequence

import numpy as np

from catalogs.loinc.index import LoincIndex
from catalogs.progress import Progress, no_progress
from predictions.engine.batches import in_batches
from predictions.engine.calibration import SHIPPED_WEIGHTS, calibrated
from predictions.engine.catalog import catalog_of
from predictions.engine.checks import Verdict, check_code
from predictions.engine.lanes import ABSTAINS, VOTER_NAMES, VOTERS, Opinions
from predictions.engine.memory import History, Memory
from predictions.engine.model import Model
from predictions.engine.ranker import Ranker
from predictions.engine.reading import read_row
from predictions.engine.records import Candidate, Example, Lane, Prediction, Reason, Row
from predictions.engine.voting import Voters

NOTEWORTHY_DOUBT = 0.02


class Suggester:
    """`history` is today's mappings, oldest first. It need not be what `model` was trained on."""

    def __init__(
        self,
        index: LoincIndex,
        history: Sequence[Example] | History,
        model: Model | None = None,
        ranker: Ranker | None = None,
    ) -> None:
        self._catalog = catalog_of(index)
        self._model = model or Model.untrained()
        known = history if isinstance(history, History) else History.of(self._catalog, history)
        memory = Memory(self._catalog, known) if len(known.labels) else None
        self._voters = Voters(self._catalog, ranker or Ranker.load(), self._model, memory)

    def suggest(self, rows: Sequence[Row], progress: Progress = no_progress) -> list[Prediction]:
        distinct = list(dict.fromkeys(rows))
        predictions: list[Prediction] = []
        for batch in in_batches(lambda part: self._predict(distinct[part]), len(distinct)):
            predictions += batch
            progress("Predicting", len(predictions) * len(rows) // len(distinct), len(rows))
        by_row = dict(zip(distinct, predictions, strict=True))
        return [by_row[row] for row in rows]

    def _predict(self, rows: Sequence[Row]) -> list[Prediction]:
        opinions = self._voters.consider([read_row(row) for row in rows])
        label = self._catalog.label
        agreed = np.where(
            opinions.proven, calibrated(self._model.calibration, opinions), calibrated(SHIPPED_WEIGHTS, opinions)
        )
        confidence = agreed * (1 - opinions.doubt) * (opinions.suggestion != ABSTAINS)
        obstacles = self._model.policy.obstacles(opinions, confidence)
        reasons = [*obstacles, Reason.UNANIMOUS]
        first = np.column_stack([*obstacles.values(), np.ones(len(rows), bool)]).argmax(axis=1)
        predictions = []
        for place, (row, chances) in enumerate(zip(rows, _rescaled(opinions, confidence).tolist(), strict=True)):
            reason, suggested = reasons[first[place]], int(opinions.suggestion[place])
            suggestion = "" if suggested == ABSTAINS else label(suggested)
            votes = {
                v: label(vote)
                for v, vote in zip(VOTERS, opinions.votes[place].tolist(), strict=True)
                if vote != ABSTAINS
            }
            listed = zip(opinions.candidates[place].tolist(), chances, opinions.chances[place] > 0, strict=True)
            predictions.append(
                Prediction(
                    suggestion,
                    round(float(confidence[place]), 4),
                    Lane.READY if reason == Reason.UNANIMOUS else Lane.TRIAGE,
                    reason,
                    self._explain(
                        row, reason, suggestion, votes, float(opinions.doubt[place]), opinions.new_code[place]
                    ),
                    tuple(Candidate(label(number), chance) for number, chance, present in listed if present),
                    votes if suggestion else {},
                )
            )
        return predictions

    def _explain(
        self, row: Row, reason: Reason, suggestion: str, votes: dict[str, str], doubt: float, new_code: bool
    ) -> str:
        counted = {voter: vote for voter, vote in votes.items() if voter in self._model.report.voters}
        match reason:
            case Reason.UNANIMOUS:
                everyone = "Both" if len(counted) == 2 else f"All {len(counted)}"
                return f"{everyone} voters agree, and no check conflicts."
            case Reason.NO_CANDIDATE:
                return "Nothing in LOINC resembles this name."
            case Reason.EXCLUDED:
                return "This row looks like one to exclude: no test, or too little to map."
            case Reason.CONFLICT:
                outcomes = check_code(self._catalog.index, row, suggestion)
                return " ".join(outcome.detail for outcome in outcomes if outcome.verdict == Verdict.CONFLICTS)
            case Reason.DISAGREEMENT:
                dissent = (
                    f"{VOTER_NAMES[voter].lower()} says {vote}" for voter, vote in counted.items() if vote != suggestion
                )
                return f"The voters disagree: {', '.join(dissent)}."
            case Reason.LOW_CONFIDENCE if doubt > NOTEWORTHY_DOUBT:
                return "Like rows have this code, but the row's words point elsewhere: their mappings may be wrong."
            case Reason.LOW_CONFIDENCE if new_code and "precedent" in votes:
                return "The name is familiar but the local code is new, so this may be another test."
            case Reason.LOW_CONFIDENCE:
                return "The best candidate is not certain enough for one-click acceptance."
            case Reason.FEW_VOTERS:
                return "Only the ranker knows this code for this row: no past mapping backs it."
            case Reason.UNPROVEN:
                return "This site's mappings do not yet prove the ready lane's precision."


def _rescaled(opinions: Opinions, confidence: np.ndarray) -> np.ndarray:
    """The candidates' probabilities, with the suggestion's equal to its calibrated confidence."""
    raw = opinions.probability * (1 - opinions.doubt)
    others = (
        opinions.chances
        * np.minimum((1 - confidence) / np.maximum(1 - raw, 1e-6), confidence / np.maximum(raw, 1e-6))[:, None]
    )
    return np.where(opinions.candidates == opinions.suggestion[:, None], confidence[:, None], others).round(4)
