"""The study's features: what a row's text matches in LOINC and UMLS, its unit, and its result values."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from catalogs.loinc.notation import fold
from mapping_workbench.common.arrays import Array, Arrays, factorize, incidence, unit_rows
from predictions.engine.papers.oncology.training_set import TrainingSet
from predictions.engine.papers.va.crosswalk import METRICS, Crosswalk
from predictions.engine.papers.va.settings import Classifier, Settings
from predictions.engine.papers.va.text import frequent_tokens, tokens
from predictions.engine.records import Row

PERCENTILES = (5, 25, 50, 75, 95)
OTHER_STATISTICS = ("mean", "min", "max", "share")
# Where categories are summed, these weights keep those of the specimen and the panel from drowning the term's.
FIELD_SCALES = {"name": 1, "unit": 0.5, "specimen": 0.2, "panel": 0.15}

Category = tuple[str, str]  # a kind of feature, and its value
# The caller supplies this. It gives the UMLS concept ids of those texts for which it has an answer.
ConceptLookup = Callable[[Iterable[str]], dict[str, list[str]]]


@dataclass(frozen=True)
class FeatureEncoder:
    crosswalk: Crosswalk
    frequent: dict[str, list[str]]
    bags_of_words: bool
    concepts_of: ConceptLookup | None
    categories: list[Category]  # those of the history, sorted

    @classmethod
    def fit(
        cls,
        crosswalk: Crosswalk,
        rows: Sequence[Row],
        unlabelled: Sequence[Row],
        settings: Settings,
        concepts_of: ConceptLookup | None,
    ) -> tuple[Self, sparse.csr_matrix]:
        """The encoder, and its encoding of `rows`."""
        frequent = frequent_tokens([*rows, *unlabelled], settings.frequent_share)
        draft = cls(crosswalk, frequent, settings.bags_of_words, concepts_of, [])
        fields = draft._describe(rows)
        categories = sorted({category for _, bags, _ in fields for bag in bags for category in bag})
        encoder = replace(draft, categories=categories, concepts_of=concepts_of if _has_concepts(categories) else None)
        return encoder, encoder._matrix(fields)

    def encode(self, rows: Sequence[Row]) -> sparse.csr_matrix:
        """The matrix has a one-hot column for each category, followed by the numeric features."""
        return self._matrix(self._describe(rows))

    def projection(
        self, encoded: sparse.csr_matrix, training_set: TrainingSet, settings: Settings
    ) -> Array | sparse.csr_matrix:
        """The matrix that turns encoded rows into a classifier's features. The numbers pass through it unchanged."""
        count, projections = len(self.categories), settings.hyperparameters.projections
        width = encoded.shape[1]
        numbers = sparse.identity(width - count, np.float32)
        if projections:
            # This is target encoding, then a random projection: a category points towards the classes seen with it.
            directions = np.random.default_rng(0).choice([-1, 1], (training_set.labels.max() + 1, projections))
            weighed = sparse.csr_matrix(
                (training_set.weights, (np.arange(len(training_set.labels)), training_set.labels))
            )
            targets = unit_rows((encoded[:, :count].T @ weighed).sqrt().tocsr()) @ directions
            scales = np.array([FIELD_SCALES[kind.split()[0]] for kind, _ in self.categories]) / np.sqrt(projections)
            return sparse.block_diag([targets * scales[:, None], numbers], dtype=np.float32).toarray()
        if settings.classifier not in (Classifier.FOREST, Classifier.ONE_VERSUS_REST):
            return sparse.identity(width, np.float32, "csr")
        # Trees get ordinal encoding: a column for each kind holds the value's place in the alphabet.
        kind_of, kinds = factorize([kind for kind, _ in self.categories])
        places = sparse.csr_matrix((np.arange(count) + 1, (np.arange(count), kind_of)), (count, len(kinds)))
        return sparse.block_diag([places, numbers], dtype=np.float32).toarray()

    @cached_property
    def _columns(self) -> dict[Category, int]:
        return {category: column for column, category in enumerate(self.categories)}

    def _matrix(self, fields: list["_Field"]) -> sparse.csr_matrix:
        columns = self._columns
        flags = sum(
            incidence([[columns[each] for each in bag if each in columns] for bag in bags], len(columns))[value_of]
            for value_of, bags, _ in fields
        )
        numbers = np.hstack([numbers[value_of] for value_of, _, numbers in fields])
        return sparse.hstack([flags, sparse.csr_matrix(numbers)], "csr", np.float32)

    def _describe(self, rows: Sequence[Row]) -> list["_Field"]:
        name_of, names = factorize([(row.site, row.term) for row in rows])
        specimen_of, specimens = factorize([row.specimen for row in rows])
        unit_of, units = factorize([row.unit for row in rows])
        panel_of, panels = factorize([row.panel if self.bags_of_words else "" for row in rows])
        summary_of, summaries = factorize([row.results for row in rows])
        named = [(tokens(term), self.frequent.get(site, [])) for site, term in names]
        statistics = [_statistics(dict(summary)) for summary in summaries]
        return [
            (name_of, *self._matched("name", named, self.crosswalk.components)),
            (specimen_of, *self._matched("specimen", [(tokens(s), []) for s in specimens], self.crosswalk.systems)),
            (unit_of, [[("unit", "".join(fold(unit).split()))] for unit in units], np.zeros((len(units), 0))),
            (panel_of, [_words("panel", tokens(panel)) for panel in panels], np.zeros((len(panels), 0))),
            # Values span many powers of ten, and may be zero or negative. A missing one counts as zero.
            (summary_of, [[] for _ in statistics], np.arcsinh(100 * np.clip(statistics, -1e15, 1e15)) / 5),
        ]

    def _matched(
        self, field: str, texts: list[tuple[list[str], list[str]]], targets: Sequence[str]
    ) -> tuple[list[list[Category]], Array]:
        """Each of `texts` is its tokens, and the tokens to drop unless nothing would be left."""
        cleaned = [[token for token in text if token not in dropped] or text for text, dropped in texts]
        bags = [_words(field, text) if self.bags_of_words else [] for text, _ in texts]
        distances = []
        for metric in METRICS:
            matches = self.crosswalk.match(cleaned, targets, metric)
            distances.append([match.distance for match in matches])
            for bag, match in zip(bags, matches, strict=True):
                if match.spelled_out:
                    bag += [(f"{field} {metric}", match.spelled_out), (f"{field} {metric} target", match.nearest)]
        concepts = self.concepts_of(map(" ".join, cleaned)) if self.concepts_of else {}
        for bag, text in zip(bags, cleaned, strict=True):
            bag += [(f"{field} concept {n}", concept) for n, concept in enumerate(concepts.get(" ".join(text), []))]
        return bags, np.array(distances).T

    def to_arrays(self) -> Arrays:
        state = [self.crosswalk, self.frequent, self.bags_of_words, _has_concepts(self.categories), self.categories]
        return {"state": np.frombuffer(json.dumps(state).encode(), np.uint8)}

    @classmethod
    def from_arrays(cls, arrays: Arrays, concepts_of: ConceptLookup | None) -> Self:
        crosswalk, frequent, bags_of_words, has_concepts, categories = json.loads(arrays["state"].tobytes())
        concepts_of = concepts_of if has_concepts else None
        return cls(Crosswalk(*crosswalk), frequent, bags_of_words, concepts_of, list(map(tuple, categories)))


# A field holds the number of each row's distinct value, then each such value's categories and numeric features.
_Field = tuple[Array, list[list[Category]], Array]


def _has_concepts(categories: list[Category]) -> bool:
    """A model that learned no concept has no use for them, so it must send nothing out."""
    return any("concept" in kind for kind, _ in categories)


def _words(field: str, text: list[str]) -> list[Category]:
    return [(f"{field} word", token) for token in dict.fromkeys(text)]


def _statistics(summary: dict[str, float]) -> list[float]:
    """The study's five percentiles are read off whichever the site gave, so that p10 compares with p5."""
    given = sorted(
        (50 if name == "median" else int(name[1:]), value)
        for name, value in summary.items()
        if name == "median" or name[1:].isdecimal()
    )
    places, values = zip(*given or [(50, summary.get("mean", 0))], strict=True)
    return [*np.interp(PERCENTILES, places, values), *(summary.get(name, 0) for name in OTHER_STATISTICS)]
