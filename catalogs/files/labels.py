"""The LOINC column of a user's file: a code, EXCLUDED, or something that leaves the row open."""

import re
from collections.abc import Callable, Collection
from datetime import date, timedelta

from catalogs.files.numbers import is_missing

EXCLUDED = "EXCLUDED"

_NOT_APPLICABLE = {"n/a", "na", "not applicable"}
_CODE = re.compile(r"0*(\d{1,7})\s*[-‐‑‒–—−]\s*(\d)", re.ASCII)
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep"]  # a check digit is at most 9
_SHORT_DATE = re.compile(r"([a-z]{3})[- ](\d\d)|(\d\d)-([a-z]{3})", re.ASCII)
_EXCEL_DAY_ZERO = date(1899, 12, 30)
# Excel reads 1751-7 as the first of July 1751, and writes that back in the user's own way.
_FIRST_OF_MONTH = [
    re.compile(pattern + r"(?:[ T]0?0:00(?::00)?)?", re.ASCII)
    for pattern in (
        r"(?P<year>\d{4})[-/]0?(?P<month>\d)[-/]0?1",
        r"0?(?P<month>\d)[-/.]0?1[-/.](?P<year>\d{4})",
        r"0?1[-/.]0?(?P<month>\d)[-/.](?P<year>\d{4})",
    )
]


def is_not_applicable(text: str) -> bool:
    return text.casefold() in _NOT_APPLICABLE


def check_digit(number: str) -> int:
    """LOINC's mod-10 check digit."""
    digits = (int(digit) * (2 - place % 2) for place, digit in enumerate(reversed(number)))
    return -sum(digit // 10 + digit % 10 for digit in digits) % 10


def read_labels(
    texts: Collection[str], *, na_is_excluded: bool | None, existing: Callable[[Collection[str]], set[str]]
) -> dict[str, tuple[str, str]]:
    """For each cell: its code or EXCLUDED, empty if it has neither, and a note if the user should know its fate."""
    # A few old codes have a wrong check digit, so the release has the last word.
    doubtful = {
        code
        for text in texts
        for code in (*filter(_fails_check, _written_codes(text)), *_codes_behind_short_date(text))
    }
    released = existing(doubtful) if doubtful else set()
    return {text: _read_label(text, na_is_excluded, released) for text in texts}


def _read_label(text: str, na_is_excluded: bool | None, released: set[str]) -> tuple[str, str]:
    if text.upper() == EXCLUDED or (na_is_excluded and is_not_applicable(text)):
        return EXCLUDED, ""
    if na_is_excluded is None and is_not_applicable(text):
        return "", f"“{text}” leaves the row open. If it means that no code is needed, set na_is_excluded."
    if is_missing(text) or is_not_applicable(text):
        return "", ""
    found = [code for code in _written_codes(text) if code in released or not _fails_check(code)]
    if _CODE.fullmatch(text):
        return (found[0], "") if found else ("", f"“{text[:40]}” is mistyped: its check digit is wrong.")
    if possible := _codes_behind_short_date(text):
        found = sorted(released.intersection(possible))
        if len(found) != 1:
            choices = f" It could be {', '.join(found)}." if found else ""
            return "", f"“{text}” is a code that a spreadsheet turned into a date, losing some of its digits.{choices}"
    if found:
        return found[0], f"A spreadsheet had turned {found[0]} into the date “{text}”."
    return "", f"“{text[:40]}” is not a LOINC code."


def _fails_check(code: str) -> bool:
    number, digit = code.split("-")
    return check_digit(number) != int(digit)


def _written_codes(text: str) -> list[str]:
    """What the text says as a code, or as a whole date that a spreadsheet made of one, whatever its check digit."""
    if code := _CODE.fullmatch(text):
        return [f"{code[1]}-{code[2]}"]
    codes = [f"{found['year']}-{found['month']}" for form in _FIRST_OF_MONTH if (found := form.fullmatch(text))]
    if re.fullmatch(r"-?\d{1,7}", text, re.ASCII) and -328_000 < int(text) < 2_958_000:  # the years 1002 to 9998
        day = _EXCEL_DAY_ZERO + timedelta(days=int(text))
        could_lack_hyphen = text.isdigit() and check_digit(text[:-1]) == int(text[-1])
        if day.day == 1 and not could_lack_hyphen:
            codes.append(f"{day.year}-{day.month}")
    return codes


def _codes_behind_short_date(text: str) -> list[str]:
    """`Jul-51` keeps the check digit and the last two digits before it. Any century may have been lost."""
    if not (found := _SHORT_DATE.fullmatch(text.lower())) or (name := found[1] or found[4]) not in _MONTHS:
        return []
    month, year = _MONTHS.index(name) + 1, int(found[2] or found[3])
    return [f"{100 * century + year}-{month}" for century in (0, *range(10, 100))]
