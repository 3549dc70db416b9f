"""The preview of an upload: how its file is read, what importing it would do, and what must be asked first."""

import hashlib
import re
from dataclasses import replace
from itertools import islice
from typing import Any

from django.http import QueryDict

from catalogs.files.decoding import encoding_name, is_open_to_doubt
from catalogs.files.errors import FileError, SheetChoiceError
from catalogs.files.labels import is_not_applicable
from catalogs.files.layouts import Layout
from catalogs.files.options import ReadOptions
from catalogs.files.reader import RecordReader
from catalogs.files.table import Table
from catalogs.importing.codebook import CODEBOOK
from catalogs.importing.column_choices import ColumnChoice, ColumnChoices
from catalogs.importing.dry_run import DryRun, dry_run
from catalogs.importing.preview_form import PreviewForm
from catalogs.importing.profile_proposal import ProfileProposal
from catalogs.importing.uploads import PREVIEW_ROWS
from catalogs.models import Upload
from mapping_workbench.accounts.models import User

_FURTHER_TESTS = re.compile(r"(?i).*(reflex.*result.*name.*|(result|test) name ?\(?\d+\)?)")


class Preview:
    """Built from the user's answers so far, or without `data` from guesses and any answers stored earlier."""

    def __init__(self, upload: Upload, user: User, data: QueryDict | None = None) -> None:
        stored = ReadOptions(**upload.options)
        self.form = PreviewForm(data, stored)
        self.answers: dict[str, Any] = self.form.answers()
        self.options = stored if data is None else self.form.read_options()

        self.error: FileError | None = None
        self.sheets: list[str] = []
        self.table: Table | None = None
        self.header_key = ""
        self.is_answered = False  # whether the column choices are the user's, rather than guesses
        self.choices: ColumnChoices | None = None
        self.has_codes = self.has_na = self.may_restore = False
        self.name_matches = 0
        self.dry_run: DryRun | None = None
        self.profile: ProfileProposal | None = None  # none for a file of several sites
        try:
            with upload.opened() as file:
                table = Table(file, self.options, limit=PREVIEW_ROWS)
                self._choose_columns(table, data)
                self._read_rows(table, user, data)
        except FileError as error:
            self.error = error
            if isinstance(error, SheetChoiceError):
                self.sheets = error.sheets
        self.form.offer_sheets(self.sheets)

    @property
    def columns(self) -> list[ColumnChoice]:
        return self.choices.columns if self.choices else []

    @property
    def layout(self) -> Layout:
        return self.choices.layout if self.choices else Layout()

    @property
    def use_codes(self) -> bool:
        return self.has_codes and bool(self.answers.get("use_codes"))

    @property
    def left_out(self) -> list[str]:
        unused = [column.heading for column in self.columns if column.examples and not column.field.value()]
        return [heading for heading in unused if not (self.use_codes and heading in self.layout.details)]

    @property
    def further_tests(self) -> list[str]:
        """Left-out columns that name tests of their own, as in a compendium's blocks of reflex tests."""
        return [heading for heading in self.left_out if _FURTHER_TESTS.fullmatch(heading)]

    @property
    def encoding(self) -> str:
        return encoding_name(self.table.encoding) if self.table and self.table.encoding else ""

    @property
    def cells_to_check(self) -> list[str]:
        """A few that would show it, if an encoding that can only be guessed were the wrong one."""
        if not self.table or not is_open_to_doubt(self.table.encoding):
            return []
        accented = (cell for _, cells in self.table.first.rows for cell in cells if not cell.isascii())
        return list(dict.fromkeys(islice(accented, 200)))[:4]

    def is_ready(self) -> bool:
        """Whether every question has an answer. Marks on the form those that lack one."""
        if self.error or not self.is_answered:
            return False
        questions = {
            "same_site": self.dry_run and self.dry_run.lookalikes,
            "use_codes": self.has_codes,
            "replace_mappings": self.dry_run and self.dry_run.replacements and self.use_codes,
            "na_is_excluded": self.has_na and self.use_codes,
            "match_names": self.name_matches and self.use_codes,
            "restore_decisions": self.may_restore and self.use_codes,
        }
        for name, is_asked in questions.items():
            if is_asked and self.answers.get(name) is None:
                self.form.add_error(name, "Answer this before you import.")
        return not self.form.errors

    def _choose_columns(self, table: Table, data: QueryDict | None) -> None:
        self.table, self.sheets = table, table.sheets
        self.header_key = hashlib.sha256(repr((self.options.sheet, table.header)).encode()).hexdigest()[:16]
        self.is_answered = self.answers.get("header_key") == self.header_key and "recall" not in self.form.data
        self.choices = ColumnChoices(table, self.options, data if self.is_answered else None)
        self.options = self.choices.applied_to(self.options)

    def _read_rows(self, table: Table, user: User, data: QueryDict | None) -> None:
        reader = RecordReader(table, self.options, CODEBOOK)
        records = [record for part in reader.parts() for record in part]
        is_partial = table.row_count == PREVIEW_ROWS
        if (position := reader.columns.get("loinc")) is not None:
            self.has_na = any(is_not_applicable(record.cells[position]) for record in records)
            self.has_codes = any(record.cells[position] for record in records) or is_partial
        self.name_matches = reader.usagi.name_matches
        self.may_restore = user.is_admin and self.layout.maker == "workbench"
        restores = self.may_restore and self.use_codes and bool(self.answers.get("restore_decisions"))
        self.options = replace(self.options, restore_decisions=restores)
        if not any(record.site for record in records):  # Import may be pressed as soon as the site's name is typed
            self.profile = ProfileProposal("", records, data)
        self.dry_run = dry_run(records, user, self.options, is_partial=is_partial)
        if len(self.dry_run.sites) == 1:
            self.profile = ProfileProposal(self.dry_run.sites[0], records, data)
            self.options = self.profile.applied_to(self.options)
