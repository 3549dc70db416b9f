"""A file's table: its header and rows as text, whatever way it was saved."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, dropwhile, islice

from catalogs.files.errors import FileError
from catalogs.files.header import TOP_LINES, Line, find_header
from catalogs.files.limits import refuse_large_file, refuse_large_table
from catalogs.files.options import ReadOptions
from catalogs.files.text import read_text
from catalogs.files.workbook import is_workbook, read_sheet
from catalogs.files.writer import unguarded

_ROWS_BETWEEN_CHECKS = 10_000


@dataclass(frozen=True)
class Table:
    header: list[str]  # no two alike, and none empty
    header_line: int
    rows: list[Line]  # each as wide as the header
    faults: dict[int, str]  # why a line cannot be used, by its number
    delimiter: str  # empty for a workbook
    sheets: list[str]


def read_table(data: bytes, options: ReadOptions, limit: int | None = None) -> Table:
    """Read the whole table, or its first `limit` rows."""
    refuse_large_file(len(data))
    delimiter = ""
    sheets: list[str] = []
    if is_workbook(data):
        lines, sheets = read_sheet(data, options.sheet)
    else:
        lines, delimiter = read_text(data)
    (header_line, header), lines = split_header(lines, options.header_line)

    rows: list[Line] = []
    below = islice(lines, limit)
    while more := list(islice(below, _ROWS_BETWEEN_CHECKS)):
        rows += more
        refuse_large_table(len(rows), len(header))
    if not rows:
        raise FileError(f"There are no rows under the header on line {header_line:,}.")

    faults = {line: "It repeats the header." for line, cells in rows if cells == header}
    faults |= _even_out(rows, len(header), delimiter)
    used = [position for position, name in enumerate(header) if name or any(cells[position] for _, cells in rows)]
    if len(used) < len(header):
        rows = [(line, [cells[position] for position in used]) for line, cells in rows]
    if not delimiter or b"'" in data or b"=" in data:
        rows = [(line, [unguarded(c) if c and c[0] in "'=" else c for c in cells]) for line, cells in rows]
    headings = [unguarded(" ".join(header[position].split())) or f"Column {position + 1}" for position in used]
    return Table(_distinct(headings), header_line, rows, faults, delimiter, sheets)


def split_header(lines: Iterator[Line], chosen: int) -> tuple[Line, Iterator[Line]]:
    top = list(islice(dropwhile(lambda line: line[0] < chosen, lines), TOP_LINES))
    if chosen and (not top or top[0][0] != chosen):
        raise FileError(f"Line {chosen:,} is empty, so it cannot be the header.", "header_line")
    if not top:
        raise FileError("The file is empty.")
    refuse_large_table(1, max(len(cells) for _, cells in top))
    header = top[0] if chosen else find_header(top)
    return header, chain(top[top.index(header) + 1 :], lines)


def _even_out(rows: list[Line], width: int, delimiter: str) -> dict[int, str]:
    """Pad or cut each row to the header's width. Returns the faults of those that cannot be trusted."""
    uneven = [(line, cells) for line, cells in rows if len(cells) != width]
    faults = {}
    # Some programs leave out every empty cell at a line's end. One short line at the very end is something else.
    if len(rows) > 2 and uneven == rows[-1:] and len(rows[-1][1]) < width - 1:
        faults[rows[-1][0]] = f"It has {len(rows[-1][1])} of {width} cells. Is it a footer, or is the file cut short?"
    # An extra cell shifts the others even when it is empty, unless most lines end that way.
    trailing = 2 * sum(len(cells) > width for _, cells in uneven) > len(rows)
    for line, cells in uneven:
        if any(cells[width:]) or (len(cells) == width + 1 and not trailing):
            faults[line] = (
                f"It has {len(cells)} cells and the header {width}. "
                f"A cell that holds {delimiter!r} needs quotation marks around it."
            )
        cells[:] = cells[:width] + [""] * (width - len(cells))
    return faults


def _distinct(headings: list[str]) -> list[str]:
    named: list[str] = []
    for heading in headings:
        name, copy = heading, 1
        while name in named:
            copy += 1
            name = f"{heading} ({copy})"
        named.append(name)
    return named
