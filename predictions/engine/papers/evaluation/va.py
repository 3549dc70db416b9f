"""The VA study's tables: five classifiers cross-validated by site, and what more sites and result values add."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from catalogs.loinc.index import LoincIndex
from mapping_workbench.common.arrays import Array, factorize
from mapping_workbench.common.progress import Progress
from predictions.engine.papers.evaluation.significance import MEASURES, difference_table, with_interval
from predictions.engine.papers.evaluation.study import (
    Dataset,
    Options,
    ResultTable,
    TooFewError,
    figure,
    percent,
    scores,
)
from predictions.engine.papers.va.classifiers import L1_RATIOS
from predictions.engine.papers.va.features import ConceptLookup
from predictions.engine.papers.va.labels import equivalence_key, held_back, rolled_up
from predictions.engine.papers.va.settings import FAST, PUBLISHED, Classifier, InclusionCriteria, Settings
from predictions.engine.papers.va.voter import NoisyLabelForest
from predictions.engine.reading.fields import read_text
from predictions.engine.records import Example

VOLUME = ("count", "share")
SITES_PER_STEP = 5


@dataclass(frozen=True)
class _CrossValidation:
    index: LoincIndex
    folds: int
    seed: int
    concepts_of: ConceptLookup | None

    def split(self, dataset: Dataset) -> list[Array]:
        """Group k-fold: a mask for each fold. The groups are sites, or test names if there is only one site."""
        group, groups = factorize([row.site for row in dataset.rows])
        if len(groups) == 1:
            group, groups = factorize([read_text(row.term).key for row in dataset.rows])
        if len(groups) == 1:
            raise TooFewError("Cross-validation needs more than one site or test name in every part of the history.")
        sizes, shuffled = np.bincount(group), np.random.default_rng(self.seed).permutation(len(groups))
        fold_of, filled = np.zeros(len(groups), int), np.zeros(min(self.folds, len(groups)), int)
        for largest in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
            fold_of[largest] = filled.argmin()
            filled[fold_of[largest]] += sizes[largest]
        return [fold_of[group] == fold for fold in range(len(filled))]

    def fit(self, train: Dataset, test: Dataset, settings: Settings) -> NoisyLabelForest:
        labels, weights = train.labels.tolist(), np.ones(len(train.rows))
        return NoisyLabelForest.fit(self.index, train.rows, labels, weights, settings, test.rows, self.concepts_of)

    def votes(self, dataset: Dataset, settings: Settings, tuned: list[Settings] | None = None) -> Array:
        """The out-of-fold votes. With `tuned`, each fold first has a grid search, whose choice is added to it."""
        votes = dataset.labels.copy()
        for fold in self.split(dataset):
            train, test, chosen = dataset.take(~fold), dataset.take(fold), settings
            if tuned is not None:
                tuned.append(chosen := self._grid_search(train, settings))
            votes[fold] = self.fit(train, test, chosen).vote(test.rows).labels
        return votes

    def measures(self, dataset: Dataset, votes: Array) -> Array:
        """The result has a row for each of MEASURES, and a column for each fold."""
        scored = [scores(dataset.labels[fold], votes[fold]) for fold in self.split(dataset)]
        return np.array([[getattr(each, measure) for each in scored] for measure in MEASURES])

    def _grid_search(self, train: Dataset, start: Settings) -> Settings:
        base = start.hyperparameters
        if start.classifier in L1_RATIOS:
            grid = [replace(base, inverse_penalty=base.inverse_penalty * factor) for factor in (1, 0.1, 10)]
        else:
            grid = [replace(base, features_per_split=share) for share in (None, 0.3, 0.6)]

        def weighted_f1(settings: Settings) -> float:
            return self.measures(train, self.votes(train, settings))[list(MEASURES).index("weighted_f1")].mean()

        return max((replace(start, hyperparameters=each) for each in grid), key=weighted_f1)


def va_tables(
    index: LoincIndex, history: Sequence[Example], options: Options, progress: Progress
) -> Iterator[ResultTable]:
    start = PUBLISHED if options.published else FAST
    # The study's instance has no panel: a test under fifty panels is one.
    instances = list({(r.site, r.term, r.unit, r.specimen, code): Example(r, code) for r, code, _ in history}.values())
    keys = rolled_up(index, [example.label for example in instances], np.ones(len(instances)))
    everything = Dataset.of([Example(one.row, key) for one, key in zip(instances, keys, strict=True)], options.codes)
    held = held_back(everything.rows, everything.labels.tolist(), start.inclusion)
    dataset = everything.take(~held)
    validation = _CrossValidation(index, max(options.splits, 2), options.seed, options.concepts_of)
    # As in the study, rows are held back only once. Within a fold, a label of two sites would look like one site's.
    start = replace(start, inclusion=InclusionCriteria())
    forest = replace(start, classifier=Classifier.FOREST)

    measured, searches = {}, {}
    for number, classifier in enumerate(Classifier):
        progress("Cross-validating the VA study's models", number, len(Classifier))
        searches[classifier] = tuned = list[Settings]() if options.grid_search else None
        votes = validation.votes(dataset, replace(start, classifier=classifier), tuned)
        measured[str(classifier)] = validation.measures(dataset, votes)
    yield _performance_table(dataset, measured)
    yield difference_table(measured)
    if options.grid_search:
        chosen = [[name, ", ".join(map(_tuned_value, folds or []))] for name, folds in searches.items()]
        note = "Chosen for weighted F1, by cross-validation within each fold's training rows."
        yield ResultTable("Tuning", ["model", "in each fold"], chosen, note)
    yield _held_back_table(validation, dataset, everything.take(held), forest)
    yield _learning_curve(validation, dataset, forest, progress)
    yield _values_table(validation, dataset, forest, progress)


def _tuned_value(settings: Settings) -> str:
    if settings.classifier in L1_RATIOS:
        return f"C {settings.hyperparameters.inverse_penalty:g}"
    share = settings.hyperparameters.features_per_split
    return f"{f'{share:.0%}' if share else 'the root'} of the features"


def _performance_table(dataset: Dataset, measured: dict[str, Array]) -> ResultTable:
    sites, (_, counts) = len({row.site for row in dataset.rows}), np.unique(dataset.labels, return_counts=True)
    guessing = figure(np.square(counts / counts.sum()).sum())
    folds = next(iter(measured.values())).shape[1]
    split = f"from {sites:,} sites, in {folds} folds by site" if sites > 1 else f"in {folds} folds by test name"
    return ResultTable(
        "Cross-validation",
        ["model", *(f"{name} (95% CI)" for name in MEASURES.values())],
        [
            *([name, *map(with_interval, folds)] for name, folds in measured.items()),
            ["Random guessing", *[guessing] * 3],
        ],
        f"{len(dataset.rows):,} instances under {len(counts):,} equivalence keys, {split}.",
    )


def _held_back_table(validation: _CrossValidation, dataset: Dataset, held: Dataset, forest: Settings) -> ResultTable:
    title = "Held back for reclassification"
    if not held.rows:
        return ResultTable(title, [], [], "None.")
    index, codes = validation.index, held.labels.tolist()
    kept = validation.fit(dataset, held, forest).reclassify(index, held.rows, codes).labels == held.labels
    row = [len(codes), len({equivalence_key(index, code) for code in codes}), kept.sum(), (~kept).sum()]
    note = "By a random forest fitted on all the other instances."
    return ResultTable(title, ["instances", "keys", "code kept", "another proposed"], [[f"{n:,}" for n in row]], note)


def _learning_curve(
    validation: _CrossValidation, dataset: Dataset, forest: Settings, progress: Progress
) -> ResultTable:
    title = "Random forest by number of sites"
    site_of, sites = factorize([row.site for row in dataset.rows])
    if len(sites) < 2:
        return ResultTable(title, [], [], "There is only one site.")
    turn = np.random.default_rng(validation.seed).permutation(len(sites))[site_of]
    step, rows = SITES_PER_STEP if len(sites) > 4 * SITES_PER_STEP else 2, []
    for count in [*range(step, len(sites), step), len(sites)]:
        progress("Adding sites", count, len(sites))
        part = dataset.take(turn < count)
        means = validation.measures(part, validation.votes(part, forest)).mean(axis=1)
        rows.append([count, f"{len(part.rows):,}", f"{len(set(part.labels)):,}", *map(figure, means)])
    return ResultTable(
        title, ["sites", "instances", "keys", *MEASURES.values()], rows, "Sites are added in a random order."
    )


def _values_table(validation: _CrossValidation, dataset: Dataset, forest: Settings, progress: Progress) -> ResultTable:
    title = "What result values add"
    valued = np.array([any(name not in VOLUME for name, _ in row.results) for row in dataset.rows])
    if not valued.any():
        return ResultTable(title, [], [], "No instance has a summary of its result values.")
    evidence = {
        "Text": [row._replace(results=()) for row in dataset.rows],
        "Text and volume": [
            row._replace(results=tuple(pair for pair in row.results if pair[0] in VOLUME)) for row in dataset.rows
        ],
        "Text, volume and values": dataset.rows,
    }
    table = []
    for number, (name, rows) in enumerate(evidence.items()):
        progress("Leaving out result values", number, len(evidence))
        votes = validation.votes(dataset._replace(rows=rows), forest)
        accuracy, weighted_f1, _ = map(with_interval, validation.measures(dataset, votes))
        table.append([name, accuracy, weighted_f1, percent((votes == dataset.labels)[valued].mean())])
    header = ["evidence", "accuracy (95% CI)", "weighted F1 (95% CI)", "accuracy % where there are values"]
    return ResultTable(
        title, header, table, f"Random forest. {valued.sum():,} of {len(valued):,} instances have values."
    )
