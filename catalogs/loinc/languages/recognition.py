"""Which of a release's languages some names are in."""

from collections import Counter
from collections.abc import Container, Iterable
from typing import NamedTuple

import pandas as pd

from catalogs.loinc.languages.tokens import TOKEN, is_word, key_of, keys, size

MOST_WORDS = 20_000  # of a language
SHORTEST_TELLING = 5  # letters. Shorter words are abbreviations, or belong to many languages
# The share of all words that must be the language's own, and of those that are not English.
LEAST_OF_ALL, LEAST_OF_FOREIGN = 0.1, 0.4
_TRANSLATED = ("component", "system", "method", "display_name", "long_name")


class Language(NamedTuple):
    name: str
    words: frozenset[str]  # its commonest, save those that are English too


def telling_words(variants: pd.DataFrame, english: Container[str]) -> list[str]:
    texts = " ".join(text for column in _TRANSLATED for text in variants[column].unique())
    commonest = (key_of(token) for token, _ in Counter(TOKEN.findall(texts)).most_common())
    return [*dict.fromkeys(word for word in commonest if _is_telling(word) and word not in english)][:MOST_WORDS]


def recognise(names: Iterable[str], languages: dict[str, Language], english: Container[str]) -> str:
    """A language's code. It is empty for English, and for a language that is not among these."""
    words = [word for name in set(names) for word in keys(name) if _is_telling(word)]
    foreign = [word for word in words if word not in english]
    known = {code: sum(word in language.words for word in foreign) for code, language in languages.items()}
    best = max(known, key=known.__getitem__, default="")
    return best if best and known[best] > max(LEAST_OF_ALL * len(words), LEAST_OF_FOREIGN * len(foreign)) else ""


def _is_telling(word: str) -> bool:
    return is_word(word) and size(word) >= SHORTEST_TELLING
