"""Telling stored predictions and findings that another version of the engine made."""

from functools import cache
from pathlib import Path
from zlib import crc32

from catalogs import loinc
from predictions import engine


@cache
def engine_version() -> int:
    """A checksum of the engine's code and data, which unlike a number cannot be forgotten when they change."""
    checksum = 0
    for package in (engine, loinc):
        for path in sorted(Path(package.__path__[0]).rglob("*")):
            if path.suffix in (".py", ".txt", ".npz"):
                checksum = crc32(path.read_bytes(), checksum)
    return checksum
