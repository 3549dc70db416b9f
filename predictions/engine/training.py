"""Training on a user's history, and judging a new model against the live one."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from catalogs.loinc.arrays import Array
from catalogs.loinc.index import LoincIndex
from catalogs.progress import Progress, no_progress
from predictions.engine.adaptation import adapt
from predictions.engine.batches import in_batches
from predictions.engine.calibration import calibrated, choose_policy, fit_calibration, wilson_interval
from predictions.engine.catalog import Catalog, catalog_of
from predictions.engine.folds import HELD_OUT, fingerprint, fold_of
from predictions.engine.lanes import ABSTAINS, Opinions, Policy
from predictions.engine.memory import History, Memory
from predictions.engine.model import DEFAULT_TARGET, Model, Report
from predictions.engine.ranker import Ranker
from predictions.engine.records import Example, Trust
from predictions.engine.studies import Studies
from predictions.engine.voting import Voters

FEWEST_OF_A_SITE = 100
ENOUGH_HELD_OUT, MOST_HELD_OUT = 150, 8_000
# A larger history's held-out fifth counts as precedent all the same, and fitting on it too would double the cost.
MOST_TO_REFIT = 4_000
STAGES = 4
CURVE_THRESHOLDS = (0, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995, 0.998, 0.999)


def train(
    index: LoincIndex,
    history: Sequence[Example],
    *,
    ranker: Ranker | None = None,
    target_precision: float = DEFAULT_TARGET,
    progress: Progress = no_progress,
) -> Model:
    catalog, ranker = catalog_of(index), ranker or Ranker.load()
    progress("Reading the mappings", 0, STAGES)
    known = History.of(catalog, history)
    report = Report(examples=len(known.labels), target_precision=target_precision, note=_TOO_FEW)
    if not report.examples:
        return Model(report)
    folds = np.array([fold_of(reading) for reading in known.readings])
    # What was accepted unseen, or is under suspicion, is no evidence of how good suggestions are.
    sound = ~np.isin(known.trust, [Trust.BULK, Trust.SUSPECT])
    site_of = [reading.row.site for reading in known.readings]
    sizes = Counter(site for site, counts in zip(site_of, sound, strict=True) if counts)
    sites = tuple(sorted(site for site, size in sizes.items() if size >= FEWEST_OF_A_SITE))
    teaching = sound & np.array([sizes[site] >= FEWEST_OF_A_SITE for site in site_of])
    fitted, held_out = folds != HELD_OUT, sound & (folds == HELD_OUT)

    def fit(rows: Array) -> Model:
        with threadpool_limits(1), ThreadPoolExecutor(1) as pool:
            studies = pool.submit(Studies.fit, catalog, known.take(rows))
            adaptation = adapt(catalog, ranker, known.take(rows), folds[rows], teaching[rows])
        error_rate = adaptation.error_rate if adaptation else report.error_rate
        return Model(report._replace(error_rate=error_rate), studies.result(), adaptation, sites if adaptation else ())

    progress("Fitting the models", 1, STAGES)
    if not fitted.any() or not held_out.any():
        return fit(np.ones(len(folds), bool))
    model = fit(fitted)
    progress("Checking on held-out mappings", 2, STAGES)
    model = _measure(catalog, ranker, model, known.take(_at_most(known, held_out)), known.take(fitted))
    if report.examples > MOST_TO_REFIT:
        return model
    progress("Fitting on every mapping", 3, STAGES)
    whole = fit(np.ones(len(folds), bool))
    return replace(model, studies=whole.studies, adaptation=whole.adaptation)


_TOO_UNSURE = (
    "The ready lane is empty because no large enough group of held-out mappings was suggested at the target precision. "
    "A lane is mostly tests that come again, under another panel or spelling; names never seen are seldom sure enough."
)
_TOO_FEW = (
    "The ready lane is empty because too few mappings can prove its precision. It fills as you decide rows singly "
    "or import a site's past mappings; those accepted in bulk do not count."
)


def _at_most(history: History, chosen: Array) -> Array:
    """The chosen rows with the lowest hashes, so that successive models are scored on much the same ones."""
    rows = np.flatnonzero(chosen)
    hashes = np.array([fingerprint(*reading.row.identity) for reading in history.readings[rows]], np.uint64)
    return np.sort(rows[np.argsort(hashes)[:MOST_HELD_OUT]])


def _measure(catalog: Catalog, ranker: Ranker, model: Model, held_out: History, known: History) -> Model:
    voters = Voters(catalog, ranker, model, Memory(catalog, known))
    batches = in_batches(lambda part: voters.consider(held_out.readings[part].tolist()), len(held_out.labels))
    opinions = Opinions.join(list(batches))
    right = opinions.suggestion == held_out.labels
    # A suggestion that sets precedent aside cannot be scored against that precedent's twin.
    scored = opinions.proven & (opinions.suggestion == opinions.votes[:, 0])
    calibration = fit_calibration(opinions.take(scored), right[scored])
    confidence = calibrated(calibration, opinions) * (1 - opinions.doubt)
    policy = choose_policy(opinions, confidence, right, model.report.target_precision)
    ready = right[policy.ready(opinions, confidence)]
    low, high = wilson_interval(int(ready.sum()), len(ready))
    report = model.report._replace(
        held_out=len(right),
        held_out_right=int(right.sum()),
        ready=len(ready),
        ready_right=int(ready.sum()),
        precision_low=low,
        precision_high=high,
        threshold=policy.threshold,
        voters=policy.voters,
        curve=_curve(opinions, confidence, right, policy),
        reliability=_reliability(confidence, right),
        confusions=_confusions(catalog, held_out.labels[~right], opinions.suggestion[~right]),
        note="" if len(ready) else _TOO_UNSURE if opinions.proven.sum() >= ENOUGH_HELD_OUT else _TOO_FEW,
    )
    suggestions = {
        fingerprint(*reading.row.identity): catalog.label(label) if label >= 0 else ""
        for reading, label in zip(held_out.readings, opinions.suggestion.tolist(), strict=True)
    }
    return replace(model, report=report, calibration=calibration, held_out=suggestions)


def _curve(opinions: Opinions, confidence: Array, right: Array, policy: Policy) -> list[list[float]]:
    """What the ready lane would be at other thresholds."""
    lanes = {t: right[policy._replace(threshold=t).ready(opinions, confidence)] for t in CURVE_THRESHOLDS}
    return [[threshold, len(lane) / len(right), float(lane.mean())] for threshold, lane in lanes.items() if len(lane)]


def _reliability(confidence: Array, right: Array) -> list[list[float]]:
    tenth = np.minimum(confidence * 10, 9).astype(int)
    tenths = (tenth == one for one in np.unique(tenth))
    return [[float(confidence[rows].mean()), float(right[rows].mean()), int(rows.sum())] for rows in tenths]


def _confusions(catalog: Catalog, labels: Array, suggestions: Array) -> list[tuple[str, str, int]]:
    pairs = Counter(pair for pair in zip(labels.tolist(), suggestions.tolist(), strict=True) if pair[1] != ABSTAINS)
    return [
        (catalog.label(label), catalog.label(suggested), rows) for (label, suggested), rows in pairs.most_common(15)
    ]


class Comparison(NamedTuple):
    rows: int
    live_right: int
    challenger_right: int
    clearly_worse: bool


def compare(live: Model, challenger: Model, history: Sequence[Example]) -> Comparison:
    """On the rows that both held out, against today's labels. "Clearly" is a one-sided sign test at 2.5%."""
    outcomes = [
        (live.held_out[key] == example.label, challenger.held_out[key] == example.label)
        for example in history
        if (key := fingerprint(*example.row.identity)) in live.held_out and key in challenger.held_out
    ]
    lost, won = outcomes.count((True, False)), outcomes.count((False, True))
    both = outcomes.count((True, True))
    return Comparison(len(outcomes), both + lost, both + won, lost - won > 1 + 1.96 * (lost + won) ** 0.5)
