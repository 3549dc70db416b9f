"""Finding a code that is not among the candidates: by search, or by a step from a near one."""

from typing import NamedTuple

from catalogs.loinc.index import LoincIndex
from catalogs.loinc.search import search, siblings
from catalogs.models import SourceTerm
from catalogs.sites.profiles import translator_for
from predictions.engine.records import Row
from predictions.predicting.engine_rows import engine_row
from review.evidence.candidates import Option, options
from review.queue.base import Advice

CONSIDERED = 40
SHOWN = 12

# How many places in the search's own order each piece of evidence about the row is worth.
CONFLICT_PLACES = 15
AGREEMENT_PLACES = 4
CANDIDATE_PLACES = 6


class Step(NamedTuple):
    """A place in the round of one code's siblings on one axis. Place 0 is the code itself."""

    origin: str
    axis: str
    place: int
    code: str
    siblings: int


def search_for_row(index: LoincIndex, source_term: SourceTerm, query: str, prediction: Advice | None) -> list[Option]:
    """The query may be in English or in the language of the row's site."""
    row, translator = engine_row(source_term), translator_for(source_term.site.language)
    terms = search(index, query, CONSIDERED, [translator] if translator else [])
    found = options(index, row, [term.code for term in terms], prediction)

    def place(numbered: tuple[int, Option]) -> tuple[bool, int]:
        position, option = numbered
        conflicts, agreements = option.standing
        lift = CANDIDATE_PLACES * (option.probability is not None)
        typed = option.term.code == query.strip()
        return not typed, position + CONFLICT_PLACES * conflicts + AGREEMENT_PLACES * agreements - lift

    best = sorted(enumerate(found), key=place)[:SHOWN]
    return options(index, row, [option.term.code for _, option in best], prediction)


def step_to_sibling(index: LoincIndex, row: Row, origin: str, axis: str, place: int) -> Step:
    """The sibling after `place`, taking those that suit the row first, and coming back to the origin at the end."""
    found = options(index, row, [term.code for term in siblings(index, origin, axis)[:CONSIDERED]])
    codes = [origin, *(option.term.code for option in sorted(found, key=lambda option: option.standing))]
    place = (place + 1) % len(codes)
    return Step(origin, axis, place, codes[place], len(codes) - 1)
