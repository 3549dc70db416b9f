"""The LOINC terms in Athena's CONCEPT.csv, which has millions of rows, tabs between cells, and no quoting."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import PurePosixPath
from typing import IO, NamedTuple

from catalogs.files.errors import FileError

MAX_LINES = 50_000_000

_NEEDED = ("concept_id", "vocabulary_id", "standard_concept", "concept_code")
_TERM_CODE = re.compile(r"\d{1,7}-\d", re.ASCII)  # the vocabulary also holds parts and answers: LP14635-4, LA6576-8
_AS_GIVEN = "Load CONCEPT.csv as Athena gave it, or Athena's whole zip."


class Concept(NamedTuple):
    concept_id: int
    code: str
    is_standard: bool


def read_concepts(file: IO[bytes]) -> list[Concept]:
    try:
        with ExitStack() as stack:
            if zipfile.is_zipfile(file):
                archive = stack.enter_context(zipfile.ZipFile(file))
                names = [name for name in archive.namelist() if PurePosixPath(name).name.upper() == "CONCEPT.CSV"]
                if not names:
                    raise FileError(f"This zip or workbook holds no CONCEPT.csv. {_AS_GIVEN}")
                file = stack.enter_context(archive.open(names[0]))
            file.seek(0)
            # Only ids and codes are used, so a name in another encoding does no harm.
            text = stack.enter_context(io.TextIOWrapper(file, "utf-8-sig", errors="replace"))
            concepts = {concept.concept_id: concept for concept in _concepts(iter(partial(text.readline, 2**16), ""))}
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise FileError("The zip is damaged, or has a password.") from error
    if not concepts:
        raise FileError("It holds no LOINC terms. Tick LOINC among the vocabularies when you download it from Athena.")
    return list(concepts.values())


def _concepts(lines: Iterator[str]) -> Iterator[Concept]:
    header = [heading.lower() for heading in _cells(next(lines, ""))]
    if missing := [name for name in _NEEDED if name not in header]:
        raise FileError(f"Line 1 is not UTF-8 headings, separated by tabs, with {missing[0]} among them. {_AS_GIVEN}")
    positions = [header.index(name) for name in _NEEDED]
    for number, line in enumerate(lines, 2):
        if number > MAX_LINES:
            raise FileError(f"It has over {MAX_LINES:,} lines. Download fewer vocabularies from Athena.")
        if "LOINC" not in line:
            continue
        if len(cells := _cells(line)) <= max(positions):
            raise FileError(f"Line {number:,} has {len(cells)} of {len(header)} cells. Is the file cut short?")
        concept_id, vocabulary, standard, code = (cells[position] for position in positions)
        if vocabulary != "LOINC" and "LOINC" in cells and len(cells) != len(header):
            raise FileError(f"Line {number:,} has {len(cells)} cells and the header {len(header)}. {_AS_GIVEN}")
        if vocabulary == "LOINC" and _TERM_CODE.fullmatch(code):
            if not re.fullmatch(r"\d{1,18}", concept_id, re.ASCII):
                raise FileError(f"On line {number:,}, “{concept_id[:40]}” is not a concept id. {_AS_GIVEN}")
            yield Concept(int(concept_id), code, standard == "S")


def _cells(line: str) -> list[str]:
    return [cell.strip().strip('"') for cell in line.split("\t")]
