"""The LOINC words that a local word may stand for: itself, its shorthand, a truncation, a typo or a compound."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
from rapidfuzz import fuzz, process
from rapidfuzz.distance import LCSseq

from catalogs.loinc.arrays import Array
from catalogs.loinc.cues import SCALE, SPECIMEN, TIME, words_for
from catalogs.loinc.lexicon import Lexicon, sound
from catalogs.loinc.text import phrases, shorthand

# `explains` has 8 bits: the share of the local word that this LOINC word accounts for. Rival readings set the
# same bits and the parts of one reading set different ones, so OR-ing them takes the best and adds the parts.
MATCH = np.dtype([("word", np.int32), ("explains", np.uint8), ("strength", np.float32), ("implied", np.float32)])
Match = tuple[int, int, float, float]

WHOLE = 0xFF
_PARTS = re.compile(r"[a-z]+|[\d.]+")
_NUMBER = re.compile(r"[a-z]?(\d+)")
_ROMAN = re.compile(r"[ivx]+a?")  # one letter more or less is another clotting factor, not a typo
_ENDING = re.compile(r"(?<=[a-z]{4})(?:[aeio]?s|en|um|[aeio])$")


def stem(word: str) -> str:
    return _ENDING.sub("", sound(word))


class Speller:
    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self._names = [lexicon.vocabulary[number] for number in np.flatnonzero(lexicon.is_name)]
        self._by_stem: dict[str, list[int]] = defaultdict(list)
        for word in filter(str.isalpha, self._names):
            self._by_stem[stem(word)].append(lexicon.number[word])
        self._stems_by_initial: dict[str, list[str]] = defaultdict(list)
        for known in self._by_stem:
            self._stems_by_initial[known[0]].append(known)
        # Specimen, scale and timing choose among an analyte's terms. They must not choose the analyte.
        self.relevance = dict.fromkeys(words_for(SPECIMEN | SCALE | TIME), 0.4)
        self.word = lru_cache(maxsize=200_000)(self._word)
        self._phrase = lru_cache(maxsize=50_000)(lambda joined: np.array(list(self._literal(joined)), MATCH))

    def phrase(self, joined: str) -> Array | None:
        """Matches for several words run together, if they are known as one."""
        if joined.endswith("icacid"):
            return self.word(joined.removesuffix("icacid") + "ate")[0]
        return self._phrase(joined) if joined in self.lexicon.number or joined in shorthand() else None

    def mentioned(self, tokens: Sequence[str]) -> set[int]:
        """The LOINC words that these surely stand for."""
        found = [
            self.word(joined)[0] if end - start == 1 else self.phrase(joined) for start, end, joined in phrases(tokens)
        ]
        return {word for some in found if some is not None for word, _, *surely in some.tolist() if max(surely) >= 0.8}

    def _word(self, token: str) -> tuple[Array, float]:
        """The token's matches, and how telling it is."""
        lexicon = self.lexicon
        number = lexicon.number.get(token, 0)
        matches = list(self._literal(token))
        if token.isalpha() and not _ROMAN.fullmatch(token):
            doubt = 0.5 if lexicon.is_name[number] or token in shorthand() else 1.0
            matches += self._variants(token, doubt)
            matches += self._guesses(token) if not number and token not in shorthand() else []
        elif token.replace(".", "", 1).isdigit() and not lexicon.is_name[number]:
            matches += self._together(token.split("."), 0.9)
        elif len(parts := _PARTS.findall(token)) > 1:
            matches += self._together(parts, 0.9)
            matches += [(word, 0, 0.8, 0) for part in parts for word, *_ in self._shorthand(part)]
        if digits := _NUMBER.fullmatch(token):
            # "41" and "P41" for "41kD", "2" for "2nd" or "2H".
            suffixed = self._starting_with(digits[1])
            matches += [
                _likely(word, 0.65) for word in self._most_familiar([*map(lexicon.number.__getitem__, suffixed)], 8)
            ]
        telling = lexicon.weight[number] if number else 7.0 if token.isalpha() else 4.0
        return np.array(matches, MATCH), float(telling) * min(1, 0.5 + 0.17 * len(token)) * self.relevance.get(token, 1)

    def _literal(self, phrase: str) -> Iterator[Match]:
        if number := self.lexicon.number.get(phrase):
            yield number, WHOLE, 1, 0
            implied = self.lexicon.implied
            span = slice(implied.indptr[number], implied.indptr[number + 1])
            yield from (
                (word, 0, 0, share) for word, share in zip(implied.indices[span], implied.data[span], strict=True)
            )
        yield from self._shorthand(phrase)

    def _shorthand(self, phrase: str) -> Iterator[Match]:
        for meaning in shorthand().get(phrase, []):
            yield from self._together(meaning, 0.95 if len(phrase) > 1 else 0.8)

    def _together(self, parts: Sequence[str], strength: float) -> list[Match]:
        numbers = [number for part in parts if (number := self.lexicon.number.get(part))]
        return [
            (number, _share(i / len(numbers), (i + 1) / len(numbers)), strength, 0) for i, number in enumerate(numbers)
        ]

    def _variants(self, token: str, doubt: float) -> Iterator[Match]:
        """Other endings, longer words that it cuts short, and near spellings."""
        root = stem(token)
        if len(token) > 3:
            yield from (_likely(word, 0.92) for word in self._by_stem.get(root, []))
        if len(token) > 2:
            longer = self._starting_with(token)
            for word in self._most_familiar([self.lexicon.number[name] for name in longer], 8):
                yield _likely(word, doubt * min(0.9, 0.35 + 0.1 * len(token)))
        if len(root) > 3:
            rivals = self._stems_by_initial.get(root[0], [])
            for near, ratio, _ in process.extract(root, rivals, scorer=fuzz.ratio, score_cutoff=76, limit=5):
                yield from (_likely(word, doubt * min(0.9, (ratio - 55) / 40)) for word in self._by_stem[near])

    def _guesses(self, token: str) -> Iterator[Match]:
        """For an unknown token: words that it abbreviates by dropping letters, and words compounded in it."""
        root = sound(token)
        if 2 < len(root) < 9:
            rivals = self._stems_by_initial.get(root[0], [])
            holding = process.extract(root, rivals, scorer=LCSseq.similarity, score_cutoff=len(root), limit=None)
            words = [word for known, _, _ in holding if len(known) < 3 * len(root) for word in self._by_stem[known]]
            yield from (_likely(word, min(0.75, 0.2 + 0.1 * len(root))) for word in self._most_familiar(words, 5))
        for cut in range(2, min(len(token) - 1, 12)):
            if self._is_word(token[:cut]) and self._is_word(token[cut:]):
                for part, share in ((token[:cut], _share(0, 0.5)), (token[cut:], _share(0.5, 1))):
                    yield from (
                        (word, share, 0.75 * sure, 0.75 * implied)
                        for word, bits, sure, implied in self._literal(part)
                        if bits
                    )
        if 6 < len(root) < 60:
            for start in (0, *range(2, len(root) - 4)):
                ends = (
                    end for end in range(min(len(root), start + 24), start + 3, -1) if root[start:end] in self._by_stem
                )
                if (end := next(ends, 0)) and (end - start > 4 or start == 0):
                    share = _share(start / len(root), end / len(root))
                    yield from (
                        (word, share, min(0.85, 0.1 * (end - start)), 0) for word in self._by_stem[root[start:end]]
                    )

    def _starting_with(self, start: str) -> list[str]:
        """The words that go on with a letter."""
        return self._names[bisect_left(self._names, start + "a") : bisect_left(self._names, start + "{")]

    def _is_word(self, part: str) -> bool:
        return part in shorthand() or (len(part) > 2 and self.lexicon.is_name[self.lexicon.number.get(part, 0)])

    def _most_familiar(self, words: list[int], limit: int) -> list[int]:
        return words if len(words) <= limit else sorted(words, key=self.lexicon.familiarity.__getitem__)[-limit:]


@lru_cache(maxsize=2)
def speller_of(lexicon: Lexicon) -> Speller:
    return Speller(lexicon)


def _share(start: float, end: float) -> int:
    return (1 << round(8 * end)) - (1 << round(8 * start))


def _likely(word: int, strength: float) -> Match:
    return word, _share(0, strength), strength, 0
