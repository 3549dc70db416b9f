"""The lines of a delimited text file."""

import codecs
import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import IO

from charset_normalizer import from_bytes

from catalogs.files.errors import FileError
from catalogs.files.header import TOP_LINES, Line, find_header, roles_named
from catalogs.files.limits import refuse_large_table

DELIMITERS = ",;\t|"
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SAMPLE_LENGTH = 100_000
_START_BYTES = 2**22
_BLOCK_BYTES = 2**20
_NOT_TEXT = (
    "This is neither an Excel workbook nor plain text in UTF-8, UTF-16 or Windows-1252: it has binary data, "
    "such as NUL bytes, or another encoding. Save it as “CSV UTF-8” or as .xlsx."
)
_TEXT_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_INVISIBLE = re.compile("[\ufeff\u200b]")  # they look like nothing, and would make two terms of one


def read_text(file: IO[bytes]) -> tuple[Callable[[], Iterator[Line]], str, int]:
    """A way to read the filled lines as often as needed, their delimiter, and how many line ends there are."""
    feeds = returns = 0
    telling = None  # where the first block starts that shows the encoding, by holding more than ASCII
    for number, block in enumerate(_blocks(file)):
        feeds, returns = feeds + block.count(b"\n"), returns + block.count(b"\r")
        if telling is None and not block.isascii():
            telling = number * _BLOCK_BYTES
    refuse_large_table(max(feeds, returns), 1)
    file.seek(telling or 0)
    encoding = _decoded(_sample(file))[1]

    def texts() -> Iterator[str]:
        try:
            yield from _texts(file, encoding)
        except UnicodeError as error:
            raise FileError("Its parts are in different encodings. Save it as “CSV UTF-8” or as .xlsx.") from error

    delimiter = _delimiter("\n".join(islice(texts(), 10 * TOP_LINES)))
    return lambda: _lines(texts(), delimiter), delimiter, max(feeds, returns)


def stream_text(file: io.BufferedIOBase, encoding: str = "") -> tuple[Iterator[Line], str]:
    """The filled lines of a file of any size. Its start tells its delimiter and, unless given, its encoding."""
    start = _sample(file)
    text, encoding = (start.decode(encoding), encoding) if encoding else _decoded(start)
    delimiter = _delimiter(text)
    return _lines(_texts(file, encoding), delimiter), delimiter


def _blocks(file: IO[bytes] | io.BufferedIOBase) -> Iterator[bytes]:
    """From the start. It keeps its own place, so that two readings of one file can take turns."""
    place = 0
    while file.seek(place) == place and (block := file.read(_BLOCK_BYTES)):
        place += len(block)
        yield block


def _sample(file: IO[bytes] | io.BufferedIOBase) -> bytes:
    sample = file.read(_START_BYTES)
    if len(sample) == _START_BYTES and (end := max(sample.rfind(b"\n"), sample.rfind(b"\r"))) > 0:
        return sample[: end + end % 2]  # whole characters, in UTF-16 too
    return sample


def _texts(file: IO[bytes] | io.BufferedIOBase, encoding: str) -> Iterator[str]:
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    rest = ""
    for block in chain(_blocks(file), [b""]):
        if "\0" in (text := rest + decoder.decode(block, final=not block)):
            raise FileError(_NOT_TEXT)
        *lines, rest = text.split("\n")
        yield from lines
        if len(rest) > _BLOCK_BYTES:
            raise FileError("A line is over a million characters long. Is this a table, with one test a line?")
    yield rest


def _decoded(data: bytes) -> tuple[str, str]:
    """The text, and its encoding."""
    # Valid UTF-8 is UTF-8. Left to choose, the library reads a table full of symbols as Windows-1252.
    with suppress(UnicodeDecodeError):
        if b"\0" not in data:
            return data.decode(), "utf_8"
    decoded = from_bytes(data, cp_isolation=ENCODINGS).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise FileError(_NOT_TEXT)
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
            line = text if text.isascii() else unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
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
