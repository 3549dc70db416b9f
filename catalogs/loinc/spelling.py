"""The LOINC words that a local word may stand for: as shorthand, translated, cut short, misspelt or compounded."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
from rapidfuzz import fuzz, process
from rapidfuzz.distance import LCSseq

from catalogs.loinc.cues import SCALE, SPECIMEN, TIME, words_for
from catalogs.loinc.lexicon import Lexicon, sound
from catalogs.loinc.text import definitions, phrases, shorthand, translations
from mapping_workbench.common.arrays import Array

# `explains` has 8 bits: the share of the local word that this LOINC word accounts for. Rival readings set the
# same bits and the parts of one reading set different ones, so OR-ing them takes the best and adds the parts.
MATCH = np.dtype([("word", np.int32), ("explains", np.uint8), ("strength", np.float32), ("implied", np.float32)])
Match = tuple[int, int, float, float]

WHOLE = 0xFF
_ACIDS = ("icacid", "icacids")  # LOINC names the anion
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
        self._glossed_stems = {
            stem(phrase): meanings
            for glossary in (translations(), shorthand())
            for phrase, meanings in glossary.items()
            if len(phrase) > 4
        }
        spellings = (spelling for _, spellings in definitions("shorthand.txt") for spelling in spellings)
        self._shorthand_words = sorted(set(filter(str.isalpha, spellings)))
        # Specimen, scale and timing choose among an analyte's terms. They must not choose the analyte.
        self.relevance = dict.fromkeys(words_for(SPECIMEN | SCALE | TIME), 0.4)
        self.relevance["total"] = 0.3  # what LOINC means where it does not say "free"
        self._known_phrases = frozenset({*lexicon.number, *shorthand(), *translations()})
        self.word = lru_cache(maxsize=200_000)(self._word)
        self.names_analyte = lru_cache(maxsize=200_000)(self._names_analyte)
        self._is_in_component = np.bincount(lexicon.fields["core"].ravel(), minlength=len(lexicon.vocabulary)) > 0
        self._phrase = lru_cache(maxsize=50_000)(lambda joined: np.array(list(self._literal(joined)), MATCH))

    def phrase(self, joined: str) -> Array | None:
        """Matches for several words run together, if they are known as one."""
        if joined.endswith(_ACIDS):
            return np.concatenate([self.word(joined.rpartition("icacid")[0] + "ate")[0], self._phrase(joined)])
        return self._phrase(joined) if joined in self._known_phrases else None

    def compound(self, first: str, second: str) -> Array | None:
        """Matches for two words that LOINC writes as one: "Itraconazole, hydroxy", or "OH-alprazolam"."""
        if len(first + second) > 9 and (turned := self.phrase(second + first)) is not None:
            return turned
        for *before, last in shorthand().get(first, []):
            if not before and len(second) > 4 and last + second in self.lexicon.number:
                return self._phrase(last + second)
        return None

    def rejoined(self, prefix: str, tokens: tuple[str, ...]) -> tuple[str, ...]:
        """Give back a seeming system prefix that is part of a name, as in "S-100". Short ones join by chance."""
        joined = prefix and prefix + tokens[0]
        is_name = (len(joined) > 3 or joined[-1:].isdigit()) and self.phrase(joined) is not None
        return (prefix, *tokens) if is_name else tokens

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
            translated = len(token) > 4 and token in translations()  # "Kalium" is no misspelt "calcium"
            # Nor is a synonym that LOINC lists: "rubeola" is measles, not rubella.
            known = lexicon.is_name[number] or (number and len(token) > 5) or token in shorthand() or translated
            doubt = 0.5 if known else 1.0
            matches += self._variants(token, doubt)
            if not number and token not in shorthand():
                matches += [*self._abbreviated(token), *self._joined(token), *self._contained(token)]
        elif token.replace(".", "", 1).isdigit() and not lexicon.is_name[number]:
            matches += self._together(token.split("."), 0.9)
        elif len(parts := _PARTS.findall(token)) > 1:
            matches += self._together(parts, 0.9)
            if not lexicon.is_name[number]:  # "CD62" has nothing to do with cadmium
                matches += [(word, 0, 0.8, 0) for part in parts for word, *_ in self._shorthand(part)]
            matches += self._joined(token) if not number and token not in shorthand() else []
        if digits := _NUMBER.fullmatch(token):
            # "41" and "P41" for "41kD", "2" for "2nd" or "2H".
            suffixed = self._starting_with(digits[1])
            matches += [
                _likely(word, 0.65) for word in self._most_familiar([*map(lexicon.number.__getitem__, suffixed)], 8)
            ]
        telling = lexicon.weight[number] if number else 7.0 if token.isalpha() else 4.0
        return np.array(matches, MATCH), float(telling) * min(1, 0.5 + 0.17 * len(token)) * self.relevance.get(token, 1)

    def _names_analyte(self, token: str) -> bool:
        """Whether the token surely stands for a word of some component."""
        matches = self.word(token)[0]
        return bool(self._is_in_component[matches["word"][matches["strength"] >= 0.9]].any())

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
        # A few letters that abbreviate something in another language more often mean something else in English.
        for meaning in translations().get(phrase, []):
            yield from self._together(meaning, 0.9 if len(phrase) > 3 else 0.55)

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
            for meaning in self._glossed_stems.get(root, []):
                yield from self._together(meaning, 0.85 * doubt)
        if len(token) > 5 and token.endswith("ic"):  # "Valproic" leaves out the acid
            yield from (_likely(word, 0.9) for word in self._by_stem.get(stem(f"{token[:-2]}ate"), []))
        if len(token) > 2:
            yield from self._completed(token, doubt)
        if len(token) > 5:  # "Paracet" is cut short too, though LOINC says acetaminophen
            for spelling in _going_on(self._shorthand_words, token):
                yield from ((w, share, 0.85 * doubt * sure, 0) for w, share, sure, _ in self._shorthand(spelling))
        if len(root) > 3:
            if len(token) > 5 and self._starting_with(token):
                doubt *= 0.7  # "Clostrid" is cut short, and no misspelt "chloride"
            rivals = self._stems_by_initial.get(root[0], [])
            for near, ratio, _ in process.extract(root, rivals, scorer=fuzz.ratio, score_cutoff=76, limit=5):
                yield from (_likely(word, doubt * min(0.9, (ratio - 55) / 40)) for word in self._by_stem[near])

    def _abbreviated(self, token: str) -> Iterator[Match]:
        """Words that the token abbreviates by dropping letters."""
        root = sound(token)
        if 2 < len(root) < 9:
            rivals = self._stems_by_initial.get(root[0], [])
            holding = process.extract(root, rivals, scorer=LCSseq.similarity, score_cutoff=len(root), limit=None)
            words = [word for known, _, _ in holding if len(known) < 3 * len(root) for word in self._by_stem[known]]
            yield from (_likely(word, min(0.75, 0.2 + 0.1 * len(root))) for word in self._most_familiar(words, 5))

    def _joined(self, token: str) -> Iterator[Match]:
        """Two words run together, of which the first may be cut short, as in "BorrIgG"."""
        for cut in range(2, min(len(token) - 1, 12)):
            first, second = token[:cut], token[cut:]
            if not self._is_word(second):
                continue
            if self._is_word(first):
                firsts = list(self._literal(first))
            else:
                firsts = list(self._completed(first, 1)) if cut > 3 else []
            for matches, share in ((firsts, _share(0, 0.5)), (firsts and self._literal(second), _share(0.5, 1))):
                yield from ((word, share, 0.75 * sure, 0.75 * implied) for word, bits, sure, implied in matches if bits)

    def _contained(self, token: str) -> Iterator[Match]:
        """The words of a long compound."""
        root = sound(token)
        for start in (0, *range(2, len(root) - 4)) if 6 < len(root) < 60 else ():
            for end in range(min(len(root), start + 24), start + 3 + bool(start), -1):
                part = root[start:end]
                if part in self._by_stem or part in self._glossed_stems:
                    glossed = (self.lexicon.number.get(w) for m in self._glossed_stems.get(part, []) for w in m)
                    share, strength = _share(start / len(root), end / len(root)), min(0.85, 0.1 * len(part))
                    yield from ((w, share, strength, 0) for w in (*self._by_stem.get(part, []), *glossed) if w)
                    break

    def _completed(self, start: str, doubt: float) -> Iterator[Match]:
        longer = [self.lexicon.number[name] for name in self._starting_with(start)]
        return (_likely(word, doubt * min(0.9, 0.35 + 0.1 * len(start))) for word in self._most_familiar(longer, 8))

    def _starting_with(self, start: str) -> list[str]:
        return _going_on(self._names, start)

    def _is_word(self, part: str) -> bool:
        spelt_out = self.lexicon.is_name[self.lexicon.number.get(part, 0)] or part in translations()
        return part in shorthand() or (len(part) > 2 and spelt_out)

    def _most_familiar(self, words: list[int], limit: int) -> list[int]:
        return words if len(words) <= limit else sorted(words, key=self.lexicon.familiarity.__getitem__)[-limit:]


@lru_cache(maxsize=2)
def speller_of(lexicon: Lexicon) -> Speller:
    return Speller(lexicon)


def _going_on(ordered: list[str], start: str) -> list[str]:
    """The words that have this start, and go on with a letter."""
    return ordered[bisect_left(ordered, start + "a") : bisect_left(ordered, start + "{")]


def _share(start: float, end: float) -> int:
    return (1 << round(8 * end)) - (1 << round(8 * start))


def _likely(word: int, strength: float) -> Match:
    return word, _share(0, strength), strength, 0
