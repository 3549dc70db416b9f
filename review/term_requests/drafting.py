"""A request's first draft, from what the row says."""

from collections import Counter

from catalogs.loinc.index import LoincIndex
from catalogs.models import SourceTerm
from catalogs.selectors import current_index
from predictions.predicting.engine_rows import engine_row
from review.evidence.candidates import AXES, Option, candidate_codes, options
from review.evidence.code_search import search_for_row

COMMON_VALUES = 300  # of each axis, offered while a person types


def nearest_terms(term: SourceTerm) -> list[Option]:
    """The row's code and the candidates that it was last shown with, or else what a search for its name finds."""
    if (index := current_index()) is None:
        return []
    prediction = term.predictions.order_by("-pk").first()
    codes = candidate_codes(term.mapping, prediction)
    found = options(index, engine_row(term, term.mapping), codes, prediction)
    return found or list(search_for_row(index, term, "", None))


def draft_for(term: SourceTerm, nearest: list[Option]) -> dict[str, str]:
    """An axis is taken from a near term only where the row bears it out. The rest is left to the person."""
    draft = dict.fromkeys(AXES, "")
    for option in reversed(nearest):
        # A cell has no verdict where row and term both mean the usual: a point in time, and no method.
        draft |= {cell.axis: getattr(option.term, cell.axis) for cell in option.cells if cell.verdict in ("agrees", "")}
    # A farther term's method may share only a word with the row, as "Malaria smear" does with any smear.
    if nearest and draft["method"] != nearest[0].term.method:
        draft["method"] = ""
    traits, mapping = term.traits or {}, term.mapping
    return draft | {
        # A near term's component is often the very thing that does not fit.
        "component": term.term[:255],
        "method": draft["method"] or traits.get("method", ""),
        "units": (mapping and mapping.corrected_unit) or term.unit,
        "answers": traits.get("answers", ""),
    }


def usual_values(index: LoincIndex, axis: str) -> list[str]:
    counts = Counter(index.column(axis)[: index.suggestable])
    return sorted(value for value, _ in counts.most_common(COMMON_VALUES) if value)
