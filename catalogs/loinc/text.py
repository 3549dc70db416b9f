"""Laboratory text as words, and what its shorthand stands for."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from pathlib import Path

DATA = Path(__file__).parent / "data"
LONGEST_PHRASE = 4

Glossary = dict[str, list[list[str]]]  # each known phrase, without its spaces, and its meanings in LOINC's words

_SPELLED_OUT = str.maketrans({"µ": "u", "μ": "u", "α": " alpha ", "β": " beta ", "γ": " gamma ", "®": " ", "™": " "})
_ACCENT = re.compile("[\u0300-\u036f]")
_NOISE = re.compile(r"['’]s\b|\((?:r|tm|s)\)")
_WORD = re.compile(r"\d+\.\d+(?![^\W_])|[^\W_]+|[%#]")
_MARKERS = re.compile(r"\bcd ?\d+[a-z]?(?:[+-]?/ ?(?!100 )\d+[a-z]?\b)+")  # "CD16/56" is CD16 and CD56
_LEADING_ZEROS = re.compile(r"(?<![\d.])0+(?=\d)")


def fold(text: str) -> str:
    """Lower case with no accents."""
    text = text.lower()
    return text if text.isascii() else _ACCENT.sub("", unicodedata.normalize("NFKD", text.translate(_SPELLED_OUT)))


def words(text: str) -> list[str]:
    """`%` and `#` count as words: they tell a fraction from a count."""
    text = _MARKERS.sub(lambda run: re.sub("/ ?", " cd", run[0]), _NOISE.sub("", fold(text)))
    return _WORD.findall(_LEADING_ZEROS.sub("", text))


def phrases(tokens: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    """Each short run of tokens, as its start, its end and its letters without spaces."""
    for start in range(len(tokens)):
        joined = ""
        for end in range(start, min(start + LONGEST_PHRASE, len(tokens))):
            joined += tokens[end]
            yield start, end + 1, joined


def definitions(name: str) -> Iterator[tuple[str, list[str]]]:
    """The `meaning = spelling, spelling` lines of a data file."""
    for line in (DATA / name).read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            meaning, spellings = line.split(" = ")
            yield meaning, spellings.split(", ")


@cache
def shorthand() -> Glossary:
    return _glossary("shorthand.txt", "brands.txt")


@cache
def translations() -> Glossary:
    return _glossary("translations.txt")


def _glossary(*names: str) -> Glossary:
    meanings: Glossary = {}
    for meaning, spellings in chain.from_iterable(map(definitions, names)):
        for spelling in dict.fromkeys("".join(words(spelling)) for spelling in spellings):
            meanings.setdefault(spelling, []).append(words(meaning))
    return meanings
