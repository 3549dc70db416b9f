"""The codes that the grid offers beside a suggestion, and what the checks have against them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from catalogs.loinc.index import LoincIndex
from predictions.engine.checks.base import Verdict
from predictions.engine.checks.registry import check_pairs
from predictions.engine.records import EXCLUDED, Prediction, Row

MOST_RUNNERS_UP = 5
LEAST_LIKELY = 0.02  # of those after the first, since each makes the grid's line taller


def runners_up(suggestion: str, candidates: Iterable[Any]) -> list[str]:
    others = [(code, chance) for code, chance in candidates if code != suggestion]
    has_code = suggestion not in ("", EXCLUDED)
    codes = [code for place, (code, chance) in enumerate(others) if (has_code and not place) or chance >= LEAST_LIKELY]
    return codes[:MOST_RUNNERS_UP]


def runner_up_conflicts(
    index: LoincIndex, rows: Mapping[int, Row], predictions: Mapping[int, Prediction]
) -> dict[int, dict[str, str]]:
    """By source term id, and then by code. They are stored, since checking a grid's worth would double its time."""
    offered = [
        (pk, code)
        for pk, each in predictions.items()
        for code in runners_up(each.suggestion, each.candidates)
        if code not in each.conflict_free
    ]
    checked = check_pairs(index, [(rows[pk], code) for pk, code in offered])
    conflicts: dict[int, dict[str, str]] = defaultdict(dict)
    for (pk, code), outcomes in zip(offered, checked, strict=True):
        if details := [outcome.detail for outcome in outcomes if outcome.verdict == Verdict.CONFLICTS]:
            conflicts[pk][code] = " ".join(details)
    return conflicts
