"""The lines of a delimited text file."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from catalogs.files.cells import visible
from catalogs.files.decoding import Seekable, blocks, encoding_of, text_lines
from catalogs.files.errors import FileError
from catalogs.files.header import TOP_LINES, Line, find_header, roles_named
from catalogs.files.layouts import layout_of
from catalogs.files.usagi import without_escapes

DELIMITERS = ",;\t|"
_SAMPLE_LENGTH = 100_000
_SAVE_FROM_EXCEL = "whatever its name says. Open it in Excel, and save it as .xlsx or as “CSV UTF-8”."
# By how their text starts. Many systems' “Export to Excel” writes the first two.
_OTHER_FORMATS = {
    r"<(!doctype html|html|head|meta|style|body|div|table)\b|mime-version:": f"a web page (HTML), {_SAVE_FROM_EXCEL}",
    r"<\?xml|<(\w+:)?workbook\b": f"XML, {_SAVE_FROM_EXCEL}",
    r'(\[\s*)?\{\s*"': "JSON, and not a table. Export the tests as CSV.",
    r"%PDF-|\{\\rtf": "a document, and not a table. Export the tests as CSV.",
}
_FIXED_WIDTH = (
    "This is a fixed-width report: its columns are lined up with spaces, and nothing separates them. Export it with "
    "commas or tabs between the columns, or open it in Excel as “Fixed width” and save it as .xlsx."
)


class DelimitedText:
    """The filled lines of a file of any size, which can be read as often as needed."""

    def __init__(self, file: Seekable, encoding: str = "") -> None:
        self._file, self.encoding = file, encoding or encoding_of(file)
        sample = _sample(text_lines(file, self.encoding))
        _refuse_other_formats(sample)
        self.delimiter = max(DELIMITERS, key=lambda delimiter: _fitness(sample, delimiter))
        if _is_fixed_width(sample, self.delimiter):
            raise FileError(_FIXED_WIDTH)
        self._is_usagis = any(layout_of(text.split(self.delimiter)).maker == "usagi" for text in sample[:TOP_LINES])

    def __iter__(self) -> Iterator[Line]:
        texts = text_lines(self._file, self.encoding)
        return _lines(map(without_escapes, texts) if self._is_usagis else texts, self.delimiter)


def count_line_ends(file: Seekable) -> int:
    feeds = returns = 0
    for block in blocks(file):
        feeds, returns = feeds + block.count(b"\n"), returns + block.count(b"\r")
    return max(feeds, returns)


def _sample(texts: Iterator[str]) -> list[str]:
    sample, length = [], 0
    for text in islice(texts, 10 * TOP_LINES):
        sample.append(text[:_SAMPLE_LENGTH])
        if (length := length + len(text)) > _SAMPLE_LENGTH:
            break
    return sample


def _refuse_other_formats(sample: list[str]) -> None:
    start = visible("\n".join(sample[:10])).lstrip()
    for pattern, what in _OTHER_FORMATS.items():
        if re.match(pattern, start, re.IGNORECASE):
            raise FileError(f"This is {what}")


def _is_fixed_width(sample: list[str], delimiter: str) -> bool:
    """Whether a line near the top is a ruler or a header only when it is split at its gaps."""
    for text in map(str.strip, sample[:20]):
        if delimiter in text:
            if len(roles_named(text.split(delimiter))) > 1:
                return False
        elif re.fullmatch(r"-{2,}( +-+)+|={2,}( +=+)+", text) or len(roles_named(re.split(r" {2,}", text))) > 1:
            return True
    # Under headings in other words, the gaps show in every line.
    filled = [text for text in map(str.strip, sample[:20]) if text]
    return len(filled) > 1 and delimiter not in filled[0] and all("  " in text for text in filled)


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
            number += 1  # as a spreadsheet numbers its rows, whatever line breaks their cells hold
            consumed.clear()
    except csv.Error as error:
        raise FileError(
            f'Line {number:,} opens a quotation mark (") that is never closed, or has a cell far too long to read.'
        ) from error
