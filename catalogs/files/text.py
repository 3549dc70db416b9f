"""The lines of a delimited text file."""

import csv
import io
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from charset_normalizer import from_bytes

from catalogs.files.errors import FileError
from catalogs.files.header import TOP_LINES, Line, find_header, roles_named
from catalogs.files.limits import refuse_large_table

DELIMITERS = ",;\t|"
_SAMPLE_LENGTH = 100_000


def read_text(data: bytes) -> tuple[Iterator[Line], str]:
    """The filled lines, and their delimiter."""
    decoded = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise FileError(
            "This is neither an Excel workbook nor plain text in UTF-8, UTF-16 or Windows-1252: it has binary data, "
            "such as NUL bytes, or another encoding. Save it as “CSV UTF-8” or as .xlsx."
        )
    refuse_large_table(max(text.count("\n"), text.count("\r")), 1)
    # These look like nothing, and would make two terms of one.
    text = unicodedata.normalize("NFC", text.replace("\ufeff", "").replace("\u200b", "").rstrip("\x1a"))
    delimiter = max(DELIMITERS, key=lambda delimiter: _fitness(text[:_SAMPLE_LENGTH], delimiter))
    return _lines(text, delimiter), delimiter


def _fitness(sample: str, delimiter: str) -> tuple[int, float, int]:
    """How well a delimiter fits: the roles that its header names, then how evenly it splits the rows."""
    top: list[Line] = []
    with suppress(FileError):  # the sample may end inside a quoted cell
        top.extend(islice(_lines(sample, delimiter), TOP_LINES))
    if not top:
        return 0, 0, 0
    number, header = find_header(top)
    widths = Counter(len(cells) for line, cells in top if line >= number)
    evenness = widths[len(header)] / widths.total()
    named = len(roles_named(header))
    return named, evenness if named or len(header) > 1 else 0.75, len(header)


def _lines(text: str, delimiter: str) -> Iterator[Line]:
    source = io.StringIO(text, newline=None)
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True)
    number, start = 1, 0
    try:
        for row in reader:
            end = source.tell()
            if reader.line_num > number:
                # A stray quotation mark swallows the rows after it. Only a strict reading tells that from a true cell.
                source.seek(start)
                whole = source.read(end - start)
                next(csv.reader([whole], delimiter=delimiter, skipinitialspace=True, strict=True))
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield number, cells
            number, start = reader.line_num + 1, end
    except csv.Error as error:
        raise FileError(
            f'Line {number:,} opens a quotation mark (") that is never closed, or has a cell far too long to read.'
        ) from error
