"""Whether a doubted mapping is to another analyte than the one that its row names."""

from catalogs.loinc.index import LoincIndex
from catalogs.loinc.text import words
from predictions.engine.reading.rows import analyte_words, read_row
from predictions.engine.records import Row

_NAMES = ("component", "long_name", "short_name", "related_names")


def other_analyte(index: LoincIndex, row: Row, code: str, likeliest: str) -> str:
    """The contradiction in words, or nothing. The row must name the likeliest code in full, and this one not at all."""
    mapped, named = index.term(code), index.term(likeliest)
    if not mapped or not named or set(words(mapped.component)) & set(words(named.component)):
        return ""
    said = set(analyte_words(read_row(row).subject).split())
    if not said or not said <= _words_for(index, likeliest) or said & _words_for(index, code):
        return ""
    return f"The row names {named.component}, and the code is for {mapped.component}."


def _words_for(index: LoincIndex, code: str) -> set[str]:
    return {word for column in _NAMES for word in words(index.column(column)[index.position[code]])}
