"""Whether a corrected unit is written in UCUM."""

import re
from functools import cache, lru_cache
from typing import Any

MAX_UNIT_LENGTH = 200

# UCUM accepts the first few, and means kelvin, gauss and tesla by them.
_LAB_SPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\s+(?![^{]*\})", ""),
        (r"[µμ]|\bmc(?=[glL]\b|mol\b|IU\b)", "u"),
        (r"^K/(?=u[lL]$|mm3$)", "10*3/"),
        (r"^M/(?=u[lL]$|mm3$)", "10*6/"),
        (r"^G/(?=[lL]$)", "10*9/"),
        (r"^T/(?=[lL]$)", "10*12/"),
        (r"^[x×]10[*^Ee](?=\d)|^10[Ee](?=\d)", "10*"),
        (r"(?<![\[{])IU\b", "[IU]"),
        (r"Eq\b", "eq"),
        (r"Osm\b", "osm"),
        (r"mmHg", "mm[Hg]"),
        (r"/(?i:([hl]pf))$", lambda found: f"/[{found[1].upper()}]"),
        (r"/24h(rs?)?$", "/(24.h)"),
        (r"\bhrs?$", "h"),
        (r"\bsec$", "s"),
    )
]
_LOOKS_LIKE_A_COUNT = re.compile(r"K/(u[lL]|mm3)|[GT]/[lL]")


@lru_cache(maxsize=10_000)
def ucum_fault(unit: str) -> str:
    """Why this cannot be a corrected unit, or nothing."""
    if not unit or (_is_ucum(unit) and not _LOOKS_LIKE_A_COUNT.fullmatch(unit)):
        return ""
    respelled = unit[:MAX_UNIT_LENGTH]
    for pattern, replacement in _LAB_SPELLINGS:
        respelled = pattern.sub(replacement, respelled)
    if _LOOKS_LIKE_A_COUNT.fullmatch(unit):
        return f"In UCUM, “{unit}” is a temperature or a magnetic field per volume. For a count, write {respelled}."
    if respelled != unit and _is_ucum(respelled):
        return f"“{unit[:40]}” is not a UCUM unit. Did you mean {respelled}?"
    return f"“{unit[:40]}” is not a UCUM unit, as mg/dL, umol/L, 10*3/uL, [IU]/L and {{ratio}} are."


def _is_ucum(unit: str) -> bool:
    from ucumvert import InvalidUcumError, parse_ucum  # late, since few calls need it and it loads slowly

    try:
        return len(unit) <= MAX_UNIT_LENGTH and parse_ucum(unit, _parser()) is not None
    except InvalidUcumError:
        return False


@cache
def _parser() -> Any:
    from ucumvert import get_ucum_parser

    return get_ucum_parser()
