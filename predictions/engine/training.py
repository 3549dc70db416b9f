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
from predictions.engine.adaptation import adapt, estimate_error_rate
from predictions.engine.batches import in_batches
from predictions.engine.calibration import calibrated, choose_policy, fit_calibration, wilson_interval
from predictions.engine.catalog import Catalog, catalog_of
from predictions.engine.features import Evidence
from predictions.engine.folds import FOLDS, HELD_OUT, evidence_for, fingerprint, fold_of, repeats
from predictions.engine.lanes import Opinions
from predictions.engine.memory import History, Memory
from predictions.engine.model import DEFAULT_TARGET, Model, Report
from predictions.engine.published.ensemble import Ensemble
from predictions.engine.ranker import Ranker
from predictions.engine.records import Example, Trust
from predictions.engine.voting import Voters

FEWEST_OF_A_SITE = 100
MOST_TO_ADAPT_ON, MOST_HELD_OUT = 6_000, 8_000
# In a larger history the held-out fifth adds little to the published models, and fitting them twice costs most.
MOST_TO_REFIT = 4_000
STAGES = 3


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
    if not fitted.any() or not held_out.any():
        return Model(report, _fit_published(catalog, known))

    progress("Fitting the models", 1, STAGES)
    with threadpool_limits(1), ThreadPoolExecutor(1) as pool:
        ensemble = pool.submit(_fit_published, catalog, known.take(fitted))
        adapted, error_rate = _learn_conventions(catalog, ranker, known, folds, teaching & fitted)
        model = Model(report._replace(error_rate=error_rate), ensemble.result(), adapted, sites if adapted else ())
        progress("Checking on held-out mappings", 2, STAGES)
        if report.examples <= MOST_TO_REFIT:
            ensemble = pool.submit(_fit_published, catalog, known)
        model = _measure(catalog, ranker, model, known.take(_at_most(known, held_out)), known.take(fitted))
        return replace(model, ensemble=ensemble.result())


_TOO_FEW = (
    "The ready lane is empty because too few mappings can prove its precision. It fills as you decide rows singly "
    "or import a site's past mappings; those accepted in bulk do not count."
)


def _fit_published(catalog: Catalog, history: History) -> Ensemble:
    terms = map(catalog.index.term_at, set(history.labels.tolist()) - {catalog.size})
    targets = {term.code: (term.long_name, term.example_units) for term in terms}
    rows = [reading.row for reading in history.readings]
    return Ensemble.fit(rows, [catalog.label(label) for label in history.labels.tolist()], history.weights, targets)


def _learn_conventions(
    catalog: Catalog, ranker: Ranker, known: History, folds: Array, usable: Array
) -> tuple[Ranker | None, float]:
    """Each fold in turn plays new rows to the others."""
    if usable.sum() < FEWEST_OF_A_SITE / 2:
        return None, Report().error_rate
    # A test under fifty panels teaches less than fifty tests do.
    draws = np.random.default_rng(0).random(len(folds)) * np.sqrt(repeats(known))
    rows = np.flatnonzero(usable)[np.argsort(draws[usable])[:MOST_TO_ADAPT_ON]]
    parts = {fold: rows[folds[rows] == fold] for fold in range(FOLDS) if (folds[rows] == fold).any()}
    others = {fold: (folds != fold) & (folds != HELD_OUT) for fold in parts}
    if not all(rest.any() for rest in others.values()):
        return None, Report().error_rate
    evidence = Evidence.join(
        [evidence_for(catalog, known.take(part), known.take(others[fold])) for fold, part in parts.items()]
    )
    asked = known.take(np.concatenate(list(parts.values())))
    once = 1 / repeats(asked)
    first_guess = estimate_error_rate(catalog, ranker, evidence, asked.labels, once)
    adapted = adapt(catalog, ranker, evidence, asked.labels, first_guess)
    return adapted, estimate_error_rate(catalog, adapted, evidence, asked.labels, once)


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
        note="" if len(ready) else _TOO_FEW,
    )
    suggestions = {
        fingerprint(*reading.row.identity): catalog.label(label) if label >= 0 else ""
        for reading, label in zip(held_out.readings, opinions.suggestion.tolist(), strict=True)
    }
    return replace(model, report=report, calibration=calibration, held_out=suggestions)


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
