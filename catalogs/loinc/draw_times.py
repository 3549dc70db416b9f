"""When a specimen was drawn, counted from a meal, a dose or another challenge."""

import re

from catalogs.loinc.notation import standard_notation

BASELINE = 0  # fasting, or before the challenge

_AMOUNT = r"(?<![\w./])(\d{0,6}\.\d+|\d{1,6})"
_DURATION = re.compile(_AMOUNT + r"[ -]?(?:(h|hrs?|hours?)(?:pp|pc)?\b|(m|mins?|minutes?)\b|('))(?!\w)")
_COUNTED_FROM_ZERO = re.compile(r"(?:\b(?:t|time) ?[=+]? ?|\s\+)(0|15|30|45|60|90|120|150|180)\b(?! ?[hm])")
_SPELLED_OUT = re.compile(r"\b(half|one|two|three|four|five|six)[ -](?:an )?(?:hrs?|hours?)\b")
_HOURS = {"half": 0.5, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6}
_BEFORE = re.compile(r"\b(baseline|basal|fasting|fbs|cfst|pre(?! (?:or|b|beta|albumin)\b)(?![-\w]))")
_FAST = re.compile(r"\d+ ?h(?:rs?|ours?)? (?=cfst|fast)")  # "post 12H CFst" is a fast, not a draw after 12 hours
_MINUS = re.compile(r"(?:[ (]-|\bminus )$")  # "TSH -30 min", unlike "TSH - 30 min" and "TSH-30 min"
_SHORTEST_COLLECTION = 12 * 60  # "24 hr" nearly always says how long urine was collected


def draw_minutes(text: str, *, may_be_collected: bool = True) -> int | None:
    """The minutes after the challenge, negative before it, in a local name or in LOINC's wording. None if unsaid."""
    text = _FAST.sub("", standard_notation(text))
    if found := _DURATION.search(text):
        minutes = round(float(found[1]) * (60 if found[2] else 1))
        if minutes < _SHORTEST_COLLECTION or not may_be_collected:
            is_before = " pre " in text[found.end() :] or _MINUS.search(text[: found.start()])
            return -minutes if is_before else minutes
    if found := _COUNTED_FROM_ZERO.search(text):
        return int(found[1])
    if found := _SPELLED_OUT.search(text):
        return round(60 * _HOURS[found[1]])
    return BASELINE if _BEFORE.search(text) else None


def describe_minutes(minutes: int) -> str:
    if minutes == BASELINE:
        return "fasting or baseline"
    if minutes < 0:
        return f"{describe_minutes(-minutes)} before"
    return f"{minutes} minutes" if minutes % 60 else f"{minutes // 60} hour{'s' * (minutes > 60)}"
