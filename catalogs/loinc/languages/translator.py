"""Putting a laboratory's names into LOINC's English words."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz import fuzz, process

from catalogs.loinc.languages.alignment import LONGEST_PHRASE, SHORTEST_PART, Glossary
from catalogs.loinc.languages.tokens import SHORTEST_WORD, TOKEN, is_word, key_of, size
from catalogs.loinc.lexicon import sound

LONGEST_ABBREVIATION = 5
LONGEST_WORD = 60
# An inflected word has up to so many letters in place of so many that end the word in the glossary.
LONGEST_ENDING, LONGEST_DROPPED = 4, 3
COMMON_FROM = 100  # uses. Only a word as common as "blood" is known by a stem of three letters
NEAR = 86  # of 100
# What a reading costs, against 1 for each letter of an ending.
DROPPED_COST, COMPOUND_COST, MISSPELT_COST, UNKNOWN_COST = 1.5, 3.0, 5.0, 6.0
SHORTEST_BESIDE_UNKNOWN, SHORTEST_COGNATE = 6, 9

_JOINS_A_PHRASE = re.compile(r"[ .,-]*")
_SPACES = re.compile(r"\s+")


class Analysis(NamedTuple):
    cost: float
    parts: tuple[str, ...]  # the glossary's words that a typed word is made of


class Translator:
    """It goes word by word, and leaves the order, the punctuation and whatever it does not know as they are."""

    def __init__(self, glossary: Glossary, understood: Collection[str]) -> None:
        self._english, self._uses, self._understood = glossary.english, glossary.uses, understood
        self._words = sorted(local for local in glossary.english if " " not in local)
        self._by_initial: dict[str, list[str]] = defaultdict(list)
        self._by_stem: dict[str, str] = {}
        for word in self._words:
            self._by_initial[word[0]].append(word)
        self._english_by_initial: dict[str, dict[str, str]] = defaultdict(dict)
        for word in sorted(understood):
            if len(word) >= SHORTEST_COGNATE:
                self._english_by_initial[sound(word)[0]][word] = sound(word)
        rarest_first = sorted(self._words, key=self._uses_of)
        for dropped in range(LONGEST_DROPPED, -1, -1):
            self._by_stem |= {word[: len(word) - dropped]: word for word in rarest_first if len(word) > dropped}
        self.translate = lru_cache(maxsize=50_000)(self._translate)
        self._parts = lru_cache(maxsize=200_000)(self._parts_of)
        self._analysis = lru_cache(maxsize=200_000)(self._analyse)

    def completed(self, text: str) -> str:
        """The text with its last word finished, for a search as one types."""
        start = key_of(typed := text.rpartition(" ")[2])
        longer = self._words[bisect_left(self._words, start) : bisect_left(self._words, start + "\U0010ffff")]
        if not (is_word(start) and longer) or start in self._english:
            return text
        return text.removesuffix(typed) + max(longer, key=self._uses_of)

    def _translate(self, text: str) -> str:
        tokens, gaps = TOKEN.findall(text), TOKEN.split(text)
        parts = [self._parts(token) for token in tokens]
        as_typed = [(key_of(token),) for token in tokens]  # some words are known only in a phrase
        written, start = [gaps[0]], 0
        while start < len(tokens):
            end, english = max(self._longest_phrase(words, gaps, start) for words in (parts, as_typed))
            if not english:
                english = " ".join(self._english.get(part, part) for part in parts[start])
                if not parts[start] or english == key_of(tokens[start]):
                    english = tokens[start]
            written += [english, gaps[end] or " "]
            start = end
        translated = _SPACES.sub(" ", "".join(written)).strip()
        return translated if TOKEN.search(translated) else text

    def _longest_phrase(self, parts: Sequence[tuple[str, ...]], gaps: Sequence[str], start: int) -> tuple[int, str]:
        """Where the longest known phrase from this token ends, and its English. That is empty if there is none."""
        found = start + 1, ""
        phrase: list[str] = []
        for at in range(start, min(start + LONGEST_PHRASE, len(parts))):
            if not parts[at] or (at > start and not _JOINS_A_PHRASE.fullmatch(gaps[at])):
                break
            phrase += parts[at]
            if len(phrase) > 1 and (english := self._english.get(" ".join(phrase))):
                found = at + 1, english
        return found

    def _parts_of(self, token: str) -> tuple[str, ...]:
        """Nothing, for a token that is to stay as it is."""
        key = key_of(token)
        if not is_word(key) or len(key) > LONGEST_WORD:
            return ()
        is_abbreviation = len(token) <= LONGEST_ABBREVIATION and token[1:] != token[1:].lower()
        if key in self._understood and (is_abbreviation or key not in self._english):
            return ()
        if key in self._english:
            return (key,)
        if is_abbreviation:
            return ()
        analyses = [self._analysis(key), self._misspelt(key), self._cognate(key), self._partly_known(key)]
        return min(filter(None, analyses), default=Analysis(0, ())).parts

    def _analyse(self, key: str) -> Analysis | None:
        """As one inflected word, or as a compound of several."""
        analyses = [self._inflected(key, LONGEST_ENDING)]
        for cut in range(1, len(key)):
            if size(key[cut:]) < SHORTEST_PART:
                break
            if (first := self._first_part(key[:cut])) and (rest := self._analysis(key[cut:])):
                analyses.append(Analysis(first.cost + COMPOUND_COST + rest.cost, first.parts + rest.parts))
        return min(filter(None, analyses), default=None)

    def _first_part(self, key: str) -> Analysis | None:
        return self._inflected(key, 2) if size(key) >= SHORTEST_PART else None

    def _inflected(self, key: str, longest_ending: int) -> Analysis | None:
        analyses = []
        for ending in range(min(longest_ending + 1, len(key))):
            stem = key[: len(key) - ending]
            if (word := self._by_stem.get(stem)) and size(stem) >= SHORTEST_WORD:
                dropped = len(word) - len(stem)
                changed = size(key[len(stem) :]) + size(word[len(stem) :])
                is_common = self._uses_of(word) >= COMMON_FROM
                if changed <= size(stem) - (0 if is_common else SHORTEST_WORD):
                    analyses.append(Analysis(ending + DROPPED_COST * dropped - is_common, (word,)))
        return min(analyses, default=None)

    def _misspelt(self, key: str) -> Analysis | None:
        near = process.extractOne(key, self._by_initial.get(key[0], []), scorer=fuzz.ratio, score_cutoff=NEAR)
        return Analysis(MISSPELT_COST, (near[0],)) if near else None

    def _cognate(self, key: str) -> Analysis | None:
        """A word that the variant lacks, but that is spelt nearly as in English."""
        rivals = self._english_by_initial.get(sound(key)[0], {})
        near = process.extractOne(sound(key), rivals, scorer=fuzz.ratio, score_cutoff=NEAR)
        return Analysis(UNKNOWN_COST, (near[2],)) if near else None

    def _partly_known(self, key: str) -> Analysis | None:
        """A compound that starts with an unknown word, such as a drug's name."""
        for cut in range(SHORTEST_PART, len(key) - SHORTEST_BESIDE_UNKNOWN + 1):
            if rest := self._inflected(key[cut:], 2):
                return Analysis(UNKNOWN_COST + COMPOUND_COST + rest.cost, (key[:cut], *rest.parts))
        return None

    def _uses_of(self, word: str) -> int:
        return self._uses.get(word, 0)
