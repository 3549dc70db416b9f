"""Trying a model on held-out mappings, to calibrate it, to open its ready lane and to report on it."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from catalogs.loinc.arrays import Array
from predictions.engine.batches import in_batches
from predictions.engine.calibration import choose_policy, fit_calibration, wilson_interval
from predictions.engine.catalog import Catalog
from predictions.engine.folds import fingerprint
from predictions.engine.history import History
from predictions.engine.lanes import ABSTAINS, Opinions
from predictions.engine.model import Report
from predictions.engine.tuning import Tuning
from predictions.engine.voting import Voters

ENOUGH_HELD_OUT, MOST_HELD_OUT = 150, 8_000
CURVE_THRESHOLDS = (0, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995, 0.998, 0.999)

TOO_UNSURE = (
    "The ready lane is empty because no large enough group of held-out mappings was suggested at the target precision. "
    "A lane is mostly tests that come again, under another panel or spelling; names never seen are seldom sure enough."
)
TOO_FEW = (
    "The ready lane is empty because too few mappings can prove its precision. It fills as you decide rows singly "
    "or import a site's past mappings; those accepted in bulk do not count."
)


class Trial(NamedTuple):
    """Of one group of sites."""

    tuning: Tuning  # with the calibration and the lane that the trial gave
    held_out: History
    opinions: Opinions

    @property
    def right(self) -> Array:
        return np.asarray(self.opinions.suggestion == self.held_out.labels)

    @property
    def confidence(self) -> Array:
        return self.tuning.confidence(self.opinions)

    def lane(self, threshold: float | None = None) -> Array:
        """Whether each ready row is right."""
        policy = self.tuning.policy if threshold is None else self.tuning.policy._replace(threshold=threshold)
        return np.asarray(self.right[policy.ready(self.opinions, self.confidence)])


def try_out(voters: Voters, held_out: History, target_precision: float) -> Trial:
    # The lowest hashes, so that successive models are scored on much the same rows.
    asked = held_out.take(np.sort(np.argsort(np.array(_fingerprints(held_out), np.uint64))[:MOST_HELD_OUT]))
    batches = in_batches(lambda part: voters.consider(asked.readings[part].tolist()), len(asked.labels))
    opinions = Opinions.join(list(batches))
    right = opinions.suggestion == asked.labels
    # A suggestion that sets precedent aside cannot be scored against that precedent's twin.
    scored = opinions.proven & (opinions.suggestion == opinions.votes[:, 0])
    tuning = voters.tuning._replace(calibration=fit_calibration(opinions.take(scored), right[scored]))
    policy = choose_policy(opinions, tuning.confidence(opinions), right, target_precision)
    return Trial(tuning._replace(policy=policy), asked, opinions)


def report_on(catalog: Catalog, trials: Sequence[Trial], report: Report) -> Report:
    right = np.concatenate([trial.right for trial in trials])
    ready = np.concatenate([trial.lane() for trial in trials])
    policy = max(trials, key=lambda trial: len(trial.lane())).tuning.policy
    low, high = wilson_interval(int(ready.sum()), len(ready))
    is_ample = any(trial.opinions.proven.sum() >= ENOUGH_HELD_OUT for trial in trials)
    return report._replace(
        held_out=len(right),
        held_out_right=int(right.sum()),
        ready=len(ready),
        ready_right=int(ready.sum()),
        precision_low=low,
        precision_high=high,
        threshold=policy.threshold,
        voters=policy.voters,
        curve=_curve(trials, len(right)),
        reliability=_reliability(np.concatenate([trial.confidence for trial in trials]), right),
        confusions=_confusions(catalog, trials),
        note="" if len(ready) else TOO_UNSURE if is_ample else TOO_FEW,
    )


def suggestions_of(catalog: Catalog, trials: Sequence[Trial]) -> dict[int, str]:
    return {
        row: catalog.label(label) if label != ABSTAINS else ""
        for trial in trials
        for row, label in zip(_fingerprints(trial.held_out), trial.opinions.suggestion.tolist(), strict=True)
    }


def _fingerprints(history: History) -> list[int]:
    return [fingerprint(*reading.row.identity) for reading in history.readings]


def _curve(trials: Sequence[Trial], rows: int) -> list[list[float]]:
    """What the ready lane would be at other thresholds."""
    lanes = {threshold: np.concatenate([trial.lane(threshold) for trial in trials]) for threshold in CURVE_THRESHOLDS}
    return [[threshold, len(lane) / rows, float(lane.mean())] for threshold, lane in lanes.items() if len(lane)]


def _reliability(confidence: Array, right: Array) -> list[list[float]]:
    tenth = np.minimum(confidence * 10, 9).astype(int)
    tenths = (tenth == one for one in np.unique(tenth))
    return [[float(confidence[rows].mean()), float(right[rows].mean()), int(rows.sum())] for rows in tenths]


def _confusions(catalog: Catalog, trials: Sequence[Trial]) -> list[tuple[str, str, int]]:
    pairs = Counter(
        (catalog.label(label), catalog.label(suggested))
        for trial in trials
        for label, suggested in zip(trial.held_out.labels.tolist(), trial.opinions.suggestion.tolist(), strict=True)
        if suggested not in (label, ABSTAINS)
    )
    return [(*pair, rows) for pair, rows in pairs.most_common(15)]
