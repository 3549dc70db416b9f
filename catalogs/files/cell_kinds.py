"""What a column's cells look like, for when its heading says too little."""

import re
from collections.abc import Callable, Sequence

from catalogs.files.labels import check_digit
from catalogs.files.numbers import is_missing, readings

Rows = Sequence[Sequence[str]]

_LONGEST = 60  # no cell of any of these kinds is longer
_AMOUNT = r"[x×]? ?10[\^*e]?[\d³⁶⁹¹²]+|[fpnuµμmk]?(?:g|mol|eq|val|osm|kat|i?u|e|ie)|[#km1]|cells|copies|thou|mill|ml|mm"
_PER = r"(?:100 ?)?[dmuµμ]?l|cmm|mm[3³]|[hl]pf|k?g|mg|m?mol|min|(?:24 ?)?hr?|d|day"
_UNIT = re.compile(rf"(?i)%|fl|pg|sec(?:onds)?|mm ?hg|kpa|ratio|titer|(?:{_AMOUNT})?(?:\{{\w+\}})?/(?:{_PER})\b.*")
_LOINC_CODE = re.compile(r"\d{3,7}-\d")
_RESULT_WORD = re.compile(r"(?i)(?:non|not|un)?[ -]?(?:pos|neg|(?:posit|negat|reakt|react)i[fv]\w*|detected|trace)")
_DATE = re.compile(r"\d{1,4}([-/.])\w{1,3}\1\d{2,4}(?:[ T].*)?")
_RECORD_NUMBER = re.compile(r"[A-Za-z]{0,3}-?\d[\d-]{4,}[A-Za-z]?")
_WORD = r"[^\W\d_]+(?:['’-][^\W\d_]+)?"
_SURNAME_FIRST = re.compile(rf"{_WORD}[,^] ?{_WORD}(?: \w\.?)?")
_FORENAME_FIRST = re.compile(rf"{_WORD}(?: \w\.?)? {_WORD}")


def filled_cells(rows: Rows, position: int) -> list[str]:
    return [cells[position][:_LONGEST] for cells in rows if not is_missing(cells[position])]


def share(cells: Sequence[str], is_of_kind: Callable[[str], object]) -> float:
    return sum(bool(is_of_kind(cell)) for cell in cells) / len(cells) if cells else 0


def is_unit(text: str) -> bool:
    """Knows the common ones, which is enough to tell a column."""
    return bool(_UNIT.fullmatch(text))


def is_loinc_code(text: str) -> bool:
    return bool(_LOINC_CODE.fullmatch(text)) and check_digit(text[:-2]) == int(text[-1])


def is_number(text: str) -> bool:
    return bool(readings(text))


def is_result(text: str) -> bool:
    """A number, with or without its unit, or a word such as Positive."""
    number, _, unit = text.partition(" ")
    return is_number(text) or (is_number(number) and is_unit(unit)) or bool(_RESULT_WORD.fullmatch(text))


def is_measured(text: str) -> bool:
    """A result that could not be a count or an id."""
    return is_result(text) and not any(value.is_integer() for value in readings(text).values())


def is_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text))


def is_record_number(text: str) -> bool:
    return bool(_RECORD_NUMBER.fullmatch(text))


def is_surname_first(text: str) -> bool:
    return bool(_SURNAME_FIRST.fullmatch(text))


def is_like_a_persons_name(text: str) -> bool:
    """So is “Uric Acid”, but nearly every cell of a column is so only if it names people."""
    return text[:1].isupper() and bool(_SURNAME_FIRST.fullmatch(text) or _FORENAME_FIRST.fullmatch(text))
