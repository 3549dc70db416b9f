"""What a row itself says, which no rule may beat."""

from functools import lru_cache
from typing import Any

from catalogs.loinc.cues import METHOD, method_cues
from catalogs.loinc.index import Term
from catalogs.loinc.text import words
from predictions.engine.catalog import WEIGHED_IN_SI
from predictions.engine.checks.base import SIGNS, Check
from predictions.engine.checks.registry import CHECKS
from predictions.engine.house_rules.rule import MOLAR, Axis, Rule
from predictions.engine.house_rules.siblings import SERUM
from predictions.engine.ranking.axis_features import HINTED_PROPERTIES
from predictions.engine.reading.fields import read_text
from predictions.engine.reading.rows import Reading, read_row
from predictions.engine.records import Row

WHOLE_BLOOD_PANELS = frozenset(words("gas gases ABG VBG POC POCT iSTAT"))  # nobody spins these tubes


def allows(row: Row, rule: Rule, code: Term, sibling: Term) -> bool:
    """Whether the sibling that the rule prefers fits the row as well as the code does, on every point."""
    # A panel's name only hints at a method, so a rule for that very panel knows better.
    heeds_panel = not (rule.scope.panel and rule.axis == Axis.METHOD)
    reading, facts = _read(row, heeds_panel)
    for check, fact in zip(CHECKS, facts, strict=True):
        if (sign := _sign(check, fact, sibling)) < 0 or sign < _sign(check, fact, code):
            return False
    if _is_hinted(reading, code) and not _is_hinted(reading, sibling):
        return False
    match rule.axis:
        case Axis.METHOD:
            named = reading.term.stated & METHOD
            names_another = named and sibling.method and not named & method_cues(sibling.method)
            return not names_another and not _spells_out(reading, code, sibling)
        case Axis.SYSTEM if sibling.system in SERUM and code.system.startswith("Bld"):
            if not rule.scope.panel and not WHOLE_BLOOD_PANELS.isdisjoint(words(row.panel)):
                return False
        case Axis.TIME:
            return not reading.timing or _sign_on("time", facts, sibling) > 0
        case Axis.PROPERTY if rule.preferred == MOLAR:
            return not WEIGHED_IN_SI.search(code.component)
    return not _spells_out(reading, code, sibling)


@lru_cache(maxsize=4_096)
def _read(row: Row, heeds_panel: bool) -> tuple[Reading, tuple[Any, ...]]:
    reading = read_row(row)
    if not heeds_panel:
        reading = reading._replace(methods=reading.term.cues & METHOD)
    return reading, tuple(check.of_row(reading) for check in CHECKS)


def _sign(check: Check, fact: Any, term: Term) -> int:
    return _judged(check, fact, *(getattr(term, name) for name in check.columns))


@lru_cache(maxsize=100_000)
def _judged(check: Check, fact: Any, *values: str) -> int:
    return SIGNS[check.judge(fact, check.of_code(*values))[0]]


def _sign_on(axis: str, facts: tuple[Any, ...], term: Term) -> int:
    return max(_sign(check, fact, term) for check, fact in zip(CHECKS, facts, strict=True) if check.axis == axis)


def _is_hinted(reading: Reading, term: Term) -> bool:
    """By a word such as "titer" or "%"."""
    return any(reading.term.cues & cue and term.property in suited for cue, suited in HINTED_PROPERTIES.items())


def _spells_out(reading: Reading, code: Term, sibling: Term) -> bool:
    """Whether the row has a word of the code's method or system that the checks do not know, such as "Westergren"."""
    said = {*reading.term.tokens, *words(reading.row.method), *reading.specimen.tokens}
    return not said.isdisjoint(_own_words(code) - _own_words(sibling))


@lru_cache(maxsize=50_000)
def _own_words(term: Term) -> frozenset[str]:
    unknown = (word for word in words(f"{term.method} {term.system}") if not read_text(word).cues)
    return frozenset(unknown) - frozenset(words(term.component))
