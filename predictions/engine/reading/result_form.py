"""What a row's result type, sample answers and reference range say of the form of its results."""

import re
from functools import lru_cache

from catalogs.loinc.cues import BITS
from catalogs.loinc.notation import fold

_TITER = re.compile(r"\b1 ?: ?\d|\btit(er|re)")
_PRESENCE = re.compile(r"\b(pos|neg|positive|negative|(non)?reactive|detected|present|absent|immune|equivocal|trace)\b")
_NUMBERS = re.compile(r"[<>=≤≥ ]*-?\d[\d.,]*(?![\d.,]*\+)")
_RANGE_UNIT = re.compile(r"\d +([^\W\d]\S*/\S+|%)$")
# The words are those of laboratory systems, and the capitals HL7's value types.
_NUMERIC_TYPES = frozenset({"nm", "sn", "num", "number", "numeric", "numerical", "quantity", "quantitative", "qn"})
_PRESENCE_TYPES = frozenset({"qualitative", "ordinal", "ord", "pos/neg", "boolean"})


@lru_cache(maxsize=50_000)
def result_scale(result_type: str, answers: str, reference_range: str) -> int:
    """A scale cue, or 0. The answers lead: a screen's range is often its cut-off, and its type merely "text"."""
    for text in map(fold, (answers, reference_range)):
        is_presence, is_number = bool(_PRESENCE.search(text)), bool(_NUMBERS.match(text))
        if _TITER.search(text):
            return BITS["scale.titer"]
        if is_presence and not re.search(r"\d(?!\+)", text):
            return BITS["scale.qualitative"]
        if is_number and not is_presence and fold(result_type).strip() not in _PRESENCE_TYPES:
            return BITS["scale.quantitative"]
    named = fold(result_type).strip()
    return BITS["scale.quantitative"] * (named in _NUMERIC_TYPES) | BITS["scale.qualitative"] * (
        named in _PRESENCE_TYPES
    )


def range_unit(reference_range: str) -> str:
    """The unit of "3.5-5.1 mmol/L"."""
    return found[1] if (found := _RANGE_UNIT.search(reference_range.strip())) else ""
