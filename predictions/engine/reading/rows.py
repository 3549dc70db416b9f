"""What a source term says, taken from all of its fields together."""

from typing import NamedTuple

from catalogs.loinc.abbreviations import expand_abbreviations
from catalogs.loinc.cues import BITS, BLOODS, METHOD, SPECIMEN, TIME, cues, is_blank
from catalogs.loinc.draw_times import draw_minutes
from catalogs.loinc.text import split_camel_case
from catalogs.loinc.units import Unit, read_unit, split_unit
from predictions.engine.reading.fields import Text, read_as, read_text
from predictions.engine.reading.plain_name import plain_name, plain_panel, plain_specimen
from predictions.engine.reading.result_form import range_unit, result_scale
from predictions.engine.reading.specimens import likeliest_specimens, reconciled
from predictions.engine.records import Row

SCALES = cues("scale", "quantitative qualitative titer")
_DRAWS = cues("qualifier", "peak trough fasting challenge")
_CLASSES = cues("qualifier", "igg igm iga")
# Phospholipid antibodies have a unit for each class.
_CLASS_UNITS = {"gpl": "IgG", "mpl": "IgM", "apl": "IgA"}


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


def read_row(row: Row) -> Reading:
    typed = (row.term, row.panel, row.specimen)
    name, panel_name, specimen_name = row.english or typed
    context = plain_panel(panel_name), plain_specimen(specimen_name)
    name, unit_in_name = split_unit(name)
    name = plain_name(split_camel_case(name), is_order=row.is_order)
    unit = read_unit(row.unit or unit_in_name or range_unit(row.reference_range))
    name = _with_antibody_class(name, row.unit)
    term, panel, specimen = map(read_as, typed, (expand_abbreviations(name, " ".join(context), unit), *context))
    if stated := _stated_elsewhere(row, unit, term):
        term = term._replace(stated=term.stated | stated, cues=term.cues | stated)
    term, panel, specimen = reconciled(term, panel, specimen, context[0])
    specimens = likeliest_specimens(term, panel, specimen)
    if term.minutes is None and _is_single_draw(term, panel, specimens):
        term = term._replace(minutes=draw_minutes(name, may_be_collected=False))
    return Reading(
        row,
        _subject(term, panel),
        term,
        panel,
        specimen,
        unit,
        unit_key=" ".join([*sorted(unit.spellings), *unit.remarks]),
        specimens=specimens,
        methods=term.cues & METHOD or panel.cues & METHOD,
        timing=BITS["time.day"] if unit.per_day else (term.cues | specimen.cues) & TIME or panel.cues & TIME,
        draw=_draw(term, panel),
    )


def _with_antibody_class(name: str, unit: str) -> str:
    antibody_class = _CLASS_UNITS.get(unit.strip("[{ ")[:3].lower())
    return f"{name} {antibody_class}" if antibody_class and not read_text(name).stated & _CLASSES else name


def _subject(term: Text, panel: Text) -> tuple[str, ...]:
    """A name such as "Result" or "Interpretation" stands for its panel."""
    if panel.tokens and is_blank(term.tokens):
        return panel.tokens + ("interpretation",) * bool(term.stated & BITS["scale.interpretation"])
    return term.tokens[bool(term.prefix) :]


def _stated_elsewhere(row: Row, unit: Unit, term: Text) -> int:
    """The cues of the other columns, which count as if the name had them."""
    method = read_text(f"{row.method} {' '.join(unit.remarks)}").stated & METHOD if row.method or unit.remarks else 0
    scale = 0 if term.stated & SCALES else result_scale(row.result_type, row.answers, row.reference_range)
    if row.unit and not (unit.dimensions or scale or term.stated & SCALES):  # "Pos/Neg" in place of a unit
        scale = result_scale(row.unit, row.unit, "") & BITS["scale.qualitative"]
    return method | scale


def _is_single_draw(term: Text, panel: Text, specimens: int) -> bool:
    """Then a name's "24 hr" is the time after a dose, and not how long urine was collected."""
    if not any(token[0].isdigit() for token in term.tokens) or (specimens | panel.cues) & SPECIMEN & ~BLOODS:
        return False
    return bool(specimens or term.stated & BITS["qualifier.after"] or not term.cues & TIME)


def _draw(term: Text, panel: Text) -> tuple[int | None, int]:
    source = term if term.minutes is not None or term.stated & _DRAWS else panel
    return source.minutes, source.stated & _DRAWS
