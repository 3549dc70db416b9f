"""The VA study's tables: five classifiers cross-validated by site, and what more sites and result values add."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from catalogs.loinc.index import LoincIndex
from catalogs.progress import Progress
from mapping_workbench.common.arrays import Array, factorize
from predictions.engine.papers.evaluation.significance import MEASURES, difference_table, with_interval
from predictions.engine.papers.evaluation.study import Labelled, Options, Table, TooFewError, figure, percent, scores
from predictions.engine.papers.va.classifiers import L1_SHARES
from predictions.engine.papers.va.labels import equivalence_key, held_back, rolled_up
from predictions.engine.papers.va.settings import FAST, PUBLISHED, Classifier, Holding, Settings
from predictions.engine.papers.va.voter import NoisyLabelForest
from predictions.engine.reading.rows import read_text
from predictions.engine.records import Example

VOLUME = ("count", "share")
SITES_PER_STEP = 5


@dataclass(frozen=True)
class _Validation:
    index: LoincIndex
    folds: int
    seed: int

    def split(self, labelled: Labelled) -> list[Array]:
        """Each fold's flags. Sites go whole; if there is only one, test names do."""
        group, groups = factorize([row.site for row in labelled.rows])
        if len(groups) == 1:
            group, groups = factorize([read_text(row.term).key for row in labelled.rows])
        if len(groups) == 1:
            raise TooFewError("Cross-validation needs more than one site or test name in every part of the history.")
        sizes, shuffled = np.bincount(group), np.random.default_rng(self.seed).permutation(len(groups))
        fold_of, filled = np.zeros(len(groups), int), np.zeros(min(self.folds, len(groups)), int)
        for largest in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
            fold_of[largest] = filled.argmin()
            filled[fold_of[largest]] += sizes[largest]
        return [fold_of[group] == fold for fold in range(len(filled))]

    def fit(self, known: Labelled, new: Labelled, settings: Settings) -> NoisyLabelForest:
        weights = np.ones(len(known.rows))
        return NoisyLabelForest.fit(self.index, known.rows, known.labels.tolist(), weights, settings, new.rows)

    def votes(self, labelled: Labelled, settings: Settings, tuned: list[Settings] | None = None) -> Array:
        """For each row, from the other folds. With `tuned`, each fold's settings are tuned first, and added to it."""
        votes = labelled.labels.copy()
        for fold in self.split(labelled):
            known, new, chosen = labelled.take(~fold), labelled.take(fold), settings
            if tuned is not None:
                tuned.append(chosen := self._best(known, settings))
            votes[fold] = self.fit(known, new, chosen).vote(new.rows).labels
        return votes

    def measures(self, labelled: Labelled, votes: Array) -> Array:
        """A row for each of MEASURES, and a column for each fold."""
        scored = [scores(labelled.labels[fold], votes[fold]) for fold in self.split(labelled)]
        return np.array([[getattr(each, measure) for each in scored] for measure in MEASURES])

    def _best(self, known: Labelled, start: Settings) -> Settings:
        fitting = start.fitting
        if start.classifier in L1_SHARES:
            grid = [replace(fitting, inverse_penalty=fitting.inverse_penalty * looser) for looser in (1, 0.1, 10)]
        else:
            grid = [replace(fitting, features_per_split=share) for share in (None, 0.3, 0.6)]

        def weighted_f1(settings: Settings) -> float:
            return self.measures(known, self.votes(known, settings))[list(MEASURES).index("weighted_f1")].mean()

        return max((replace(start, fitting=each) for each in grid), key=weighted_f1)


def va_tables(index: LoincIndex, history: Sequence[Example], options: Options, progress: Progress) -> Iterator[Table]:
    start = PUBLISHED if options.published else FAST
    # The study's instance has no panel: a test under fifty panels is one.
    instances = list({(r.site, r.term, r.unit, r.specimen, code): Example(r, code) for r, code, _ in history}.values())
    keys = rolled_up(index, [example.label for example in instances], np.ones(len(instances)))
    everything = Labelled.of([Example(one.row, key) for one, key in zip(instances, keys, strict=True)], options.codes)
    held = held_back(everything.rows, everything.labels.tolist(), start.holding)
    labelled, validation = everything.take(~held), _Validation(index, max(options.splits, 2), options.seed)
    # Once, over all sites, as in the study. Within a fold, a label of two sites would look like one site's.
    start = replace(start, holding=Holding())
    forest = replace(start, classifier=Classifier.FOREST)

    measured, tuning = {}, {}
    for number, classifier in enumerate(Classifier):
        progress("Cross-validating the VA study's models", number, len(Classifier))
        tuning[classifier] = tuned = list[Settings]() if options.grid_search else None
        votes = validation.votes(labelled, replace(start, classifier=classifier), tuned)
        measured[str(classifier)] = validation.measures(labelled, votes)
    yield _performance_table(labelled, measured)
    yield difference_table(measured)
    if options.grid_search:
        chosen = [[name, ", ".join(map(_tuned_value, folds or []))] for name, folds in tuning.items()]
        note = "Chosen for weighted F1, by cross-validation within each fold's training rows."
        yield Table("Tuning", ["model", "in each fold"], chosen, note)
    yield _held_back_table(validation, labelled, everything.take(held), forest)
    yield _site_curve(validation, labelled, forest, progress)
    yield _values_table(validation, labelled, forest, progress)


def _tuned_value(settings: Settings) -> str:
    if settings.classifier in L1_SHARES:
        return f"C {settings.fitting.inverse_penalty:g}"
    share = settings.fitting.features_per_split
    return f"{f'{share:.0%}' if share else 'the root'} of the features"


def _performance_table(labelled: Labelled, measured: dict[str, Array]) -> Table:
    sites, (_, counts) = len({row.site for row in labelled.rows}), np.unique(labelled.labels, return_counts=True)
    guessing = figure(np.square(counts / counts.sum()).sum())
    folds = next(iter(measured.values())).shape[1]
    split = f"from {sites:,} sites, in {folds} folds by site" if sites > 1 else f"in {folds} folds by test name"
    return Table(
        "Cross-validation",
        ["model", *(f"{name} (95% CI)" for name in MEASURES.values())],
        [
            *([name, *map(with_interval, folds)] for name, folds in measured.items()),
            ["Random guessing", *[guessing] * 3],
        ],
        f"{len(labelled.rows):,} instances under {len(counts):,} equivalence keys, {split}.",
    )


def _held_back_table(validation: _Validation, labelled: Labelled, held: Labelled, forest: Settings) -> Table:
    title = "Held back for reclassification"
    if not held.rows:
        return Table(title, [], [], "None.")
    index, codes = validation.index, held.labels.tolist()
    kept = validation.fit(labelled, held, forest).reclassify(index, held.rows, codes).labels == held.labels
    row = [len(codes), len({equivalence_key(index, code) for code in codes}), kept.sum(), (~kept).sum()]
    note = "By a random forest fitted on all the other instances."
    return Table(title, ["instances", "keys", "code kept", "another proposed"], [[f"{n:,}" for n in row]], note)


def _site_curve(validation: _Validation, labelled: Labelled, forest: Settings, progress: Progress) -> Table:
    title = "Random forest by number of sites"
    site_of, sites = factorize([row.site for row in labelled.rows])
    if len(sites) < 2:
        return Table(title, [], [], "There is only one site.")
    turn = np.random.default_rng(validation.seed).permutation(len(sites))[site_of]
    step, rows = SITES_PER_STEP if len(sites) > 4 * SITES_PER_STEP else 2, []
    for count in [*range(step, len(sites), step), len(sites)]:
        progress("Adding sites", count, len(sites))
        part = labelled.take(turn < count)
        means = validation.measures(part, validation.votes(part, forest)).mean(axis=1)
        rows.append([count, f"{len(part.rows):,}", f"{len(set(part.labels)):,}", *map(figure, means)])
    return Table(title, ["sites", "instances", "keys", *MEASURES.values()], rows, "Sites are added in a random order.")


def _values_table(validation: _Validation, labelled: Labelled, forest: Settings, progress: Progress) -> Table:
    title = "What result values add"
    valued = np.array([any(name not in VOLUME for name, _ in row.results) for row in labelled.rows])
    if not valued.any():
        return Table(title, [], [], "No instance has a summary of its result values.")
    evidence = {
        "Text": [row._replace(results=()) for row in labelled.rows],
        "Text and volume": [
            row._replace(results=tuple(pair for pair in row.results if pair[0] in VOLUME)) for row in labelled.rows
        ],
        "Text, volume and values": labelled.rows,
    }
    table = []
    for number, (name, rows) in enumerate(evidence.items()):
        progress("Leaving out result values", number, len(evidence))
        votes = validation.votes(labelled._replace(rows=rows), forest)
        accuracy, weighted_f1, _ = map(with_interval, validation.measures(labelled, votes))
        table.append([name, accuracy, weighted_f1, percent((votes == labelled.labels)[valued].mean())])
    header = ["evidence", "accuracy (95% CI)", "weighted F1 (95% CI)", "accuracy % where there are values"]
    return Table(title, header, table, f"Random forest. {valued.sum():,} of {len(valued):,} instances have values.")
