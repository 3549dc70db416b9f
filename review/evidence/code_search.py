"""Finding a code that is not among the candidates: by search, or by a step from a near one."""

from typing import NamedTuple

from django.core.paginator import Page, Paginator

from catalogs.loinc.index import LoincIndex
from catalogs.loinc.search import as_plain_words, search_places, siblings
from catalogs.models import SourceTerm
from catalogs.sites.profiles import translator_for
from predictions.engine.records import Row
from predictions.predicting.engine_rows import engine_row
from review.evidence.candidates import Option, checked_options, compared_with_first
from review.queue.base import Advice

CONSIDERED = 40
PAGE_SIZE = 12
SORTED_TOGETHER = 4 * PAGE_SIZE  # whole pages, so that each result is on just one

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


def search_for_row(
    index: LoincIndex, source_term: SourceTerm, query: str, prediction: Advice | None, page_number: str | None = None
) -> Page:
    """A page of options. The query may be in English or the site's language. Without one, the row's name is sought."""
    row, translator = engine_row(source_term), translator_for(source_term.site.language)
    query = query or as_plain_words(source_term.term)
    places = search_places(index, query, translators=[translator] if translator else []).tolist()
    page = Paginator(places, PAGE_SIZE).get_page(page_number)
    batch, start = divmod((page.number - 1) * PAGE_SIZE, SORTED_TOGETHER)
    codes = [index.column("code")[place] for place in places[batch * SORTED_TOGETHER :][:SORTED_TOGETHER]]
    found = checked_options(index, row, codes, prediction)

    def place(numbered: tuple[int, Option]) -> tuple[bool, int]:
        position, option = numbered
        conflicts, agreements = option.standing
        lift = CANDIDATE_PLACES * (option.probability is not None)
        typed = option.term.code == query.strip()
        return not typed, position + CONFLICT_PLACES * conflicts + AGREEMENT_PLACES * agreements - lift

    best = sorted(enumerate(found), key=place)[start : start + PAGE_SIZE]
    page.object_list = compared_with_first([option for _, option in best])
    return page


def step_to_sibling(index: LoincIndex, row: Row, origin: str, axis: str, place: int) -> Step:
    """The sibling after `place`, taking those that suit the row first, and coming back to the origin at the end."""
    found = checked_options(index, row, [term.code for term in siblings(index, origin, axis)[:CONSIDERED]])
    codes = [origin, *(option.term.code for option in sorted(found, key=lambda option: option.standing))]
    place = (place + 1) % len(codes)
    return Step(origin, axis, place, codes[place], len(codes) - 1)
