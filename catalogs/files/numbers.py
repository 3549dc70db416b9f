"""Counts and result values, as people in any country write them."""

import math
import re
import unicodedata
from collections.abc import Iterable

from catalogs.files.cells import DATABASE_BLANKS

MAX_COUNT = 10**12

_MISSING = DATABASE_BLANKS | {"na", "n/a", "nan", "none", "-", "–", "—", ".", "unknown"}
_DECORATION = re.compile(r"^[<>≤≥~]=?|[\s'’%]")  # a bound such as <10 is read as 10
_GROUPED = r"(?:\d*|[1-9]\d{{0,2}}(?:{0}\d{{2,3}})*{0}\d{{3}})"
_NUMBER = {
    ".": re.compile(rf"[+-]?{_GROUPED.format(',')}(?:\.\d*)?(?:[eE][+-]?\d+)?", re.ASCII),
    ",": re.compile(rf"[+-]?{_GROUPED.format('[.]')}(?:,\d*)?(?:[eE][+-]?\d+)?", re.ASCII),
}


def is_missing(text: str) -> bool:
    return text.casefold() in _MISSING


def readings(text: str) -> dict[str, float]:
    """The number that the text is under each decimal mark that makes sense of it: `1,234` has two, `4,5` one."""
    if len(text) < 16 and text.isdecimal():
        return dict.fromkeys(".,", float(text))
    bare = _DECORATION.sub("", unicodedata.normalize("NFKC", text[:100])).replace("−", "-")
    values = {}
    for mark, other in (".,", ",."):
        if _NUMBER[mark].fullmatch(bare) and re.match(r"[+-]?[.,]?\d", bare):
            values[mark] = float(bare.replace(other, "").replace(mark, "."))
    return {mark: value for mark, value in values.items() if math.isfinite(value)}


def evident_mark(numbers: Iterable[dict[str, float]]) -> str:
    """The decimal mark that these readings prove, if they prove exactly one."""
    proven = {mark for values in numbers if len(values) == 1 for mark in values}
    return proven.pop() if len(proven) == 1 else ""


def as_count(values: dict[str, float], mark: str) -> int | None:
    """A count is whole, so `1,234` and `1.234` are both thousands; only `12.000` needs the file's decimal mark."""
    whole = {key: int(value) for key, value in values.items() if value.is_integer() and 0 <= value <= MAX_COUNT}
    return whole.get(mark, max(whole.values(), default=None))
