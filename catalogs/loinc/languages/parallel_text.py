"""A variant's texts, each beside the English that it translates."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import pandas as pd

from catalogs.loinc.index import LoincIndex, Term
from catalogs.loinc.languages.tokens import keys
from catalogs.loinc.postings import long_name_parts

MOST_WHOLE_NAMES = 30_000  # rows, commonest first. The rest repeat their words, and would only cost time
MOST_WORDS = 14  # in a text. Some variants list a hundred related names

_PIECES = re.compile(r"\^|/|\.(?!\d)")
_BRACKETED = re.compile(r"\[.*?\]")
# LOINC spells out what others show by their typeface ("little e", "super a") or by an ending ("in", "of").
_UNSPOKEN = frozenset({"little", "super", "sup", "identified", "in", "of", "by", "the", "xxx"})
_TIME = re.compile(r"\b([\d.]+)([MHD])\b")
_IN_WORDS = {"M": "minutes", "H": "hours", "D": "days", "CFst": "fasting"}
_IN_WORDS |= {"Qn": "quantitative", "Ord": "qualitative", "Pt": "random", "24H": "24 hour"}
_SPELT_OUT_AXES = ("property", "system", "method")
_IMPLIED_AXES = ("property", "time")  # a name seldom says "mass concentration" or "random"


class Pair(NamedTuple):
    local: tuple[str, ...]
    english: tuple[tuple[str, str], ...]  # each word, and the axis that it speaks of
    is_literal: bool  # a part of a term is translated word for word; a whole name may leave much out


Texts = tuple[str, tuple[tuple[str, str], ...], bool]  # as a Pair, before its texts are cut into words


def parallel_text(variants: pd.DataFrame, index: LoincIndex) -> Counter[Pair]:
    """Each pair, and how many terms have it."""
    places = variants["code"].map(index.position)
    rows = variants.assign(place=places)[places < index.suggestable].astype({"place": int})
    ranks = index.rank[rows["place"]]
    rows = rows.assign(unranked=ranks == 0, rank=ranks).sort_values(["unranked", "rank"], kind="stable")
    terms = [index.term_at(place) for place in rows["place"]]
    in_words = _axes_in_words(terms)
    texts: Counter[Texts] = Counter()
    for number, (row, term) in enumerate(zip(rows.itertuples(), terms, strict=True)):
        axes = {axis: in_words.get((axis, getattr(term, axis)), "") for axis in _SPELT_OUT_AXES}
        axes |= {axis: _IN_WORDS.get(getattr(term, axis), "") for axis in ("time", "scale")}
        texts.update(_parts(row, term, axes))
        if number < MOST_WHOLE_NAMES:
            texts.update(_whole_names(row, term, axes))
    words = cache(keys)
    pairs: Counter[Pair] = Counter()
    for (local, by_axis, is_literal), count in texts.items():
        english = tuple((word, axis) for text, axis in by_axis for word in words(text) if word not in _UNSPOKEN)
        if 0 < len(words(local)) <= MOST_WORDS and 0 < len(english) <= 2 * MOST_WORDS:
            pairs[Pair(tuple(words(local)), english, is_literal)] += count
    return pairs


def _axes_in_words(terms: list[Term]) -> dict[tuple[str, str], str]:
    """How long names most often spell out each value of an axis: Ser/Plas is "Serum or Plasma"."""
    spellings: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for term in terms:
        parts = long_name_parts(term.long_name)
        for axis in _SPELT_OUT_AXES:
            if value := getattr(term, axis):
                spellings[axis, value][parts[axis] or value] += 1
    return {key: counted.most_common(1)[0][0] for key, counted in spellings.items()}


def _parts(row: Any, term: Term, axes: dict[str, str]) -> Iterator[Texts]:
    component = _TIME.sub(lambda time: f"{time[1]} {_IN_WORDS[time[2]]}", term.component)
    component = component.replace("CFst", _IN_WORDS["CFst"])
    pieces = [(row.component, component)]
    if _PIECES.findall(row.component) == _PIECES.findall(component):
        pieces = list(zip(_PIECES.split(row.component), _PIECES.split(component), strict=True))
    yield from ((local, ((english, "component"),), True) for local, english in pieces)
    for axis, english in axes.items():
        # Some leave LOINC's abbreviations as they are. And nobody names a test by LOINC's words for a property.
        if axis != "property" and getattr(row, axis) != getattr(term, axis):
            yield getattr(row, axis), ((english, axis),), True


def _whole_names(row: Any, term: Term, axes: dict[str, str]) -> Iterator[Texts]:
    other_axes = tuple((english, axis) for axis, english in axes.items())
    named = f"{long_name_parts(term.long_name)['component']} {term.long_name.partition(' --')[2]}"
    whole = ((named, "component"), *((english, axis) for english, axis in other_axes if axis not in _IMPLIED_AXES))
    for name in (row.long_name, row.display_name, row.short_name):
        yield _BRACKETED.sub("", name), whole, False
    # Beside translated parts, related names spell out the other axes.
    yield row.related_names, other_axes if row.component else whole, False
