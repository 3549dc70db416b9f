"""LOINC's abbreviations spelled out, and source text matched to its components and systems."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import JaroWinkler, Levenshtein
from scipy import sparse

from catalogs.loinc.index import LoincIndex, Term
from mapping_workbench.common.arrays import incidence
from predictions.engine.papers.va.text import loinc_tokens

METRICS: dict[str, Callable[..., float]] = {
    "jaro_winkler": JaroWinkler.normalized_distance,
    "levenshtein": Levenshtein.normalized_distance,
}
LONGEST_EXPANSION = 3
DISTANCES_AT_ONCE = 4_000_000


class Match(NamedTuple):
    spelled_out: str  # the text in the words of LOINC's long names
    nearest: str  # the component or system
    distance: float


class Crosswalk(NamedTuple):
    expansions: dict[str, str]  # each token of a short or long name, in the words of the long names
    components: list[str]
    systems: list[str]

    @classmethod
    def of(cls, terms: Sequence[Term], *, keep_words: bool = True) -> Self:
        """With `keep_words`, a word of a long name stands for itself. In all of LOINC, even "wbc" is such a word."""
        long_names = [loinc_tokens(term.long_name) for term in terms]
        expansions = _expansions([loinc_tokens(term.short_name) for term in terms], long_names)
        expansions |= {token: token for name in long_names for token in name if keep_words or token not in expansions}
        named = zip((term.system for term in terms), long_names, strict=True)
        examples = dict(sorted(named, key=lambda pair: -len(pair[1])))  # The shortest name misleads least.
        systems = {
            " ".join(_most_similar(token, _ngrams(name)) for token in loinc_tokens(system))
            for system, name in examples.items()
        }
        components = {" ".join(loinc_tokens(component)) for component in {term.component for term in terms}}
        return cls(expansions, sorted(components), sorted(systems))

    def match(self, texts: Sequence[Sequence[str]], targets: Sequence[str], metric: str) -> list[Match]:
        """Each token becomes LOINC's nearest, and the whole is then matched to the nearest of `targets`."""
        unknown = list({token for text in texts for token in text if token not in self.expansions})
        nearest = dict(zip(unknown, _nearest(unknown, list(self.expansions), metric), strict=True))
        spelled_out = [
            " ".join(self.expansions.get(nearest[token][0] if token in nearest else token, "") for token in text)
            for text in texts
        ]
        found = _nearest(spelled_out, targets, metric)
        return [Match(text, *hit) if text else Match("", "", 1) for text, hit in zip(spelled_out, found, strict=True)]


@lru_cache(maxsize=1)
def release_crosswalk(index: LoincIndex) -> Crosswalk:
    return Crosswalk.of([index.term_at(place) for place in range(index.suggestable)], keep_words=False)


def _nearest(texts: Sequence[str], targets: Sequence[str], metric: str) -> list[tuple[str, float]]:
    if not targets:
        return [("", 1)] * len(texts)
    found: list[tuple[str, float]] = []
    step = DISTANCES_AT_ONCE // len(targets) + 1
    for start in range(0, len(texts), step):
        distances = process.cdist(texts[start : start + step], targets, scorer=METRICS[metric], dtype=np.float32)
        best = [targets[place] for place in distances.argmin(axis=1).tolist()]
        found += zip(best, distances.min(axis=1).tolist(), strict=True)
    return found


def _expansions(short_names: Sequence[list[str]], long_names: Sequence[list[str]]) -> dict[str, str]:
    """Find, for each short-name token, the n-gram of the long names that co-occurs with it most often."""
    has_token, short = _document_term_matrix(short_names)
    has_phrase, phrases = _document_term_matrix([_ngrams(name) for name in long_names])
    together = (has_token.T @ has_phrase).tocsr()
    expansions = {}
    for token, start, end in zip(short, together.indptr, together.indptr[1:], strict=False):
        counts = together.data[start:end]
        commonest = together.indices[start:end][counts == counts.max(initial=0)]
        expansions[token] = _most_similar(token, (phrases[place] for place in np.sort(commonest)))
    return expansions


def _document_term_matrix(bags: Sequence[list[str]]) -> tuple[sparse.csr_matrix, list[str]]:
    """Return which bag holds which text, and the text of each column."""
    columns: dict[str, int] = {}
    held = [[columns.setdefault(text, len(columns)) for text in dict.fromkeys(bag)] for bag in bags]
    return incidence(held, len(columns)), list(columns)


def _ngrams(name: Sequence[str]) -> list[str]:
    sizes = range(1, LONGEST_EXPANSION + 1)
    return [" ".join(name[at : at + size]) for size in sizes for at in range(len(name) - size + 1)]


def _most_similar(token: str, phrases: Iterable[str]) -> str:
    """Choose the phrase that the token abbreviates, or whose initials it is."""

    def similarity(phrase: str) -> float:
        initials = "".join(word[0] for word in phrase.split())
        return 1 if len(token) > 1 and initials == token else JaroWinkler.similarity(token, phrase)

    return max(phrases, key=similarity, default=token)
