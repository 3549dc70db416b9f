"""Which rows are ready for one-click acceptance, and why the others are not."""

from typing import NamedTuple

import numpy as np

from mapping_workbench.common.arrays import Array
from predictions.engine.records import ABSTAINS, VOTERS, Reason

NEVER = 2.0  # a threshold that no confidence reaches


class Opinions(NamedTuple):
    """What the engine makes of some rows, before calibration. Each array has a value or a row for each."""

    suggestion: Array  # a label, as in History; ABSTAINS where there is no candidate
    excluded: Array
    probability: Array  # that the site's history would give the row this label
    doubt: Array  # that the history is then wrong
    verified: Array  # the verifier's probability that the suggestion is the row's test; 1 where it has no say
    candidates: Array  # ten labels, best first
    chances: Array  # theirs; zero where there is none
    conflict_free: Array  # for each of them: it is listed, and no check speaks against it
    votes: Array  # a label or ABSTAINS for each of VOTERS
    conflicts: Array  # a check speaks against the suggestion
    name_conflict: Array  # if so: as NameComparison.first_conflict gives it
    new_code: Array
    generic: Array  # the name is no test's own, such as "Comment": what it gets is the site's convention
    support: Array  # the weight of past mappings: of this test for it, of this name for it, and of this name against
    proven: Array  # the row's site had enough mappings to measure the model on
    explained: Array  # the share of the name that the likeliest code accounts for
    decided: Array  # a person gave the same test the suggested label

    @staticmethod
    def join(batches: list["Opinions"]) -> "Opinions":
        return Opinions._make(map(np.concatenate, zip(*batches, strict=True)))

    def take(self, rows: Array) -> "Opinions":
        return Opinions._make(part[rows] for part in self)

    def agreement(self) -> tuple[Array, Array]:
        """For each row and voter: whether it votes for the suggestion, and whether against."""
        voting = self.votes != ABSTAINS
        return voting & (self.votes == self.suggestion[:, None]), voting & (self.votes != self.suggestion[:, None])


class ReadyRule(NamedTuple):
    voters: list[str]
    threshold: float
    target: float

    def needed(self, opinions: Opinions) -> Array:
        """The threshold suits the held-out mix of rows. One under a new local code must reach the target alone."""
        return np.where(opinions.new_code, max(self.threshold, self.target), self.threshold)

    def obstacles(self, opinions: Opinions, confidence: Array) -> dict[Reason, Array]:
        """What keeps each row out of the ready lane, the most telling first."""
        agreeing, dissenting = (votes[:, np.isin(VOTERS, self.voters)] for votes in opinions.agreement())
        unproven = ~opinions.proven | (self.threshold > 1)
        return {
            Reason.NO_CANDIDATE: opinions.suggestion == ABSTAINS,
            Reason.EXCLUDED: opinions.excluded,
            Reason.CONFLICT: opinions.conflicts,
            Reason.DISAGREEMENT: dissenting.any(axis=1),
            Reason.LOW_CONFIDENCE: confidence < np.where(unproven, 0.9, self.needed(opinions)),
            Reason.FEW_VOTERS: agreeing.sum(axis=1) < 2,
            Reason.UNPROVEN: unproven,
        }

    def ready(self, opinions: Opinions, confidence: Array) -> Array:
        return np.asarray(~np.logical_or.reduce(list(self.obstacles(opinions, confidence).values())))
