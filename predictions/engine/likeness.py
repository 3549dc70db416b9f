"""Which source terms are the same test, and which are near enough for one's mapping to bear on the other."""

from collections.abc import Sequence

from rapidfuzz import fuzz, process

from catalogs.loinc.cues import METHOD, SPECIMEN
from predictions.engine.reading import Reading, read_row, read_text
from predictions.engine.records import Row

NEAR = 85


def group_key(row: Row) -> str:
    """Equal for rows that are one test under different panels, spacing, punctuation or letter case."""
    return same_test_key(read_row(row))


def same_test_key(reading: Reading) -> str:
    row, term, panel = reading.row, reading.term, reading.panel
    # "Result 2" means nothing by itself: only its local code, or failing that its panel, identifies it.
    identity = (row.code or panel.key) if term.generic else ""
    specimens = (
        reading.specimens if (term.stated | reading.specimen.cues) & SPECIMEN else (term.cues | panel.cues) & SPECIMEN
    )
    context = (specimens, (term.cues | panel.cues) & METHOD, reading.timing)
    return "|".join(
        [row.site, term.key, reading.unit_key, reading.specimen.key, identity, *(f"{c:x}" for c in context)]
    )


def like_rows(rows: Sequence[Row], decided: Sequence[Row]) -> list[int]:
    """The places of the rows with a decided row's local code, or with nearly its name."""
    codes = {(row.site, row.code) for row in decided if row.code}
    decided_names = {read_text(row.term).key for row in decided}
    names = {term: read_text(term).key for term in {row.term for row in rows}}
    others = list(set(names.values()) - decided_names)
    near = set(decided_names)
    for name in decided_names:
        near.update(hit[0] for hit in process.extract(name, others, scorer=fuzz.ratio, score_cutoff=NEAR, limit=50))
    return [place for place, row in enumerate(rows) if names[row.term] in near or (row.site, row.code) in codes]
