"""Reading a patient-level results file a line at a time, for its test columns and its values alone."""

import gzip
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from catalogs.files.cell_kinds import Rows
from catalogs.files.column_guessing import assign_columns, likeliest_columns, position_of
from catalogs.files.columns import hinted_role, looks_identifying, meaning
from catalogs.files.delimited_text import DelimitedText
from catalogs.files.errors import FileError
from catalogs.files.header import Line
from catalogs.files.layouts import squeezed
from catalogs.files.limits import MAX_CELL_LENGTH, refuse_large_file
from catalogs.files.options import ReadOptions
from catalogs.files.table import SAMPLE_ROWS, split_header
from catalogs.files.unpacking import gzip_damage_reported, is_gzipped
from catalogs.files.workbook import Sheet, is_workbook

TEST_ROLES = ("site", "code", "term", "unit", "panel", "specimen", "loinc")

# Patterns for a heading's letters and digits, the surest first.
_HEADINGS = {
    "value": (
        r"valuenum|valueasnumber|(ord)?num(eric)?(value|result)|(value|result)numeric",
        r"(lab|test|obs|observation)?(value|result|resultvalue)",
    ),
    "patient": (
        r"(patient|pat|pt|subject|person|member)(id|number|no)|mrn?|medicalrecordnumber|nhsnumber",
        r"patient|(patient|pat|pt|member)name",
    ),
}
# In a list of tests these describe the test. Among results they may as well be a person, a tube or a doctor's remark.
_TOO_VAGUE = {"name", "description", "id", "sample"}


@dataclass
class PatientResults:
    header: list[str]
    columns: dict[str, int]  # of TEST_ROLES, then of the value and, if there is one, the patient
    delimiter: str  # empty for a workbook
    lines: Iterator[Line]
    skipped: Counter[str] = field(default_factory=Counter)  # how many lines, for each reason
    first_skipped: dict[str, int] = field(default_factory=dict)

    @property
    def test_roles(self) -> list[str]:
        return [role for role in TEST_ROLES if role in self.columns]

    def __iter__(self) -> Iterator[tuple[int, tuple[str, ...], str, str]]:
        """Each result's line, the cells of its test, its value and its patient."""
        positions = [self.columns[role] for role in self.test_roles]
        term, value, patient = self.columns["term"], self.columns["value"], self.columns.get("patient")
        width = max(position for position, heading in enumerate(self.header) if heading) + 1
        for line, cells in self.lines:
            # A cell too many or too few shifts the others, and could put a patient's name where the test's belongs.
            if len(cells) not in (width, len(self.header)):
                reason = "with more or fewer cells than the header"
            elif not cells[term] or cells == self.header:
                reason = "with no test name"
            else:
                test = tuple([cells[position] for position in positions])
                if "\n" not in (text := "".join(test)) and len(text) <= MAX_CELL_LENGTH:
                    yield line, test, cells[value], "" if patient is None else cells[patient]
                    continue
                reason = "with a line break or a very long text in a test column"
            self.skipped[reason] += 1
            self.first_skipped.setdefault(reason, line)


@contextmanager
def open_results(path: Path, options: ReadOptions) -> Iterator[PatientResults]:
    with path.open("rb") as file:
        if not file.seekable():
            raise FileError("It is a pipe. Give a file, which may be gzipped.")
        with gzip_damage_reported():
            if is_workbook(start := file.peek()):
                refuse_large_file(path.stat().st_size)
                lines, delimiter = iter(Sheet(file, options.sheet)), ""
            else:
                text = DelimitedText(gzip.GzipFile(fileobj=file) if is_gzipped(start) else file, options.encoding)
                lines, delimiter = iter(text), text.delimiter
            (_, header), lines = split_header(lines, options.header_line)
            top = list(islice(lines, SAMPLE_ROWS))
            columns = _columns(header, [cells for _, cells in top if len(cells) == len(header)], options.columns)
            yield PatientResults(header, columns, delimiter, chain(top, lines))


def _columns(header: Sequence[str], rows: Rows, chosen: Mapping[str, str]) -> dict[str, int]:
    if unknown := [role for role in chosen if role not in (*TEST_ROLES, *_HEADINGS)]:
        raise FileError(f"“{unknown[0]}” is not one of {', '.join([*TEST_ROLES, *_HEADINGS])}.", "columns")
    own = {role: found for role in _HEADINGS if (found := _position(role, header, chosen)) is not None}
    if "value" not in own:
        raise FileError("No column is headed “value”, “result” or the like. Say which holds the values.", "columns")
    unwanted = {role: "" for role in likeliest_columns(header, rows) if role not in TEST_ROLES}
    named = {role: heading for role, heading in chosen.items() if role in TEST_ROLES}
    wanted = {position_of(heading, header) for heading in named.values() if heading}
    clear = [
        f"{heading}: too vague" if _is_too_vague(heading) and position not in wanted else heading
        for position, heading in enumerate(header)
    ]
    columns = assign_columns(clear, rows, unwanted | named)
    for role, position in columns.items():
        if position in own.values() or looks_identifying(header[position]):
            raise FileError(f"“{header[position]}” looks like a patient's data, so it cannot be the {role}.", "columns")
    return columns | own


def _is_too_vague(heading: str) -> bool:
    """A “Lab result id” would make each result a test of its own."""
    return squeezed(heading) in _TOO_VAGUE or (not meaning(heading) and hinted_role(heading) == "code")


def _position(role: str, header: Sequence[str], chosen: Mapping[str, str]) -> int | None:
    if role in chosen:
        return position_of(chosen[role], header) if chosen[role] else None
    for pattern in _HEADINGS[role]:
        found = [position for position, heading in enumerate(header) if re.fullmatch(pattern, squeezed(heading))]
        if len(found) > 1 and role == "value":
            raise FileError(f"Either “{header[found[0]]}” or “{header[found[1]]}” could hold the values.", "columns")
        if found:
            return found[0]
    return None
