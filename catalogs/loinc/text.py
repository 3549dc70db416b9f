"""Laboratory text as words, and what its shorthand stands for."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from pathlib import Path

from catalogs.loinc.notation import standard_notation

DATA = Path(__file__).parent / "data"
LONGEST_PHRASE = 4

Glossary = dict[str, list[list[str]]]  # each known phrase, without its spaces, and its meanings in LOINC's words

_WORD = re.compile(r"\d+\.\d+(?![^\W_])|[^\W_]+|[%#]")
# After capitals only a few words are sure, since drugs are written as in "HYDROcodone".
_CAMEL_CASE = re.compile(
    r"([A-Z][a-z]{2,}(?=[A-Z])|[A-Z\d]{2}(?=Ig[AEGM]|Abs|Count|Ratio|Level|Total|Free|Index|Screen|Titer|Percent)|"
    r"Ig[AEGM](?=[A-Z][a-z]))"
)
_LEADING_ZEROS = re.compile(r"(?<![\d.])0+(?=\d)")


def split_camel_case(text: str) -> str:
    """There are two words in "PltClump", but one in "HBsAg" and in "mIU"."""
    return _CAMEL_CASE.sub(lambda word: f"{word[1]} ", text)


def words(text: str) -> list[str]:
    return split_words(standard_notation(text))


def split_words(standard: str) -> list[str]:
    """Of a text in standard notation. `%` and `#` count as words: they tell a fraction from a count."""
    return _WORD.findall(_LEADING_ZEROS.sub("", standard) if "0" in standard else standard)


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
    return _glossary("shorthand.txt", "brands.txt", "synonyms.txt")


@cache
def translations() -> Glossary:
    return _glossary("translations.txt")


def _glossary(*names: str) -> Glossary:
    meanings: Glossary = {}
    for meaning, spellings in chain.from_iterable(map(definitions, names)):
        for spelling in dict.fromkeys("".join(words(spelling)) for spelling in spellings):
            meanings.setdefault(spelling, []).append(words(meaning))
    return meanings
