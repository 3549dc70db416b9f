"""What one field of a row says by itself: its name, its panel or its specimen."""

import re
from functools import lru_cache
from typing import NamedTuple

from catalogs.loinc.cues import BITS, BLOODS, METHOD, SCALE, SPECIMEN, TIME, is_generic, prefix_cues, read_cues
from catalogs.loinc.draw_times import draw_minutes
from catalogs.loinc.structure import Structure, parse_structure
from catalogs.loinc.text import words

MOST_WORDS, MOST_LETTERS = 40, 300
# "Mouse urine", "Horse hair", "Fish" and "Date" are allergens.
_NO_CUE_IN_AN_ALLERGEN = SPECIMEN & ~BLOODS | BITS["method.fish"] | BITS["qualifier.nucleic_acid"] | BITS["role.date"]
_COMPARISON = re.compile(r"[<>]|(?<=\w)[+-](?!\s*\w)|(?<=\d)\+")


class Text(NamedTuple):
    tokens: tuple[str, ...]
    key: str  # equal for texts that differ only in case, spacing and punctuation
    stated: int
    cues: int  # stated, or hinted at
    generic: bool
    minutes: int | None  # after a challenge
    structure: Structure
    prefix: str  # the first token, if it names the specimen and not the analyte


@lru_cache(maxsize=200_000)
def read_text(text: str) -> Text:
    tokens = words(text)
    system = prefix_cues(text, tokens)
    stated, hinted = read_cues(tokens[bool(system) : MOST_WORDS])
    hinted = system or hinted
    if stated & BITS["qualifier.ige"]:
        stated &= ~_NO_CUE_IN_AN_ALLERGEN
    every = stated | (hinted & ~SPECIMEN if stated & SPECIMEN else hinted)
    prefix = tokens[0] if system else ""
    structure = parse_structure(text[len(prefix) :][:MOST_LETTERS])
    return Text(
        tuple(tokens[:MOST_WORDS]),
        _key(text, tokens),
        stated,
        every,
        is_generic(tokens),
        draw_minutes(text),
        structure,
        prefix,
    )


def read_as(typed: str, meant: str) -> Text:
    """A translation or an expansion may be rough, so the words as typed still say which rows are the same."""
    return read_text(typed) if typed == meant else read_text(meant)._replace(key=_key(typed, words(typed)))


def _key(text: str, tokens: list[str]) -> str:
    """The signs in "CD4+" and "CD4-", or "<5" and ">5", are part of a name."""
    return " ".join(tokens + _COMPARISON.findall(text)) or text.strip()


@lru_cache(maxsize=200_000)
def analyte_words(tokens: tuple[str, ...]) -> str:
    """A name without its words for specimen, method, scale and timing."""
    return " ".join([t for t in tokens if not read_text(t).stated & (SPECIMEN | METHOD | SCALE | TIME)] or tokens)
