"""The preview of an upload: how its file is read, and what importing it would do."""

import hashlib
import re
from collections import Counter
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from django import forms
from django.http import QueryDict

from catalogs.files.columns import (
    DETAIL_ROLES,
    ROLES,
    SUMMARY_ROLES,
    guessed_columns,
    likeliest_columns,
    looks_identifying,
    role_name,
)
from catalogs.files.errors import FileError, SheetChoiceError
from catalogs.files.labels import is_not_applicable
from catalogs.files.layouts import Layout, layout_of
from catalogs.files.options import ReadOptions
from catalogs.files.reader import Reading
from catalogs.files.table import Table
from catalogs.forecast import Forecast, forecast
from catalogs.forms import PreviewForm
from catalogs.intake import CODEBOOK
from catalogs.models import Upload
from catalogs.remembered import Remembered, remembered_choices, site_of
from catalogs.services.uploads import PREVIEW_ROWS
from mapping_workbench.accounts.models import User

CONTEXT = "context"
_FURTHER_TESTS = re.compile(r"(?i).*(reflex.*result.*name.*|(result|test) name ?\(?\d+\)?)")


class Column(NamedTuple):
    heading: str
    examples: list[str]
    field: forms.BoundField
    looks_identifying: bool


class Preview:
    """Built from the user's answers so far, or without `data` from guesses and any answers stored earlier."""

    def __init__(self, upload: Upload, user: User, data: QueryDict | None = None) -> None:
        self.options = ReadOptions(**upload.options)
        initial = {name: getattr(self.options, name) or None for name in ("site", "sheet", "header_line", "decimal")}
        self.form = PreviewForm(data, initial=initial)
        self.columns: list[Column] = []
        self.sheets: list[str] = []
        self.table: Table | None = None
        self.header_key = ""
        self.ties: dict[str, list[str]] = {}
        self.forecast: Forecast | None = None
        self.error: FileError | None = None
        self.has_codes = self.has_na = self.may_lack_header = False
        self.layout = Layout()
        self.may_restore = False
        self.name_matches = 0
        self.site = ""
        self.recalled: Upload | None = None  # whose column choices are shown
        self.recallable: Upload | None = None  # the site's own earlier choices, where they differ from those shown
        self.answers: dict[str, Any] = {}
        self.is_answered = False  # whether the column choices are the user's, rather than guesses

        if data is not None:
            self.form.full_clean()
            self.answers = self.form.cleaned_data
            settings = {
                name: self.answers[name]
                for name in (*initial, "na_is_excluded", "match_names")
                if self.answers.get(name)
            }
            self.options = ReadOptions(**settings)
        try:
            with upload.opened() as file:
                self._read(Table(file, self.options, limit=PREVIEW_ROWS), user)
        except FileError as error:
            self.error = error
            if isinstance(error, SheetChoiceError):
                self.sheets = error.sheets
        sheets = [("", "The likeliest"), *((name, name) for name in self.sheets)]
        self.form.fields["sheet"].widget.choices = sheets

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

    def is_ready(self) -> bool:
        """Whether every question has an answer. Marks on the form those that lack one."""
        if self.error or not self.is_answered:
            return False
        questions = {
            "use_codes": self.has_codes,
            "na_is_excluded": self.has_na and self.use_codes,
            "match_names": self.name_matches and self.use_codes,
            "restore_decisions": self.may_restore and self.use_codes,
        }
        for name, is_asked in questions.items():
            if is_asked and self.answers.get(name) is None:
                self.form.add_error(name, "Answer this before you import.")
        return not self.form.errors

    def _read(self, table: Table, user: User) -> None:
        self.table, self.sheets = table, table.sheets
        self.header_key = hashlib.sha256(repr((self.options.sheet, table.header)).encode()).hexdigest()[:16]
        self.is_answered = self.answers.get("header_key") == self.header_key and "recall" not in self.form.data
        self._choose_columns(table)
        reading = Reading(table, self.options, CODEBOOK)
        records = [record for part in reading.parts() for record in part]
        is_partial = table.row_count == PREVIEW_ROWS
        if (position := reading.columns.get("loinc")) is not None:
            self.has_na = any(is_not_applicable(record.cells[position]) for record in records)
            self.has_codes = any(record.cells[position] for record in records) or is_partial
        self.name_matches = reading.usagi.name_matches
        self.may_restore = user.is_admin and self.layout.maker == "workbench"
        restores = self.may_restore and self.use_codes and bool(self.answers.get("restore_decisions"))
        self.options = replace(self.options, restore_decisions=restores)
        self.forecast = forecast(records, user, is_partial=is_partial, restore_decisions=restores)

    def _choose_columns(self, table: Table) -> None:
        likeliest, self.layout = likeliest_columns(table.header), layout_of(table.header)
        self.site = site_of(table, self.options)
        remembered = remembered_choices(table.header, self.site)
        recalled = remembered.columns if remembered else {}
        roles = list(dict.fromkeys([*ROLES, *DETAIL_ROLES, *SUMMARY_ROLES, *likeliest, *recalled]))
        if self.is_answered:
            posted = (self.form.data.get(f"column_{position}", "") for position in range(len(table.header)))
            uses = {name: use for name, use in zip(table.header, posted, strict=True) if use in (*roles, CONTEXT)}
            if remembered and self.site and _uses_in(remembered) != uses:
                self.recallable = remembered.upload
        elif self.options.columns:
            guessed = guessed_columns(table.header, taken=[*self.options.columns.values(), *self.options.context])
            uses = _uses_in(replace(self.options, columns=guessed | self.options.columns))
        elif remembered:
            uses, self.recalled = _uses_in(remembered), remembered.upload
        else:
            comments = [heading for heading in table.header if heading.casefold() == "sssom_comment"]
            uses = dict.fromkeys([*self.layout.context, *comments], CONTEXT)
            uses |= {heading: role for role, heading in guessed_columns(table.header).items()}
        self.may_lack_header = not likeliest
        unused = set(likeliest) - set(uses.values())
        self.ties = {role_name(role): likeliest[role] for role in sorted(unused) if len(likeliest[role]) > 1}

        fields = forms.Form(initial={f"column_{at}": uses.get(name, "") for at, name in enumerate(table.header)})
        for position, heading in enumerate(table.header):
            fields.fields[f"column_{position}"] = forms.ChoiceField(
                required=False, choices=_uses(roles, is_detail=heading in self.layout.details)
            )
            examples = dict.fromkeys(islice((cells[position] for _, cells in table.first.rows if cells[position]), 50))
            field = fields[f"column_{position}"]
            self.columns.append(Column(heading, list(islice(examples, 3)), field, looks_identifying(heading)))

        for use, times in Counter(uses.values()).items():
            if times > 1 and use != CONTEXT:
                raise FileError(f"{times} columns are used as “{role_name(use)}”. Keep one.", "columns")
        columns = dict.fromkeys(roles, "") | {use: heading for heading, use in uses.items() if use != CONTEXT}
        context = [heading for heading, use in uses.items() if use == CONTEXT]
        self.options = replace(self.options, columns=columns, context=context)
        if not columns["term"]:
            raise FileError("Say which column holds the tests' names, by using it as “Term”.", "columns")


def _uses_in(choices: ReadOptions | Remembered) -> dict[str, str]:
    return {heading: role for role, heading in choices.columns.items() if heading} | dict.fromkeys(
        choices.context, CONTEXT
    )


def _uses(roles: list[str], *, is_detail: bool) -> list[tuple[str, Any]]:
    summaries = [role for role in roles if role not in ROLES | DETAIL_ROLES]
    return [
        ("", "Read with the code" if is_detail else "Leave out"),
        (CONTEXT, "Keep as context"),
        *ROLES.items(),
        ("Result values", [(role, role_name(role)) for role in summaries]),
        ("About the LOINC code", list(DETAIL_ROLES.items())),
    ]
