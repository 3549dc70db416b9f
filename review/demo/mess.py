"""What laboratories do to names and units when they type them."""

import re
from random import Random

SHORTHAND = {
    "total": ("tot",),
    "free": ("fr",),
    "antibody": ("ab",),
    "antigen": ("ag",),
    "screen": ("scrn", "scr"),
    "count": ("ct", "cnt"),
    "blood": ("bld",),
    "cholesterol": ("chol",),
    "protein": ("prot",),
    "vitamin": ("vit",),
    "direct": ("dir",),
    "hormone": ("horm",),
    "panel": ("pnl",),
    "profile": ("prof",),
}
UNIT_SPELLINGS = {
    "10*3/uL": ("K/uL", "x10E3/uL", "10^9/L", "thou/cmm"),
    "10*6/uL": ("M/uL", "x10E6/uL", "10^12/L", "mill/cmm"),
    "/uL": ("/uL", "cells/uL", "/mm3"),
    "g/dL": ("g/dL", "gm/dL"),
    "U/L": ("U/L", "IU/L", "units/L"),
    "ug/dL": ("ug/dL", "mcg/dL", "µg/dL"),
    "ug/mL": ("ug/mL", "mcg/mL", "mg/L"),
    "umol/L": ("umol/L", "µmol/L"),
    "s": ("sec", "seconds", "s"),
    "m[IU]/L": ("mIU/L", "uIU/mL"),
    "mosm/kg": ("mOsm/kg", "mosmol/kg"),
    "[pH]": ("",),
}
DAY_SPELLINGS = ("/24 hr", "/24h", "/day")

_WORD = re.compile(r"[A-Za-z]+")
_LONG_WORD = re.compile(r"[A-Za-z]{7,}")
_UCUM_MARKS = re.compile(r"\{.*?\}|arb'|[\[\]]")


def abbreviate(text: str, dice: Random) -> str:
    def shorten(word: re.Match[str]) -> str:
        spellings = SHORTHAND.get(word[0].lower())
        return dice.choice(spellings).capitalize() if spellings else word[0]

    return _WORD.sub(shorten, text)


def mistype(text: str, dice: Random) -> str:
    """Drop, double or swap a letter of a long word."""
    if not (long_words := list(_LONG_WORD.finditer(text))):
        return text
    word = dice.choice(long_words)
    at = dice.randrange(word.start() + 2, word.end() - 1)
    first, second = text[at], text[at + 1]
    return text[:at] + dice.choice([second, first + first + second, second + first]) + text[at + 2 :]


def spell_unit(ucum: str, dice: Random) -> str:
    if ucum in UNIT_SPELLINGS:
        return dice.choice(UNIT_SPELLINGS[ucum])
    return _UCUM_MARKS.sub("", ucum).replace("/(24.h)", dice.choice(DAY_SPELLINGS))
