"""Every check of a code against a source term. One registry serves the ranker, the lanes, the screen and the audit."""

from collections.abc import Sequence

import numpy as np

from catalogs.loinc.index import LoincIndex, Term
from predictions.engine.checks.axes import OrderOrResult, Qualifiers, Status, Timing
from predictions.engine.checks.base import Check, Judgement, Outcome, Verdict
from predictions.engine.checks.draws import BeforeOrAfter, ChallengeDose, DrawTime, SpecimenNumber
from predictions.engine.checks.marks import Adjustment, Antibody, Opposites, RowRole, Signs, WhoseSpecimen
from predictions.engine.checks.methods import Method
from predictions.engine.checks.names import CONFLICT_WORDS, NO_CONFLICT, NameComparison
from predictions.engine.checks.quantities import CountOrRatio, Scale, UnitAndProperty
from predictions.engine.checks.specimens import SpecimenAndSystem
from predictions.engine.parallel import BATCH_ROWS
from predictions.engine.reading.row_words import RowWords
from predictions.engine.reading.rows import Reading, read_row
from predictions.engine.records import Row

CHECKS = (
    *(Status(), OrderOrResult(), UnitAndProperty(), Timing(), SpecimenAndSystem(), Scale(), Qualifiers(), Method()),
    *(CountOrRatio(), Signs(), Opposites(), DrawTime(), ChallengeDose(), BeforeOrAfter(), SpecimenNumber()),
    *(Antibody(), WhoseSpecimen(), Adjustment(), RowRole()),
)
COMPONENT = "component"  # the id of the check of the names
_UNKNOWN_CODE = Outcome(
    Status.id, Status.name, Status.axis, Verdict.CONFLICTS, "The code is not in this LOINC release."
)
_NOT_NAMED: Judgement = Verdict.UNKNOWN, "The row does not name the whole component."


def check_code(index: LoincIndex, row: Row, code: str) -> list[Outcome]:
    return check_codes(index, row, [code])[code]


def check_codes(index: LoincIndex, row: Row, codes: Sequence[str]) -> dict[str, list[Outcome]]:
    return dict(zip(codes, _check(index, [read_row(row)], [codes]), strict=True))


def check_pairs(index: LoincIndex, pairs: Sequence[tuple[Row, str]]) -> list[list[Outcome]]:
    """As `check_code` for each row and its code, but many times quicker, since the names are compared together."""
    return [
        outcomes
        for batch in (pairs[start : start + BATCH_ROWS] for start in range(0, len(pairs), BATCH_ROWS))
        for outcomes in _check(index, [read_row(row) for row, _ in batch], [[code] for _, code in batch])
    ]


def conflict_details(reading: Reading, term: Term, name_conflict: int) -> list[str]:
    """What speaks against a code, for a caller that has compared the names already."""
    judgements = [_judge(check, reading, term) for check in CHECKS]
    details = [detail for verdict, detail in judgements if verdict == Verdict.CONFLICTS]
    return details if name_conflict == NO_CONFLICT else [*details, _in_words(name_conflict, term.long_name)]


def _check(index: LoincIndex, readings: Sequence[Reading], codes: Sequence[Sequence[str]]) -> list[list[Outcome]]:
    """Each row has equally many codes. The outcomes are of the first row's codes, then of the second's, and so on."""
    names = _compare_names(index, readings, codes)
    return [
        [
            *(Outcome(check.id, check.name, check.axis, *_judge(check, reading, term)) for check in CHECKS),
            Outcome(COMPONENT, "Component", "component", *names.get((row, column), _NOT_NAMED)),
        ]
        if (term := index.term(code))
        else [_UNKNOWN_CODE]
        for row, reading in enumerate(readings)
        for column, code in enumerate(codes[row])
    ]


def _judge(check: Check, reading: Reading, term: Term) -> Judgement:
    return check.judge(check.of_row(reading), check.of_code(*(getattr(term, name) for name in check.columns)))


def _compare_names(
    index: LoincIndex, readings: Sequence[Reading], codes: Sequence[Sequence[str]]
) -> dict[tuple[int, int], Judgement]:
    """By row and column of `codes`. Only the words of the codes that can be suggested are known."""
    places = np.array([[index.position.get(code, len(index)) for code in own] for own in codes], np.int64)
    is_known = places < index.suggestable
    if not is_known.any():
        return {}
    names = NameComparison(RowWords.of(index, readings), places * is_known)
    conflicts, is_named = names.first_conflict(), names.is_named
    judgements = {}
    for row, column in np.argwhere(is_known).tolist():
        if (conflict := conflicts[row, column]) != NO_CONFLICT:
            long_name = index.column("long_name")[places[row, column]]
            judgements[row, column] = Verdict.CONFLICTS, _in_words(conflict, long_name)
        elif is_named[row, column]:
            judgements[row, column] = Verdict.AGREES, "The row names the whole component."
    return judgements


def _in_words(name_conflict: int, long_name: str) -> str:
    return [*CONFLICT_WORDS.values()][name_conflict].format(component=f"“{long_name.partition(' [')[0]}”")
