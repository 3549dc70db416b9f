"""A file's bytes as lines of text, a block at a time."""

import codecs
import io
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO

import chardet

from catalogs.files.errors import FileError

Seekable = IO[bytes] | io.BufferedIOBase

ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "cp1252": "Windows-1252, Western European",
    "cp1250": "Windows-1250, Central European",
    "cp1251": "Windows-1251, Cyrillic",
    "mac-roman": "Mac Roman, Western European",
}
_DETECTED = [*ENCODINGS, "utf-8-sig", "utf-16-le", "utf-16-be"]
_PRIOR = {"cp1252": 1.3}  # by far the commonest. Without this, 10³/µL alone is read as the Polish 10ł/µL
BLOCK_BYTES = 2**20
_SAVE_AGAIN = "Save it as “CSV UTF-8” or as .xlsx."
_NOT_TEXT = f"This is neither an Excel workbook nor plain text: it has binary data, such as NUL bytes. {_SAVE_AGAIN}"


def blocks(file: Seekable) -> Iterator[bytes]:
    """From the start. It keeps its own place, so that two readings of one file can take turns."""
    place = 0
    while file.seek(place) == place and (block := file.read(BLOCK_BYTES)):
        place += len(block)
        yield block


def encoding_of(file: Seekable) -> str:
    """Python's name for the likeliest of ENCODINGS."""
    # Only lines that differ between encodings tell them apart, and the first may come after a million plain ones.
    lines = (line for block in islice(filter(_is_telling, blocks(file)), 2) for line in block.splitlines(keepends=True))
    sample = b"".join(line for line in lines if _is_telling(line))
    guesses = chardet.detect_all(sample, ignore_threshold=True, include_encodings=_DETECTED, max_bytes=2 * BLOCK_BYTES)
    odds = {codecs.lookup(guess["encoding"]).name: guess["confidence"] for guess in guesses if guess["encoding"]}
    if not odds:
        raise FileError(_NOT_TEXT)
    return max(odds, key=lambda name: odds[name] * _PRIOR.get(name, 1))


def _is_telling(data: bytes) -> bool:
    return not data.isascii() or b"\0" in data


def is_open_to_doubt(encoding: str) -> bool:
    """Bytes prove UTF-8 or UTF-16. Any of the others can read any file, rightly or not."""
    return bool(encoding) and not encoding.startswith("utf")


def encoding_name(encoding: str) -> str:
    return ENCODINGS.get(encoding) or ENCODINGS[encoding.rpartition("-")[0]]  # utf-8-sig is UTF-8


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
