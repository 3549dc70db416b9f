"""Gzipped files."""

import gzip
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

from catalogs.files import limits
from catalogs.files.decoding import BLOCK_BYTES
from catalogs.files.errors import FileError


def is_gzipped(start: bytes) -> bool:
    return start.startswith(b"\x1f\x8b")


@contextmanager
def gzip_damage_reported() -> Iterator[None]:
    try:
        yield
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise FileError("The gzipped file is damaged or cut short.") from error


def unpacked(file: IO[bytes]) -> IO[bytes]:
    """A temporary copy, which the caller closes."""
    file.seek(0)
    with ExitStack() as on_failure, gzip_damage_reported(), gzip.GzipFile(fileobj=file, mode="rb") as packed:
        copy = on_failure.enter_context(tempfile.TemporaryFile())
        while block := packed.read(BLOCK_BYTES):
            copy.write(block)
            if copy.tell() > limits.MAX_FILE_MB * 2**20:
                raise FileError(f"The file unpacks to over {limits.MAX_FILE_MB} MB. Split it.")
        on_failure.pop_all()
    return copy
