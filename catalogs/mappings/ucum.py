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
_SYMBOL = re.compile(r"\{[^}]*\}|(?:[A-Za-z]|\[[^]]*\])+")  # or an annotation, inside which nothing counts
# In another letter case, these are other units: G is gauss, Pg petagram, ML megalitre and u an atom's mass.
_LAB_SYMBOLS = {
    (prefix + unit).lower(): prefix + unit
    for unit in ("g", "L", "mol", "eq", "osm", "kat", "U", "[IU]")
    for prefix in ("", "k", "d", "m", "u", "n", "p", "f")
} | {"h": "h", "s": "s", "mm": "mm"}
_ALSO_RIGHT = re.compile(r"[kdmunpf]?(l|\[iU\])")
# UCUM has each of these too, as picohenry, phot, astronomical unit, exa-unit, coulomb and farad.
_FALSE_FRIENDS = {"pH": "[pH]", "ph": "[pH]", "AU": "[arb'U]", "EU": "{EU}", "C": "Cel", "F": "[degF]"}
# UCUM works from left to right, so mg/24.h is mg·h/24.
_DIVISOR_PRODUCT = re.compile(r"/(\d+|[A-Za-z]+)(\.[^/(){}]+)(?![^{]*\})")


@lru_cache(maxsize=10_000)
def ucum_fault(unit: str) -> str:
    """Why this cannot be a corrected unit, or nothing."""
    if not unit:
        return ""
    respelled = unit[:MAX_UNIT_LENGTH]
    for pattern, replacement in _LAB_SPELLINGS:
        respelled = pattern.sub(replacement, respelled)
    if _LOOKS_LIKE_A_COUNT.fullmatch(unit):
        return f"In UCUM, “{unit}” is a temperature or a magnetic field per volume. For a count, write {respelled}."
    if _is_ucum(unit):
        if (meant := _as_meant(unit)) == unit:
            return ""
        return f"UCUM reads “{unit[:40]}” as another unit than a laboratory does. Did you mean {meant}?"
    if _is_ucum(meant := _as_meant(respelled)):
        return f"“{unit[:40]}” is not a UCUM unit. Did you mean {meant}?"
    return f"“{unit[:40]}” is not a UCUM unit, as mg/dL, umol/L, 10*3/uL, [IU]/L and {{ratio}} are."


def _as_meant(unit: str) -> str:
    """The unit that a laboratory means, where UCUM would take its spelling for another."""

    def usual(found: re.Match[str]) -> str:
        symbol = found[0]
        if _ALSO_RIGHT.fullmatch(symbol):
            return symbol
        return _FALSE_FRIENDS.get(symbol) or _LAB_SYMBOLS.get(symbol.lower(), symbol)

    unit = re.sub(r"/1\.73\.?m2", "/{1.73_m2}", unit)  # UCUM has no decimal point
    return _DIVISOR_PRODUCT.sub(r"/(\1\2)", _SYMBOL.sub(usual, unit))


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
