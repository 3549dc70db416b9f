"""Writing a selection of mappings in the format that the user chose."""

import codecs
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from django.utils.text import slugify

from catalogs.errors import ExportError
from catalogs.exports.conflicts import without_conflicts
from catalogs.exports.fhir import concept_map_chunks
from catalogs.exports.omop import source_to_concept_chunks
from catalogs.exports.selection import Selection
from catalogs.files.csv_writer import csv_chunks
from catalogs.files.xlsx_writer import MAX_SHEET_ROWS, workbook_chunks


class Format(NamedTuple):
    label: str
    ending: str
    content_type: str


FORMATS = {
    "csv": Format("CSV", ".csv", "text/csv; charset=utf-8"),
    "xlsx": Format("Excel", ".xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
    "fhir": Format("FHIR ConceptMap", ".conceptmap.json", "application/fhir+json"),
    "omop": Format("OMOP", ".source_to_concept_map.csv", "text/csv; charset=utf-8"),
}


class Choices(NamedTuple):
    format: str = "csv"
    key: str = "local"  # for FHIR and OMOP, one of source_codes.SOURCE_CODES
    unknown_as_zero: bool = False  # for OMOP: whether a code that the vocabulary lacks is written as concept 0
    include_conflicts: bool = False  # for FHIR and OMOP. A table holds them anyway, and marks them

    @property
    def leaves_out_conflicts(self) -> bool:
        return self.format in ("fhir", "omop") and not self.include_conflicts

    @property
    def variant(self) -> str:
        """Names the file that these choices give, by those of them that matter to its format."""
        if self.format not in ("fhir", "omop"):
            return self.format
        parts = [self.format, self.key, *([str(self.unknown_as_zero)] if self.format == "omop" else [])]
        return "-".join([*parts, "conflicts"] if self.include_conflicts else parts)


class Download(NamedTuple):
    name: str
    content_type: str
    chunks: Iterator[bytes]
    conflicts_left_out: int = 0


def export(selection: Selection, choices: Choices) -> Download:
    """Raises ExportError before the first byte, if the format cannot hold the selection truthfully."""
    left_out = 0
    if choices.leaves_out_conflicts:
        left_out, selection = selection.conflict_count(), without_conflicts(selection)
    if choices.format == "fhir":
        text = concept_map_chunks(selection, choices.key, conflicts_left_out=left_out)
    elif choices.format == "omop":
        text = source_to_concept_chunks(selection, choices.key, unknown_as_zero=choices.unknown_as_zero)
    else:
        rows = (list(map(row.get, selection.header)) for row in selection.rows())
        return table_download(selection.name, selection.header, rows, choices.format, selection.count)
    return download_as(selection.name, choices.format, map(str.encode, text), left_out)


def table_download(
    name: str,
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    format: str = "csv",
    count: Callable[[], int] = int,
) -> Download:
    """A table as CSV or, if its `count` of rows fits a sheet, as a workbook."""
    if format == "csv":
        # Without the byte-order mark, Excel reads µmol/L as Windows-1252.
        return download_as(name, format, chain([codecs.BOM_UTF8], map(str.encode, csv_chunks(header, rows))))
    if count() > MAX_SHEET_ROWS:
        raise ExportError(f"An Excel sheet holds at most {MAX_SHEET_ROWS:,} rows.", format=["csv"])
    return download_as(name, format, workbook_chunks(header, rows))


def download_as(name: str, format: str, chunks: Iterator[bytes], conflicts_left_out: int = 0) -> Download:
    stem = slugify(name.replace(".", "-"), allow_unicode=True) or "mappings"
    return Download(stem + FORMATS[format].ending, FORMATS[format].content_type, chunks, conflicts_left_out)
