"""From a user's file to source terms. Uploads and the batch commands both read through here."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple, TypeVar

from catalogs.files.columns import DETAIL_ROLES, assign_columns, is_summary, position_of
from catalogs.files.errors import FileError
from catalogs.files.labels import read_label
from catalogs.files.limits import MAX_CELL_LENGTH, MAX_ROLE_LENGTHS
from catalogs.files.numbers import as_count, evident_mark, is_missing, readings
from catalogs.files.options import ReadOptions
from catalogs.files.table import Table, read_table

__all__ = ["ReadOptions", "Record", "SourceFile", "read_records", "read_source_file"]

Value = TypeVar("Value")

_IDENTITY = ("term", "unit", "panel", "specimen", "site", "code")


class Record(NamedTuple):
    """One row of a file. Its dictionaries may be shared with other rows, so never change them."""

    line: int
    cells: list[str]  # every column, in the file's order
    term: str
    unit: str
    panel: str
    specimen: str
    site: str
    code: str
    result_count: int | None
    summary: dict[str, float]
    context: dict[str, str]
    label: str  # a LOINC code with a right check digit, EXCLUDED, or empty
    details: dict[str, str]  # of the label, by columns.DETAIL_ROLES
    rejection: str  # why the row cannot be used; empty when it can
    note: str  # what in it was not used, or was repaired

    @property
    def training_label(self) -> str:
        """The label, unless it only says that LOINC lacks this real test."""
        return "" if self.details.get("exclusion_reason") == "no_suitable_code" else self.label


@dataclass(frozen=True)
class SourceFile:
    header: list[str]
    columns: dict[str, int]  # each role's position in the header
    records: list[Record]  # one for every filled row, rejected or not


def read_source_file(data: bytes, options: ReadOptions | None = None) -> SourceFile:
    options = options or ReadOptions()
    return read_records(read_table(data, options), options)


def read_records(table: Table, options: ReadOptions) -> SourceFile:
    """Work a column at a time, and on each distinct value once: that is what makes a large file quick."""
    columns = assign_columns(table.header, options.columns)
    lines = [line for line, _ in table.rows]
    rows = [cells for _, cells in table.rows]
    cells = {role: [row[position] for row in rows] for role, position in columns.items()}
    context = {name: [row[at] for row in rows] for name in options.context for at in [position_of(name, table.header)]}
    blank = [""] * len(rows)
    cells["site"] = [site or options.site.strip() for site in cells.get("site", blank)]

    notes: defaultdict[int, list[str]] = defaultdict(list)
    numbers = _Numbers(table, options, cells, notes)
    counts = numbers.counts(cells.get("count", blank))
    summaries = {role: numbers.values(role, cells[role]) for role in cells if is_summary(role)}
    labels = _labels(cells.get("loinc", blank), options, notes)
    details = {role: _details(role, cells[role]) for role in DETAIL_ROLES if role in cells}
    faults = _faults(cells, context)
    if _ends_with_total(cells["term"], counts):
        faults[len(rows) - 1] = "It is the total of the rows above."

    records = map(
        Record,
        lines,
        rows,
        *(cells.get(role, blank) for role in _IDENTITY),
        counts,
        _by_row(summaries),
        _by_row({name: [cell or None for cell in column] for name, column in context.items()}),
        labels,
        _by_row(details),
        (table.faults.get(line) or faults.get(index, "") for index, line in enumerate(lines)),
        (" ".join(notes[index]) if index in notes else "" for index in range(len(rows))),
    )
    return SourceFile(table.header, columns, list(records))


class _Numbers:
    """A file's number columns, which share one decimal mark."""

    def __init__(
        self, table: Table, options: ReadOptions, cells: dict[str, list[str]], notes: dict[int, list[str]]
    ) -> None:
        self.table, self.chosen, self.notes = table, options.decimal, notes
        texts = {text for role, column in cells.items() if role == "count" or is_summary(role) for text in column}
        self.readings = {text: readings(text) for text in texts if not is_missing(text)}
        self.mark = options.decimal or evident_mark(self.readings.values())

    def counts(self, column: list[str]) -> list[int | None]:
        known = {text: as_count(self.readings[text], self.mark) for text in set(column) & self.readings.keys()}
        return self._looked_up(column, known, "count")

    def values(self, role: str, column: list[str]) -> list[float | None]:
        known = {text: self._value(text, column) for text in dict.fromkeys(column) if text in self.readings}
        return self._looked_up(column, known, role)

    def _value(self, text: str, column: list[str]) -> float | None:
        values = self.readings[text]
        if len(set(values.values())) < 2:
            return next(iter(values.values()), None)
        # A workbook's own numbers have a point, whatever its text cells have.
        if (
            "." in text
            and not self.chosen
            and (not self.table.delimiter or (not self.mark and self.table.delimiter != ";"))
        ):
            return values["."]
        if not self.mark:
            line = self.table.rows[column.index(text)][0]
            low, high = sorted(values.values(), key=abs)
            raise FileError(
                f"On line {line:,}, “{text}” could be {low:g} or {high:g}. "
                "Say whether the decimal mark is a point or a comma.",
                "decimal",
            )
        return values[self.mark]

    def _looked_up(self, column: list[str], known: dict[str, Value | None], role: str) -> list[Value | None]:
        if unread := {text for text, value in known.items() if value is None}:
            for index, text in enumerate(column):
                if text in unread:
                    self.notes[index].append(f"The {role} “{text[:40]}” could not be read, and was left out.")
        return list(map(known.get, column))


def _labels(column: list[str], options: ReadOptions, notes: dict[int, list[str]]) -> list[str]:
    known = {text: read_label(text, na_is_excluded=options.na_is_excluded) for text in set(column)}
    for index, text in enumerate(column):
        if note := known[text][1]:
            notes[index].append(note)
    return [known[text][0] for text in column]


def _details(role: str, column: list[str]) -> list[str | None]:
    if role in ("equivalence", "exclusion_reason"):
        return [text.lower().replace(" ", "_") or None for text in column]
    return [text or None for text in column]


def _faults(cells: dict[str, list[str]], context: dict[str, list[str]]) -> dict[int, str]:
    faults = {index: "It has no term." for index, term in enumerate(cells["term"]) if not term}
    for name, column in (*cells.items(), *context.items()):
        limit = MAX_ROLE_LENGTHS.get(name, MAX_CELL_LENGTH)
        if name != "loinc" and max(map(len, column)) > limit:
            too_long = f"Its {name} is over {limit:,} characters long."
            faults |= {index: too_long for index, text in enumerate(column) if len(text) > limit}
    return faults


def _ends_with_total(terms: list[str], counts: list[int | None]) -> bool:
    # Some real results are called "Total", so the name alone proves nothing.
    is_named_so = terms[-1].casefold().rstrip(":") in ("total", "totals", "grand total", "sum")
    return is_named_so and counts[-1] == sum(filter(None, counts[:-1]))


def _by_row(columns: dict[str, list[Value | None]]) -> Iterable[dict[str, Value]]:
    if not columns:
        return repeat({})
    return (
        {name: value for name, value in zip(columns, row, strict=True) if value is not None}
        for row in zip(*columns.values(), strict=True)
    )
