"""Training on a user's history, and judging a new model against the live one."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from catalogs.loinc.arrays import Array
from catalogs.loinc.index import LoincIndex
from catalogs.progress import Progress, no_progress
from predictions.engine.adaptation import Adaptation, adapt
from predictions.engine.catalog import catalog_of
from predictions.engine.folds import HELD_OUT, fingerprint, fold_of
from predictions.engine.history import History
from predictions.engine.memory import Memory
from predictions.engine.model import DEFAULT_TARGET, Model, Report
from predictions.engine.ranker import Ranker
from predictions.engine.records import Example, Trust
from predictions.engine.site_groups import SiteGroup, group_sites
from predictions.engine.studies import Studies
from predictions.engine.trials import TOO_FEW, report_on, suggestions_of, try_out
from predictions.engine.tuning import Tuning
from predictions.engine.voting import Voters

FEWEST_MAPPINGS = 100  # of a group, to adapt the ranker to it, and of a site, to measure its lane
# A larger history's held-out fifth counts as precedent all the same, and fitting on it too would double the cost.
MOST_TO_REFIT = 4_000
STAGES = 4


def train(
    index: LoincIndex,
    history: Sequence[Example],
    *,
    ranker: Ranker | None = None,
    target_precision: float = DEFAULT_TARGET,
    progress: Progress = no_progress,
) -> Model:
    """The published models learn from every site together; all else from each group of sites apart."""
    catalog, ranker = catalog_of(index), ranker or Ranker.load()
    progress("Reading the mappings", 0, STAGES)
    known = History.of(catalog, history)
    groups = group_sites(known)
    report = Report(len(known.labels), target_precision=target_precision, groups=len(groups), note=TOO_FEW)
    if not report.examples:
        return Model(report)
    folds = np.array([fold_of(reading) for reading in known.readings])
    # What was accepted unseen, or is under suspicion, is no evidence of how good suggestions are.
    sound = ~np.isin(known.trust, [Trust.BULK, Trust.SUSPECT])
    held_out = sound & (folds == HELD_OUT) & (folds != HELD_OUT).any()
    fitted = (folds != HELD_OUT) | ~held_out.any()
    sizes = Counter(reading.row.site for reading in known.readings[sound])

    def adapted(group: SiteGroup, rows: Array) -> Adaptation | None:
        if (sound & group.rows).sum() < FEWEST_MAPPINGS:
            return None
        return adapt(catalog, ranker, known.take(rows), folds[rows], sound[rows])

    progress("Fitting the models", 1, STAGES)
    with threadpool_limits(1), ThreadPoolExecutor(1) as pool:
        fitting = pool.submit(Studies.fit, catalog, known.take(fitted))
        adaptations = [adapted(group, group.rows & fitted) for group in groups]
    studies, tunings, trials = fitting.result(), [], []

    progress("Checking on held-out mappings", 2, STAGES)
    for group, adaptation in zip(groups, adaptations, strict=True):
        proven = tuple(site for site in group.sites if adaptation and sizes[site] >= FEWEST_MAPPINGS)
        tuning = Tuning(group.sites, proven, adaptation)
        if (group.rows & held_out).any():
            voters = Voters(catalog, ranker, studies, tuning, Memory.of(catalog, known.take(group.rows & fitted)))
            trials.append(try_out(voters, known.take(group.rows & held_out), target_precision))
            tuning = trials[-1].tuning
        tunings.append(tuning)
    if not trials:
        return Model(report, studies, tuple(tunings))

    progress("Fitting on every mapping", 3, STAGES)
    with threadpool_limits(1), ThreadPoolExecutor(1) as pool:
        if report.examples <= MOST_TO_REFIT:
            fitting = pool.submit(Studies.fit, catalog, known)
        tunings = [
            tuning._replace(adaptation=adapted(group, group.rows)) if group.rows.sum() <= MOST_TO_REFIT else tuning
            for group, tuning in zip(groups, tunings, strict=True)
        ]
    return Model(report_on(catalog, trials, report), fitting.result(), tuple(tunings), suggestions_of(catalog, trials))


class Comparison(NamedTuple):
    rows: int
    live_right: int
    challenger_right: int
    clearly_worse: bool


def compare(live: Model, challenger: Model, history: Sequence[Example]) -> Comparison:
    """On the rows that both held out, against today's labels.

    "Clearly" is a one-sided sign test at 2.5%. A test's rows under many panels change together, so they count as one
    draw, weighed by their number.
    """
    outcomes, lost = [], Counter[tuple[str, str]]()
    for row, label, _ in history:
        if (key := fingerprint(*row.identity)) in live.held_out and key in challenger.held_out:
            before, after = live.held_out[key] == label, challenger.held_out[key] == label
            outcomes.append((before, after))
            lost[row.site, row.term] += before - after
    spread = sum(rows**2 for rows in lost.values()) ** 0.5
    live_right, challenger_right = (sum(outcome[side] for outcome in outcomes) for side in (0, 1))
    return Comparison(len(outcomes), live_right, challenger_right, lost.total() > 1 + 1.96 * spread)
