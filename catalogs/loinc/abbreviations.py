"""Abbreviations whose meaning their context settles: PCT is procalcitonin, but in a blood count plateletcrit."""

import re
from functools import cache
from typing import NamedTuple

from catalogs.loinc.cues import read_cues
from catalogs.loinc.text import definitions, words
from catalogs.loinc.units import Unit, read_unit

_WORD = re.compile(r"(?:[a-z]\.)+[a-z]\b|ca\+\+|[^\W_]+", re.IGNORECASE)  # the P of "T.P." is no word


class Sense(NamedTuple):
    meaning: str
    beside_words: tuple[str, ...]  # each after a space, and before one if it is too short to be the start of a word
    in_units: frozenset[str]


def expand_abbreviations(name: str, context: str, unit: Unit) -> str:
    """The name, with each abbreviation spelled out that its other words, the context or the unit settles."""
    if (senses := _senses()).keys().isdisjoint(name_words := words(name)):
        return name
    nearby = f" {' '.join([*name_words, *words(context)])} "

    # A unit tells what the whole name measures, so it settles only an abbreviation that stands for all of that.
    stands_alone = sum(not read_cues([word])[0] or word in senses for word in name_words) == 1
    units = unit.spellings if stands_alone else frozenset()

    def spelled_out(word: re.Match[str]) -> str:
        for sense in senses.get(word[0].lower(), ()):
            if sense.in_units & units or any(map(nearby.__contains__, sense.beside_words)):
                return sense.meaning
        return word[0]

    return _WORD.sub(spelled_out, name)


@cache
def _senses() -> dict[str, list[Sense]]:
    senses: dict[str, list[Sense]] = {}
    for sense, clues in definitions("contexts.txt"):
        abbreviation, meaning = sense.split(": ")
        units = [clue for clue in clues if "/" in clue or clue == "%"]
        in_units = frozenset(spelling for unit in units for spelling in read_unit(unit).spellings)
        beside_words = tuple(f" {clue}" if len(clue) > 3 else f" {clue} " for clue in clues if clue not in units)
        senses.setdefault(abbreviation, []).append(Sense(meaning, beside_words, in_units))
    return senses
