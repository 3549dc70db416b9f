"""The risk that a mapping is wrong, its likeliest cause, and a better code."""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from catalogs.loinc.index import LoincIndex
from mapping_workbench.common.arrays import Array
from predictions.engine.audit.conventions import is_loose_wording, is_narrower, is_other_specimen
from predictions.engine.audit.opinion import Opinion
from predictions.engine.catalog import Catalog
from predictions.engine.checks.base import Outcome, Verdict
from predictions.engine.checks.registry import check_code
from predictions.engine.fine_tuning.label_noise import (
    FAMILY_CHANCE,
    SIBLING_CHANCE,
    USUAL_ERROR_RATE,
    doubt,
    explanations,
)
from predictions.engine.ranking.axis_features import hint_signs
from predictions.engine.ranking.features import EXCLUDED_PLACE, UNLISTED_PLACE
from predictions.engine.reading.rows import read_row
from predictions.engine.records import EXCLUDED, Candidate, Example, Row

SUSPECT_FROM = 0.3
UNLISTED_CHANCE = 0.02  # that a right code which the ranker cannot recognise is the mapped one
# How many times likelier each sign is on a wrong mapping than on a right one, beyond what the ranker makes of it.
CONFLICT_ODDS, INCONSISTENCY_ODDS, VALUE_ODDS = 8.0, 4.0, 5.0
# A code that fits the row's name better is strong evidence: a mistake lands on a plausible code, not on a random one.
BETTER_FIT_CHANCE, BETTER_FIT_MARGIN = 0.6, 0.2  # the margin is a share of the name
FAR_LIKELIER, LIKELY = 100, 0.3  # odds against the mapped component, and a probability
MISREAD_CHANCE = 0.1  # that the mapping is right all the same, since the name does not mean what it seems to
CONVENTION_CHANCE = 0.05  # that a site gives a right code's look-alike on purpose, where no check refutes it
OTHER_SPECIMEN_CHANCE = 0.02  # the same, for a code of another kind of specimen
LESS_EXACT_CHANCE = 0.2  # the same, for a code that is true of the row but says less
CONFLICT_FLOOR = 0.02  # a conflict is a risk even where the ranker has nothing better to offer
# The ranker takes a mistake made throughout a site for a convention, so the unit and the name are given a say again.
CONFIRMED_ODDS = 4.0


class Cause(StrEnum):
    NONE = "none"
    STATUS = "status"
    CONFLICT = "conflict"
    INCONSISTENT = "inconsistent"
    VALUES = "values"
    DISAGREEMENT = "disagreement"


class Assessment(NamedTuple):
    risk: float  # the probability that the label is wrong
    suggestion: str  # the label itself where nothing better is known, a difference of method aside
    cause: Cause
    explanation: str
    candidates: tuple[Candidate, ...]


def judge(catalog: Catalog, mapping: Example, opinion: Opinion, rival: str, stray: str) -> Assessment:
    """`rival` is the label of identical rows, and `stray` a remark on the result values; either may be empty."""
    row, label = mapping.row, mapping.label
    number = catalog.number(label, -1)
    may_conflict = number < 0 or opinion.conflicts[opinion.labels == number].any()
    conflicts = _conflicts(catalog.index, row, label) if may_conflict else []
    codes, chances = opinion.labels[:EXCLUDED_PLACE], opinion.chances[:EXCLUDED_PLACE]
    order = np.argsort(-chances, kind="stable")[:10]
    candidates = tuple(Candidate(catalog.label(codes[p]), round(float(chances[p]), 4)) for p in order if chances[p] > 0)
    if unusable := " ".join(outcome.detail for outcome in conflicts if outcome.axis == "status"):
        named = [catalog.label(codes[place]) for place in order[:1] if opinion.named[place]]
        return Assessment(
            1.0, _replacement(catalog.index, mapping, candidates, named), Cause.STATUS, unusable, candidates
        )

    odds = CONFLICT_ODDS ** bool(conflicts) * INCONSISTENCY_ODDS ** bool(rival) * VALUE_ODDS ** bool(stray)
    if number < 0:  # a code that is never suggested, such as a clinical one: only the checks can speak
        risk, better = float(doubt(np.array(4.0), np.array(odds), USUAL_ERROR_RATE)), ""
    else:
        opinion = opinion._replace(chances=_confirmed(catalog, row, opinion))
        risk = _risk(catalog, opinion, number, odds, bool(conflicts))
        better = _better(catalog, opinion, number, is_doubted=bool(conflicts) or risk >= SUSPECT_FROM)
        if conflicts and better and not opinion.conflicts[opinion.labels == catalog.number(better, -1)].any():
            risk = max(risk, SUSPECT_FROM)
    if conflicts:
        cause, explanation = Cause.CONFLICT, " ".join(outcome.detail for outcome in conflicts)
    elif rival:
        cause, explanation = Cause.INCONSISTENT, f"Identical rows are mapped to {rival}."
    elif stray:
        cause, explanation = Cause.VALUES, stray
    elif better:
        cause = Cause.DISAGREEMENT
        explanation = f"Judged by its words and by your other mappings, this row would get {better}."
    else:
        cause, explanation = Cause.NONE, "Nothing speaks against this mapping."
    return Assessment(round(risk, 5), better or label, cause, explanation, candidates)


def _conflicts(index: LoincIndex, row: Row, label: str) -> list[Outcome]:
    outcomes = [] if label == EXCLUDED else check_code(index, row, label)
    return [outcome for outcome in outcomes if outcome.verdict == Verdict.CONFLICTS]


def _replacement(index: LoincIndex, mapping: Example, candidates: tuple[Candidate, ...], named: list[str]) -> str:
    """For an unusable code: LOINC's own replacement, or else a code whose analyte the row names. Never a guess."""
    official = index.replacements.get(mapping.label, [])
    offered = [code for code, _ in candidates if code in official] + official + named
    return next((code for code in offered if not _conflicts(index, mapping.row, code)), "")


def _risk(catalog: Catalog, opinion: Opinion, label: int, odds: float, has_conflict: bool) -> float:
    labels, chances, conflicts, named, explained, omits = opinion
    (as_right,), (as_wrong,) = explanations(catalog, labels[None], chances[None], np.array([label]))
    # A twin by method is another test after all if it has what the row says and the label lacks, as DDU against FEU.
    is_sounder = ~conflicts & (has_conflict | (~omits & omits[labels == label].any()))
    is_sounder_twin = is_sounder & (catalog.meaning[labels] == catalog.meaning[label])
    twins = chances[is_sounder_twin].sum()
    as_right, as_wrong = as_right - twins, as_wrong + SIBLING_CHANCE * twins
    as_right += UNLISTED_CHANCE * chances[UNLISTED_PLACE]
    if label == catalog.size:  # any test may be excluded by mistake
        as_wrong = FAMILY_CHANCE * chances[:EXCLUDED_PLACE].sum()
    else:
        is_label, analyte = labels == label, np.append(catalog.lexicon.analyte, [-1, -2])
        explains_more = explained > explained[is_label].max(initial=0) + BETTER_FIT_MARGIN
        fits_better = (analyte[labels] != analyte[label]) & (explains_more | (named & ~named[is_label].any()))
        fits_better |= _is_far_likelier(catalog, opinion, label)
        narrower = is_narrower(catalog, labels, label)
        fits_better &= has_conflict | ~(narrower | is_loose_wording(catalog, labels, label))
        fits_better |= is_sounder_twin
        as_wrong += BETTER_FIT_CHANCE * chances[fits_better].sum() + CONFLICT_FLOOR * has_conflict
        as_right += MISREAD_CHANCE * chances[fits_better].sum()
        look_alikes = (catalog.family[labels] == catalog.family[label]) & ~is_label & ~fits_better
        kinds = [narrower, is_other_specimen(catalog, labels, label)]
        on_purpose = np.select(kinds, [LESS_EXACT_CHANCE, OTHER_SPECIMEN_CHANCE], CONVENTION_CHANCE)
        as_right += (on_purpose * chances)[look_alikes].sum() * (not has_conflict)
    return float(doubt(as_right, odds * as_wrong, USUAL_ERROR_RATE))


def _is_far_likelier(catalog: Catalog, opinion: Opinion, label: int) -> Array:
    """By place. A share of the name says too little of "FT4", most of which the total hormone explains."""
    component = catalog.label_axis(("component",))
    is_same = component[opinion.labels] == component[label]
    needed = max(FAR_LIKELIER * opinion.chances[is_same].sum(), LIKELY)
    return np.asarray((opinion.chances > needed) & (opinion.labels < catalog.size) & ~opinion.conflicts)


def _better(catalog: Catalog, opinion: Opinion, label: int, *, is_doubted: bool) -> str:
    """The likeliest other code, with those that differ only in method pooled; or none, if the label beats it."""
    labels, chances, conflicts = (part[:EXCLUDED_PLACE] for part in opinion[:3])
    meanings = catalog.meaning[labels]
    is_alike = (meanings == catalog.meaning[label]) & (conflicts | ~conflicts[labels == label].any())
    pooled = (meanings[:, None] == meanings) @ chances * ~is_alike
    best = np.lexsort((chances, pooled))[-1]
    is_likelier = pooled[best] > (opinion.chances[EXCLUDED_PLACE] if label == catalog.size else chances[is_alike].sum())
    return catalog.label(labels[best]) if pooled[best] > 0.005 and (is_likelier or is_doubted) else ""


def _confirmed(catalog: Catalog, row: Row, opinion: Opinion) -> Array:
    """The chances, moved towards the codes whose property the unit or the name confirms."""
    units, terms, readings = catalog.verdicts["unit"], opinion.labels[None, :EXCLUDED_PLACE], [read_row(row)]
    signs = np.sign(units.for_rows(readings)[0, units.fact_of_term[terms]] + hint_signs(catalog, terms, readings))[0]
    coded, others = np.split(opinion.chances, [EXCLUDED_PLACE])
    moved = coded * CONFIRMED_ODDS**signs
    return np.append(moved * coded.sum() / (moved.sum() + 1e-12), others)
