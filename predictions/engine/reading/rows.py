"""What a source term says, taken from all of its fields together."""

import re
from functools import lru_cache
from typing import NamedTuple

from catalogs.loinc.abbreviations import expand_abbreviations
from catalogs.loinc.cues import (
    BITS,
    BLOODS,
    FLUIDS,
    METHOD,
    SCALE,
    SPECIMEN,
    TIME,
    cues,
    is_blank,
    is_generic,
    prefix_cues,
    read_cues,
)
from catalogs.loinc.draw_times import draw_minutes
from catalogs.loinc.structure import Structure, parse_structure
from catalogs.loinc.text import split_camel_case, words
from catalogs.loinc.units import Unit, read_unit, split_unit
from predictions.engine.reading.plain_name import plain_name, plain_panel
from predictions.engine.reading.result_form import range_unit, result_scale
from predictions.engine.records import Row

MOST_WORDS, MOST_LETTERS = 40, 300
# "Mouse urine", "Horse hair" and "Fish" are allergens.
_NO_CUE_IN_AN_ALLERGEN = SPECIMEN & ~BLOODS | BITS["method.fish"] | BITS["qualifier.nucleic_acid"]
SCALES = cues("scale", "quantitative qualitative titer")
_DRAWS = cues("qualifier", "peak trough fasting challenge")
_ANY_FLUID = BITS["specimen.fluid"]
_COMPARISON = re.compile(r"[<>]|(?<=\w)[+-](?!\s*\w)|(?<=\d)\+")


class Text(NamedTuple):
    tokens: tuple[str, ...]
    key: str  # equal for texts that differ only in case, spacing and punctuation
    stated: int
    cues: int  # stated, or hinted at
    generic: bool
    minutes: int | None  # after a challenge
    structure: Structure
    prefix: str  # the first token, if it names the specimen and not the analyte


class Reading(NamedTuple):
    row: Row
    subject: tuple[str, ...]  # the words to look for in LOINC
    term: Text
    panel: Text
    specimen: Text
    unit: Unit
    unit_key: str
    specimens: int  # the best evidence of the specimen, from any field
    methods: int
    timing: int
    draw: tuple[int | None, int]  # when it was drawn: the minutes after a challenge, and cues such as "trough"


@lru_cache(maxsize=200_000)
def read_text(text: str) -> Text:
    tokens = words(text)
    system = prefix_cues(text, tokens)
    stated, hinted = read_cues(tokens[bool(system) : MOST_WORDS])
    hinted = system or hinted
    if stated & BITS["qualifier.ige"]:
        stated &= ~_NO_CUE_IN_AN_ALLERGEN
    every = stated | (hinted & ~SPECIMEN if stated & SPECIMEN else hinted)
    prefix = tokens[0] if system else ""
    structure = parse_structure(text[len(prefix) :][:MOST_LETTERS])
    return Text(
        tuple(tokens[:MOST_WORDS]),
        _key(text, tokens),
        stated,
        every,
        is_generic(tokens),
        draw_minutes(text),
        structure,
        prefix,
    )


def _key(text: str, tokens: list[str]) -> str:
    """The signs in "CD4+" and "CD4-", or "<5" and ">5", are part of a name."""
    return " ".join(tokens + _COMPARISON.findall(text)) or text.strip()


@lru_cache(maxsize=200_000)
def analyte_words(tokens: tuple[str, ...]) -> str:
    """A name without its words for specimen, method, scale and timing."""
    return " ".join([t for t in tokens if not read_text(t).stated & (SPECIMEN | METHOD | SCALE | TIME)] or tokens)


def read_row(row: Row) -> Reading:
    typed = (row.term, row.panel, row.specimen)
    name, panel_name, specimen_name = row.english or typed
    context = plain_panel(panel_name), specimen_name
    name, unit_in_name = split_unit(name)
    name = plain_name(split_camel_case(name), is_order=row.is_order)
    unit = read_unit(row.unit or unit_in_name or range_unit(row.reference_range))
    term, panel, specimen = map(_read_as, typed, (expand_abbreviations(name, " ".join(context), unit), *context))
    if stated := _stated_elsewhere(row, unit, term):
        term = term._replace(stated=term.stated | stated, cues=term.cues | stated)
    if specimen.stated & SPECIMEN & ~BLOODS and all(read_text(t).stated & (BLOODS | SCALE) for t in term.tokens):
        # "Blood" in urine, or "Plasma %" in ascites, is what is looked for.
        term = term._replace(stated=term.stated & ~BLOODS, cues=term.cues & ~BLOODS)
    if specimen.stated & FLUIDS:  # "Albumin, fluid" in ascites is of that fluid, and not of just any
        term = term._replace(stated=term.stated & ~_ANY_FLUID, cues=term.cues & ~_ANY_FLUID)
    if term.stated & FLUIDS and specimen.cues == _ANY_FLUID:  # and so is "Albumin, ascites" in a fluid
        specimen = read_text("")._replace(key=specimen.key)
    stated = (term.stated | specimen.cues) & SPECIMEN
    return Reading(
        row,
        _subject(term, panel),
        term,
        panel,
        specimen,
        unit,
        unit_key=" ".join([*sorted(unit.spellings), *unit.remarks]),
        specimens=stated or panel.stated & SPECIMEN or term.cues & SPECIMEN or panel.cues & SPECIMEN,
        methods=term.cues & METHOD or panel.cues & METHOD,
        timing=BITS["time.day"] if unit.per_day else (term.cues | specimen.cues) & TIME or panel.cues & TIME,
        draw=_draw(term, panel),
    )


def _subject(term: Text, panel: Text) -> tuple[str, ...]:
    """A name such as "Result" or "Interpretation" stands for its panel."""
    if panel.tokens and is_blank(term.tokens):
        return panel.tokens + ("interpretation",) * bool(term.stated & BITS["scale.interpretation"])
    return term.tokens[bool(term.prefix) :]


def _read_as(typed: str, meant: str) -> Text:
    """A translation or an expansion may be rough, so the words as typed still say which rows are the same."""
    return read_text(typed) if typed == meant else read_text(meant)._replace(key=_key(typed, words(typed)))


def _stated_elsewhere(row: Row, unit: Unit, term: Text) -> int:
    """The cues of the other columns, which count as if the name had them."""
    method = read_text(f"{row.method} {' '.join(unit.remarks)}").stated & METHOD if row.method or unit.remarks else 0
    scale = 0 if term.stated & SCALES else result_scale(row.result_type, row.answers, row.reference_range)
    return method | scale


def _draw(term: Text, panel: Text) -> tuple[int | None, int]:
    source = term if term.minutes is not None or term.stated & _DRAWS else panel
    return source.minutes, source.stated & _DRAWS
