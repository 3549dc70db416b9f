"""The parts of a test's name on which a small difference makes another test.

A local name and a LOINC component go through the same parser, so that the two can be compared part by part.
"""

import re
from enum import IntFlag
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from catalogs.loinc.notation import standard_notation
from catalogs.loinc.text import split_words


class Designator(IntFlag):
    """What tells one member of a family from the next: troponin I, factor 8, complement C3."""

    LETTER = 1
    NUMBER = 2
    LETTER_AND_NUMBER = 4


class Structure(NamedTuple):
    designators: dict[str, int]  # each such word's kinds of Designator
    signs: frozenset[tuple[str, bool]]  # each cell marker, and whether it is present: CD4+ or CD7-
    markers: frozenset[str]  # each CD marker, with a sign or without
    negated: frozenset[str]  # the words after "non"
    numerator: frozenset[str]  # both are empty unless the name is written as a ratio
    denominator: frozenset[str]
    addends: tuple[frozenset[str], ...]  # the words of each part, if the name is written as a sum


_GREEK = frozenset({"alpha", "beta", "gamma", "kappa", "lambda"})
_ROMAN = re.compile(r"x?(?:ix|iv|v?i{0,3})")
_LETTER_AND_NUMBER = re.compile(r"[a-z]{1,4}\d+[a-z]?|\d+[a-z]")
# A duration, a dose, the specimen of "Sodium, S" or the genus of "C. diff" designates nothing.
_NO_DESIGNATOR = re.compile(
    r"[\d./]+ ?-?(?:h|hrs?|hours?|m|mins?|minutes?|u?g|gm|mg)\b|, ?[a-z]$|^[a-z]\.? (?=[a-z]{4})"
)
_SIGNED_MARKER = re.compile(
    r"(cd ?\d+[a-z]{0,2}|hla[- ]?dr|tcr ?\w+|fmc7|ig[adgm](?=[+-](?:\s|$|ig|cd))) ?(\+|-(?!t\b|b\b)|pos|neg)(?! ?\d)"
)
_DIVISION = re.compile(r"(?<=[\w)+-]) ?(?:[/\\]|:(?=.)| over | to (?=.* ratio)|(?:% of|percent of) )(?![^(]*\)) ?")
_ADDITION = re.compile(r"(?<=[a-z]{3}) ?\+ ?(?=[a-z]{3})")
_RATIO_IN_BRACKETS = re.compile(r"[^/:]*ratio ?\((.+[/:].+)\)")
_MARKER = re.compile(r"\bcd ?(\d+[a-z]{0,2})\b")


@lru_cache(maxsize=200_000)
def designator_kinds(word: str) -> int:
    kinds = Designator.LETTER * (word in _GREEK or (len(word) == 1 and word.isalpha()))
    kinds |= Designator.NUMBER * bool(word and (word.replace(".", "").isdigit() or _ROMAN.fullmatch(word)))
    return int(kinds | Designator.LETTER_AND_NUMBER * bool(_LETTER_AND_NUMBER.fullmatch(word)))


def parse_structure(name: str) -> Structure:
    name = standard_notation(name)
    tokens = split_words(_NO_DESIGNATOR.sub(" ", name))
    in_brackets = _RATIO_IN_BRACKETS.match(name)
    above, *below = _DIVISION.split(in_brackets[1] if in_brackets else name, maxsplit=1)
    parts = _ADDITION.split(above, maxsplit=1) if "+" in above else []
    return Structure(
        designators={token: kinds for token in tokens if (kinds := designator_kinds(token))},
        signs=frozenset(
            (re.sub("[- ]", "", marker), sign in ("+", "pos")) for marker, sign in _SIGNED_MARKER.findall(above)
        ),
        markers=frozenset(_MARKER.findall(above)),
        negated=frozenset(word for before, word in pairwise(tokens) if before == "non"),
        numerator=frozenset(split_words(above) if below else ()),
        denominator=frozenset(split_words(below[0]) if below else ()),
        addends=tuple(frozenset(split_words(part)) for part in parts) if len(parts) > 1 else (),
    )
