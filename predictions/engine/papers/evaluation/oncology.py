"""The oncology study's tables: baselines, six models and their ensembles, over repeated 80/20 splits."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, cycle, product
from typing import Any, NamedTuple

import numpy as np

from catalogs.loinc.index import LoincIndex
from catalogs.progress import Progress
from mapping_workbench.common.arrays import Array
from predictions.engine.papers.evaluation.baselines import baseline_votes
from predictions.engine.papers.evaluation.study import Labelled, Options, Table, figure, percent, scores
from predictions.engine.papers.oncology.ensemble import MODELS, Ensemble
from predictions.engine.papers.oncology.settings import FAST, PUBLISHED, Settings
from predictions.engine.records import Example

ENCODINGS = ("levenshtein", "token")
PCA_VARIANCE = 0.95
MOST_FOR_BASELINES = 10_000
TUNED = {
    "regression": ("inverse_penalty", "levenshtein_iterations", "token_iterations"),
    "forest": ("trees",),
    "neighbours": ("neighbours",),
}

Targets = Mapping[str, tuple[str, str]]


class _Trial(NamedTuple):
    settings: Settings
    truth: Array
    votes: dict[str, Array]
    baselines: dict[str, Array]


def oncology_tables(
    index: LoincIndex, history: Sequence[Example], options: Options, progress: Progress
) -> Iterator[Table]:
    # As in the study, rows are unique: a copy on the other side of a split would be a free answer.
    unique = {(row.term, row.unit, row.panel, row.specimen): Example(row, label) for row, label, _ in history}
    labelled = Labelled.of(list(unique.values()), options.codes)
    terms = filter(None, map(index.term, set(labelled.labels.tolist())))
    targets = {term.code: (term.long_name, term.example_units) for term in terms}
    start = replace(PUBLISHED if options.published else FAST, pca_variance=PCA_VARIANCE if options.pca else None)
    random, trials = np.random.default_rng(options.seed), []
    for number in range(options.splits):
        progress("Fitting the oncology study's models", number, options.splits)
        known, new = _split(labelled, random)
        settings = _tuned(*_split(known, random), targets, start) if options.grid_search else start
        baselines = baseline_votes(known, new.rows[:MOST_FOR_BASELINES], targets)
        trials.append(_Trial(settings, new.labels, _votes(known, new, targets, settings), baselines))

    size = f"{len(labelled.rows):,} unique rows under {len(set(labelled.labels)):,} labels."
    yield _baseline_table(trials, f"{size} Each figure is the mean of {options.splits} random 80/20 splits.")
    yield from (_model_table(trials, encoding) for encoding in ENCODINGS)
    yield _ensemble_table(trials)
    if options.grid_search:
        names = [name for names in TUNED.values() for name in names]
        chosen = [[turn, *(getattr(trial.settings, name) for name in names)] for turn, trial in enumerate(trials, 1)]
        header = ["split", *(name.replace("_", " ") for name in names)]
        yield Table("Grid search", header, chosen, "Chosen for accuracy, within each split's training rows.")


def _split(labelled: Labelled, random: np.random.Generator) -> tuple[Labelled, Labelled]:
    known, new = np.split(random.permutation(len(labelled.rows)), [len(labelled.rows) * 4 // 5])
    return labelled.take(known), labelled.take(new)


def _votes(known: Labelled, new: Labelled, targets: Targets, settings: Settings) -> dict[str, Array]:
    ensemble = Ensemble.fit(known.rows, known.labels.tolist(), np.ones(len(known.rows)), targets, settings)
    return {voter: ballots.labels for voter, ballots in ensemble.vote(new.rows).items()}


def _tuned(known: Labelled, new: Labelled, targets: Targets, start: Settings) -> Settings:
    """The three classifiers share no setting, so each fit tries a point of all three grids."""
    grid = [
        replace(
            start,
            inverse_penalty=start.inverse_penalty * looser,
            levenshtein_iterations=start.levenshtein_iterations * longer,
            token_iterations=start.token_iterations * longer,
            trees=round(start.trees * more),
            neighbours=neighbours,
        )
        for (looser, longer), more, neighbours in zip(
            product((1, 0.2, 5), (1, 2)), cycle((1, 0.5, 2)), (5, 1, 3, 7, 9, 15), strict=False
        )
    ]
    votes = [_votes(known, new, targets, settings) for settings in grid]
    chosen: dict[str, Any] = {}
    for model, names in TUNED.items():
        right = [sum((each[f"{way}_{model}"] == new.labels).sum() for way in ENCODINGS) for each in votes]
        chosen |= {name: getattr(grid[int(np.argmax(right))], name) for name in names}
    return replace(start, **chosen)


def _baseline_table(trials: Sequence[_Trial], note: str) -> Table:
    rows = [
        [name, percent(np.mean([trial.baselines[name] == trial.truth[:MOST_FOR_BASELINES] for trial in trials]))]
        for name in trials[0].baselines
    ]
    return Table("String-match baselines", ["algorithm", "accuracy %"], rows, note)


def _top_and_bottom(truth: Array) -> list[Array]:
    """The tenth of the labels with the most rows, and the others."""
    labels, counts = np.unique(truth, return_counts=True)
    return np.split(labels[np.argsort(-counts, kind="stable")], [-(-len(labels) // 10)])


def _model_table(trials: Sequence[_Trial], encoding: str) -> Table:
    rows = []
    for model in MODELS:
        measured = [
            [scores(truth, votes[f"{encoding}_{model}"], among) for among in (None, *_top_and_bottom(truth))]
            for _, truth, votes, _ in trials
        ]
        for part, (accuracy, f1, precision, _) in zip(
            ("all", "top 10%", "bottom 90%"), np.mean(measured, axis=0), strict=True
        ):
            rows.append([model, part, percent(accuracy), figure(f1), figure(precision)])
    top = np.mean([np.isin(trial.truth, _top_and_bottom(trial.truth)[0]) for trial in trials])
    return Table(
        f"{encoding.title()} encoding",
        ["classifier", "codes", "accuracy %", "weighted F1", "weighted precision"],
        rows,
        f"The top 10% of codes have {percent(top)}% of the {len(trials[0].truth):,} test rows.",
    )


def _ensemble_table(trials: Sequence[_Trial]) -> Table:
    ensembles = [
        *(((encoding,), pair) for encoding in ENCODINGS for pair in combinations(MODELS, 2)),
        *((ENCODINGS, (model,)) for model in MODELS),
        *(((encoding,), MODELS) for encoding in ENCODINGS),
        (ENCODINGS, MODELS),
    ]
    truth, rows = np.concatenate([trial.truth for trial in trials]), []
    for encodings, models in ensembles:
        voters = map("_".join, product(encodings, models))
        votes = np.array([np.concatenate([trial.votes[voter] for trial in trials]) for voter in voters])
        agreed = (votes == votes[0]).all(axis=0)
        accuracy = (votes[0] == truth)[agreed].mean() if agreed.any() else np.nan
        overlap = [f"{agreed.sum() / len(trials):,.0f}", percent(agreed.mean()), percent(accuracy)]
        rows.append([" + ".join(models), " + ".join(encodings), *overlap])
    return Table("Ensembles", ["classifiers", "encodings", "overlap rows", "overlap %", "accuracy on overlap %"], rows)
