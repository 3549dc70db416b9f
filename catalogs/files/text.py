"""The lines of a delimited text file."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import IO, cast

from charset_normalizer import from_bytes

from catalogs.files.errors import FileError
from catalogs.files.header import TOP_LINES, Line, find_header, roles_named
from catalogs.files.limits import refuse_large_table

DELIMITERS = ",;\t|"
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SAMPLE_LENGTH = 100_000
_START_BYTES = 2**22
_TEXT_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b"))  # they look like nothing, and would make two terms of one


def read_text(data: bytes) -> tuple[Iterator[Line], str]:
    """The filled lines, and their delimiter."""
    text, _ = _decoded(data)
    refuse_large_table(max(text.count("\n"), text.count("\r")), 1)
    delimiter = _delimiter(text)
    return _lines(_split(text), delimiter), delimiter


def stream_text(file: io.BufferedIOBase, encoding: str = "") -> tuple[Iterator[Line], str]:
    """As `read_text`, for a file of any size. Its start tells its delimiter and, unless given, its encoding."""
    start = file.read(_START_BYTES)
    if len(start) == _START_BYTES and (end := max(start.rfind(b"\n"), start.rfind(b"\r"))) > 0:
        start = start[: end + end % 2]  # whole characters, in UTF-16 too
    text, encoding = (start.decode(encoding), encoding) if encoding else _decoded(start)
    delimiter = _delimiter(text)

    def lines() -> Iterator[str]:
        file.seek(0)
        with io.TextIOWrapper(cast(IO[bytes], file), encoding) as decoded:
            while line := decoded.readline(_START_BYTES):
                yield line.removesuffix("\n")

    return _lines(lines(), delimiter), delimiter


def _decoded(data: bytes) -> tuple[str, str]:
    """The text, and its encoding."""
    decoded = from_bytes(data, cp_isolation=ENCODINGS).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise FileError(
            "This is neither an Excel workbook nor plain text in UTF-8, UTF-16 or Windows-1252: it has binary data, "
            "such as NUL bytes, or another encoding. Save it as “CSV UTF-8” or as .xlsx."
        )
    return text, decoded.encoding


def _split(text: str) -> Iterator[str]:
    return (found[1] for found in _TEXT_LINE.finditer(text))


def _delimiter(text: str) -> str:
    return max(DELIMITERS, key=lambda delimiter: _fitness(text[:_SAMPLE_LENGTH], delimiter))


def _fitness(sample: str, delimiter: str) -> tuple[int, float, int]:
    """How well a delimiter fits: the roles that its header names, then how evenly it splits the rows."""
    top: list[Line] = []
    with suppress(FileError):  # the sample may end inside a quoted cell
        top.extend(islice(_lines(_split(sample), delimiter), TOP_LINES))
    if not top:
        return 0, 0, 0
    number, header = find_header(top)
    widths = Counter(len(cells) for line, cells in top if line >= number)
    evenness = widths[len(header)] / widths.total()
    named = len(roles_named(header))
    return named, evenness if named or len(header) > 1 else 0.75, len(header)


def _lines(texts: Iterable[str], delimiter: str) -> Iterator[Line]:
    consumed: list[str] = []  # the lines of text that make up the row being read

    def tidy_lines() -> Iterator[str]:
        for text in texts:
            line = text if text.isascii() else unicodedata.normalize("NFC", text.translate(_INVISIBLE))
            consumed.append(line.removesuffix("\x1a") + "\n")  # some old programs end a file with Ctrl-Z
            yield consumed[-1]

    number = 1
    try:
        for row in csv.reader(tidy_lines(), delimiter=delimiter, skipinitialspace=True):
            if len(consumed) > 1:
                # A stray quotation mark swallows the rows after it. Only a strict reading tells that from a true cell.
                next(csv.reader(consumed, delimiter=delimiter, skipinitialspace=True, strict=True))
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield number, cells
            number += len(consumed)
            consumed.clear()
    except csv.Error as error:
        raise FileError(
            f'Line {number:,} opens a quotation mark (") that is never closed, or has a cell far too long to read.'
        ) from error
