"""The lines of a delimited text file."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from catalogs.files.cells import visible
from catalogs.files.decoding import Seekable, blocks, encoding_of, text_lines
from catalogs.files.errors import FileError
from catalogs.files.header import TOP_LINES, Line, find_header, roles_named

DELIMITERS = ",;\t|"
_SAMPLE_LENGTH = 100_000


class DelimitedText:
    """The filled lines of a file of any size, which can be read as often as needed."""

    def __init__(self, file: Seekable) -> None:
        self._file, self._encoding = file, encoding_of(file)
        self.delimiter = _delimiter(text_lines(file, self._encoding))

    def __iter__(self) -> Iterator[Line]:
        return _lines(text_lines(self._file, self._encoding), self.delimiter)


def count_line_ends(file: Seekable) -> int:
    feeds = returns = 0
    for block in blocks(file):
        feeds, returns = feeds + block.count(b"\n"), returns + block.count(b"\r")
    return max(feeds, returns)


def _delimiter(texts: Iterator[str]) -> str:
    sample, length = [], 0
    for text in islice(texts, 10 * TOP_LINES):
        sample.append(text[:_SAMPLE_LENGTH])
        if (length := length + len(text)) > _SAMPLE_LENGTH:
            break
    return max(DELIMITERS, key=lambda delimiter: _fitness(sample, delimiter))


def _fitness(sample: list[str], delimiter: str) -> tuple[int, float, int]:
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


def _lines(texts: Iterable[str], delimiter: str) -> Iterator[Line]:
    consumed: list[str] = []  # the lines of text that make up the row being read

    def tidy_lines() -> Iterator[str]:
        for text in texts:
            consumed.append(visible(text).removesuffix("\x1a") + "\n")  # some old programs end a file with Ctrl-Z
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
