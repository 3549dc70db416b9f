"""A file's bytes as lines of text, a block at a time."""

import codecs
import io
from collections.abc import Iterator
from itertools import chain, dropwhile, islice
from typing import IO

import chardet

from catalogs.files.errors import FileError

Seekable = IO[bytes] | io.BufferedIOBase

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
BLOCK_BYTES = 2**20
_SAVE_AGAIN = "Save it as “CSV UTF-8” or as .xlsx."
_NOT_TEXT = (
    "This is neither an Excel workbook nor plain text in UTF-8, UTF-16 or Windows-1252: it has binary data, "
    f"such as NUL bytes, or another encoding. {_SAVE_AGAIN}"
)


def blocks(file: Seekable) -> Iterator[bytes]:
    """From the start. It keeps its own place, so that two readings of one file can take turns."""
    place = 0
    while file.seek(place) == place and (block := file.read(BLOCK_BYTES)):
        place += len(block)
        yield block


def encoding_of(file: Seekable) -> str:
    # A file may be too large to hand over whole, and its first µ may come after a million plain rows.
    telling: Iterator[bytes] = dropwhile(bytes.isascii, blocks(file))
    sample = b"".join(islice(telling, 2))
    if encoding := chardet.detect(sample, include_encodings=ENCODINGS, max_bytes=2 * BLOCK_BYTES)["encoding"]:
        return encoding
    raise FileError(_NOT_TEXT)


def text_lines(file: Seekable, encoding: str) -> Iterator[str]:
    """Without their line ends, of whichever kind."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    rest = ""
    for block in chain(blocks(file), [b""]):
        try:
            text = rest + decoder.decode(block, final=not block)
        except UnicodeError as error:
            raise FileError(f"It is cut short, or its parts are in different encodings. {_SAVE_AGAIN}") from error
        if "\0" in text:
            raise FileError(_NOT_TEXT)
        *lines, rest = text.split("\n")
        yield from lines
        if len(rest) > BLOCK_BYTES:
            raise FileError("A line is over a million characters long. Is this a table, with one test a line?")
    yield rest
