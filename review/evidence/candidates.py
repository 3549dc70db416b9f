"""Candidate codes laid out against a row, axis by axis."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from catalogs.loinc.index import LoincIndex, Term
from catalogs.mappings.targets import Target
from catalogs.models import EXCLUDED, Mapping, SourceTerm
from predictions.engine.checks.axes import Qualifiers
from predictions.engine.checks.base import Outcome, Verdict
from predictions.engine.checks.registry import check_codes, check_pairs
from predictions.engine.reading.rows import read_row
from predictions.engine.records import VOTER_NAMES, Row
from predictions.models import Prediction
from predictions.predicting.engine_rows import engine_row
from review.queue.base import Advice

AXES = ("component", "property", "time", "system", "scale", "method")
# What most codes have, and what a row that says nothing is taken to mean. A question mark on these would be noise.
USUAL = {"time": "Pt", "method": ""}
LISTED = 9  # candidates: one for each digit key


class Cell(NamedTuple):
    """One axis of one code."""

    axis: str
    verdict: str  # agrees, conflicts or unknown; empty where neither the row nor the code says anything special
    detail: str
    pieces: Sequence[tuple[str, bool]] = ()  # its text, and whether each piece differs from the leading code's


class Option(NamedTuple):
    """A code that the row could be mapped to."""

    term: Term
    cells: list[Cell]
    conflicts: list[str]
    agreements: list[str]
    probability: float | None

    @property
    def is_component_named(self) -> bool:
        return self.cells[AXES.index("component")].verdict == "agrees"

    @property
    def standing(self) -> tuple[int, int]:
        """Sorts the codes that suit the row best first."""
        return len(self.conflicts), -sum(cell.verdict == "agrees" for cell in self.cells)


class Vote(NamedTuple):
    voter: str
    code: str  # empty when the voter abstained
    name: str
    agrees: bool


def mapping_conflicts(index: LoincIndex, term: SourceTerm, target: Target | Mapping) -> list[str]:
    """What the checks have against this target for the row, once its specimen and unit are corrected."""
    return conflicts_by_term(index, [(term, target)])[term.pk]


def conflicts_by_term(
    index: LoincIndex, targets: Sequence[tuple[SourceTerm, Target | Mapping]]
) -> dict[int, list[str]]:
    """As `mapping_conflicts`, for many rows at once."""
    pairs = {term.pk: (engine_row(term, target), target.code) for term, target in targets if target.code != EXCLUDED}
    checked = dict(zip(pairs, check_pairs(index, list(pairs.values())), strict=True))
    return {term.pk: _conflicts(checked.get(term.pk, [])) for term, _ in targets}


def candidate_codes(preset: Mapping | None, prediction: Advice | None) -> list[str]:
    """The codes to list for a row: the one it has or is to follow, the one suggested, and the other candidates."""
    codes = [preset.code] if preset else []
    if prediction:
        codes += [prediction.suggestion, *(code for code, _ in prediction.candidates)]
    return [code for code in dict.fromkeys(codes) if code and code != EXCLUDED][:LISTED]


def options(index: LoincIndex, row: Row, codes: Sequence[str], prediction: Advice | None = None) -> list[Option]:
    """Those of the codes that the release has, checked against the row and compared with the first of them."""
    return compared_with_first(checked_options(index, row, codes, prediction))


def compared_with_first(listed: Sequence[Option]) -> list[Option]:
    def marked(cell: Cell, term: Term) -> Cell:
        texts = (getattr(each, cell.axis) or "—" for each in (term, listed[0].term))
        return cell._replace(pieces=_compared(*texts))

    return [option._replace(cells=[marked(cell, option.term) for cell in option.cells]) for option in listed]


def checked_options(
    index: LoincIndex, row: Row, codes: Sequence[str], prediction: Advice | None = None
) -> list[Option]:
    """For sorting. Their cells get their text from `compared_with_first`, once the first is known."""
    probabilities = dict(prediction.candidates) | {prediction.suggestion: prediction.confidence} if prediction else {}
    terms = [term for code in codes if (term := index.term(code))]
    reading, laid_out = read_row(row), []
    unsaid = {"time": not (reading.timing or reading.unit.per_day), "method": not reading.methods}
    checked = check_codes(index, row, [term.code for term in terms])
    for term in terms:
        outcomes = checked[term.code]
        cells = [_cell(axis, term, outcomes, is_unsaid=unsaid.get(axis, False)) for axis in AXES]
        # That a code is in use is true of nearly all, and so no argument for one.
        agreements = [each.detail for each in outcomes if each.verdict == Verdict.AGREES and each.axis != "status"]
        laid_out.append(Option(term, cells, _conflicts(outcomes), agreements, probabilities.get(term.code)))
    return laid_out


def votes(index: LoincIndex, prediction: Prediction) -> list[Vote]:
    cast = [(name, prediction.votes.get(voter, "")) for voter, name in VOTER_NAMES.items()]
    return [
        Vote(name, code, term.long_name if (term := index.term(code)) else "", code == prediction.suggestion)
        for name, code in cast
    ]


def _conflicts(outcomes: Sequence[Outcome]) -> list[str]:
    return [f"{outcome.name}: {outcome.detail}" for outcome in outcomes if outcome.verdict == Verdict.CONFLICTS]


def _cell(axis: str, term: Term, outcomes: Sequence[Outcome], *, is_unsaid: bool) -> Cell:
    # That both say "IgE" is no reason to tick every allergen.
    outcomes = [each for each in outcomes if each.check != Qualifiers.id or each.verdict == Verdict.CONFLICTS]
    for verdict, label in ((Verdict.CONFLICTS, "conflicts"), (Verdict.AGREES, "agrees")):
        if found := [outcome.detail for outcome in outcomes if outcome.axis == axis and outcome.verdict == verdict]:
            return Cell(axis, label, " ".join(found))
    if is_unsaid and getattr(term, axis) == USUAL[axis]:
        return Cell(axis, "", "")
    return Cell(axis, "unknown", next((each.detail for each in reversed(outcomes) if each.axis == axis), ""))


def _compared(text: str, leading: str) -> list[tuple[str, bool]]:
    """Marks the words that the leading text lacks; or all of them, if the difference is a word left out."""
    if text == leading:
        return [(text, False)]
    known = set(re.findall(r"\w+", leading))
    words = [word not in known for word in re.findall(r"\w+", text)]
    if all(words) or not any(words):
        return [(text, True)]
    pieces: list[tuple[str, bool]] = []
    for piece in re.findall(r"\w+|\W+", text):
        differs = piece[0].isalnum() and piece not in known
        if differs and len(pieces) > 1 and pieces[-1][0] == " " and pieces[-2][1]:  # a phrase gets one mark
            pieces[-2:] = [(f"{pieces[-2][0]} {piece}", True)]
        else:
            pieces.append((piece, differs))
    return pieces
