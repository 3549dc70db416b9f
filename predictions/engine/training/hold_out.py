"""Trying a model on held-out mappings, to calibrate it, to open its ready lane and to report on it."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mapping_workbench.common.arrays import Array
from predictions.engine.catalog import Catalog
from predictions.engine.fine_tuning.folds import fingerprint
from predictions.engine.lanes.calibration import choose_ready_rule, fit_calibration, wilson_interval
from predictions.engine.lanes.group_model import GroupModel
from predictions.engine.lanes.ready_rule import NEVER, Opinions
from predictions.engine.lanes.voting import Voters
from predictions.engine.parallel import in_batches
from predictions.engine.precedent.history import History
from predictions.engine.records import ABSTAINS
from predictions.engine.training.model import Report

ENOUGH_HELD_OUT, MOST_HELD_OUT = 150, 8_000
CROSS_FIT_FOLDS = 5
CURVE_THRESHOLDS = (0, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995, 0.998, 0.999)

TOO_UNSURE = (
    "The ready lane is empty because, on your mappings that were set aside as a test, too few suggestions were right "
    "often enough to meet the target. "
    "A lane is mostly tests that come again, under another panel or spelling; names never seen are seldom sure enough."
)
UNMEASURED = "The ready lane is open, but there are too few mappings yet to measure how often it is right."
TOO_FEW = (
    "The ready lane is empty because too few mappings can prove its precision. It fills as you review rows "
    "individually or import a site's past mappings; those accepted in bulk do not count."
)


class Fold(NamedTuple):
    """Some held-out rows, with a calibration and a ready rule that were chosen on the others."""

    group_model: GroupModel
    opinions: Opinions
    right: Array

    @property
    def confidence(self) -> Array:
        return self.group_model.confidence(self.opinions)

    def lane(self, threshold: float | None = None) -> Array:
        """Whether each ready row is right."""
        rule = self.group_model.ready_rule
        rule = rule if threshold is None else rule._replace(threshold=threshold)
        return np.asarray(self.right[rule.ready(self.opinions, self.confidence)])


class Validation(NamedTuple):
    """Of one group of sites."""

    group_model: GroupModel  # with the calibration and the ready rule that all the held-out rows gave
    held_out: History
    opinions: Opinions
    folds: list[Fold]  # for reporting: on the rows that chose it, a rule could not miss its target

    @property
    def has_lane(self) -> bool:
        return self.group_model.ready_rule.threshold != NEVER

    def lane(self) -> Array:
        """Whether each row that the folds make ready is right."""
        return np.concatenate([fold.lane() for fold in self.folds]) if self.has_lane else np.zeros(0, bool)


def validate(voters: Voters, held_out: History, target_precision: float) -> Validation:
    # The lowest hashes, so that successive models are scored on much the same rows.
    asked = held_out.take(np.sort(np.argsort(np.array(_fingerprints(held_out), np.uint64))[:MOST_HELD_OUT]))
    batches = in_batches(lambda part: voters.consider(asked.readings[part].tolist()), len(asked.labels))
    opinions = Opinions.join(list(batches))
    right = opinions.suggestion == asked.labels
    # A name's rows are right or wrong together, so they stay in one fold.
    fold_of_row = np.array([fingerprint("cross-fit", r.row.site, r.term.key) % CROSS_FIT_FOLDS for r in asked.readings])
    folds = cross_fit(voters.group_model, opinions, right, fold_of_row, target_precision)
    return Validation(fit_lane(voters.group_model, opinions, right, target_precision), asked, opinions, folds)


def fit_lane(group_model: GroupModel, opinions: Opinions, right: Array, target_precision: float) -> GroupModel:
    # A suggestion that sets precedent aside cannot be scored against that precedent's twin.
    scored = opinions.proven & (opinions.suggestion == opinions.votes[:, 0])
    group_model = group_model._replace(calibration=fit_calibration(opinions.take(scored), right[scored]))
    ready_rule = choose_ready_rule(opinions, group_model.confidence(opinions), right, target_precision)
    return group_model._replace(ready_rule=ready_rule)


def cross_fit(
    group_model: GroupModel, opinions: Opinions, right: Array, fold_of_row: Array, target_precision: float
) -> list[Fold]:
    folds = []
    for number in np.unique(fold_of_row):
        inside = fold_of_row == number
        fitted = fit_lane(group_model, opinions.take(~inside), right[~inside], target_precision)
        folds.append(Fold(fitted, opinions.take(inside), right[inside]))
    return folds


def report_on(catalog: Catalog, validations: Sequence[Validation], report: Report) -> Report:
    folds = [fold for validation in validations for fold in validation.folds]
    right = np.concatenate([fold.right for fold in folds])
    ready = np.concatenate([validation.lane() for validation in validations])
    largest = max(validations, key=lambda validation: (validation.has_lane, len(validation.lane())))
    ready_rule = largest.group_model.ready_rule
    low, high = wilson_interval(int(ready.sum()), len(ready))
    is_ample = any(validation.opinions.proven.sum() >= ENOUGH_HELD_OUT for validation in validations)
    why_unmeasured = UNMEASURED if largest.has_lane else TOO_UNSURE if is_ample else TOO_FEW
    return report._replace(
        held_out=len(right),
        held_out_right=int(right.sum()),
        ready=len(ready),
        ready_right=int(ready.sum()),
        precision_low=low,
        precision_high=high,
        threshold=ready_rule.threshold,
        voters=ready_rule.voters,
        curve=_curve(folds, len(right)),
        reliability=_reliability(np.concatenate([fold.confidence for fold in folds]), right),
        confusions=_confusions(catalog, validations),
        note="" if len(ready) else why_unmeasured,
    )


def suggestions_of(catalog: Catalog, validations: Sequence[Validation]) -> dict[int, str]:
    return {
        row: catalog.label(label) if label != ABSTAINS else ""
        for validation in validations
        for row, label in zip(_fingerprints(validation.held_out), validation.opinions.suggestion.tolist(), strict=True)
    }


def _fingerprints(history: History) -> list[int]:
    return [fingerprint(*reading.row.identity) for reading in history.readings]


def _curve(folds: Sequence[Fold], rows: int) -> list[list[float]]:
    """What the ready lane would be at other thresholds."""
    lanes = {threshold: np.concatenate([fold.lane(threshold) for fold in folds]) for threshold in CURVE_THRESHOLDS}
    return [[threshold, len(lane) / rows, float(lane.mean())] for threshold, lane in lanes.items() if len(lane)]


def _reliability(confidence: Array, right: Array) -> list[list[float]]:
    tenth = np.minimum(confidence * 10, 9).astype(int)
    tenths = (tenth == one for one in np.unique(tenth))
    return [[float(confidence[rows].mean()), float(right[rows].mean()), int(rows.sum())] for rows in tenths]


def _confusions(catalog: Catalog, validations: Sequence[Validation]) -> list[tuple[str, str, int]]:
    pairs = Counter(
        (catalog.label(label), catalog.label(suggested))
        for validation in validations
        for label, suggested in zip(
            validation.held_out.labels.tolist(), validation.opinions.suggestion.tolist(), strict=True
        )
        if suggested not in (label, ABSTAINS)
    )
    return [(*pair, rows) for pair, rows in pairs.most_common(15)]
