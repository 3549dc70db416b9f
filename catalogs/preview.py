"""The preview of an upload: how its file is read, and what importing it would do."""

import hashlib
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

from django import forms
from django.http import QueryDict

from catalogs.bulk import batches
from catalogs.files.columns import DETAIL_ROLES, ROLES, SUMMARY_ROLES, likeliest_columns, looks_identifying, role_name
from catalogs.files.errors import FileError
from catalogs.files.labels import is_not_applicable
from catalogs.files.limits import MAX_ROLE_LENGTHS, MAX_ROWS
from catalogs.files.options import ReadOptions
from catalogs.files.reader import Record, read_records
from catalogs.files.table import Table, read_table
from catalogs.files.workbook import SheetChoiceError
from catalogs.intake import take_in
from catalogs.models import SourceTerm, Upload
from catalogs.services.uploads import PREVIEW_ROWS
from mapping_workbench.accounts.models import User

CONTEXT = "context"
SAMPLE_ROWS = 8
_YES_OR_NO: dict[str, Any] = {"required": False, "empty_value": None, "coerce": "yes".__eq__}


class PreviewForm(forms.Form):
    site = forms.CharField(
        required=False,
        max_length=MAX_ROLE_LENGTHS["site"],
        help_text="The laboratory or feed that the tests come from, for rows that do not name one.",
        widget=forms.TextInput({"list": "known-sites", "autocomplete": "off"}),
    )
    use_codes = forms.TypedChoiceField(
        label="Should the file's LOINC codes become mappings?",
        choices=[("yes", "Yes, import them as mappings"), ("no", "No, leave these rows open for review")],
        help_text="Suggestions learn from imported mappings. They never replace a person's decision.",
        widget=forms.RadioSelect,
        **_YES_OR_NO,
    )
    na_is_excluded = forms.TypedChoiceField(
        label="What does N/A in the LOINC column mean?",
        choices=[("no", "Not mapped yet: leave the row open"), ("yes", "Needs no code: exclude the row")],
        widget=forms.RadioSelect,
        **_YES_OR_NO,
    )
    sheet = forms.CharField(required=False, strip=False, widget=forms.Select)
    header_line = forms.IntegerField(label="Header on line", required=False, min_value=1, max_value=MAX_ROWS)
    decimal = forms.ChoiceField(
        label="Decimal mark",
        required=False,
        choices=[("", "As the file shows"), (".", "Point: 1,234.5"), (",", "Comma: 1.234,5")],
    )
    header_key = forms.CharField(required=False)  # tells whether the column choices were made for this header


class Column(NamedTuple):
    heading: str
    examples: list[str]
    field: forms.BoundField
    looks_identifying: bool


@dataclass
class Forecast:
    rows: int
    new: int
    known: int
    rejected: int
    coded: int
    sites: list[str]
    sample: list[Record]
    remarks: list[tuple[int, str]]  # the first rejections and notes, by line
    is_partial: bool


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
        self.answers: dict[str, Any] = {}
        self.is_answered = False  # whether the column choices are the user's, rather than guesses

        if data is not None:
            self.form.full_clean()
            self.answers = self.form.cleaned_data
            settings = {name: self.answers[name] for name in (*initial, "na_is_excluded") if self.answers.get(name)}
            self.options = ReadOptions(**settings)
        try:
            self._read(upload, user)
        except FileError as error:
            self.error = error
            if isinstance(error, SheetChoiceError):
                self.sheets = error.sheets
        sheets = [("", "The one that holds tests"), *((name, name) for name in self.sheets)]
        self.form.fields["sheet"].widget.choices = sheets

    @property
    def use_codes(self) -> bool:
        return self.has_codes and bool(self.answers.get("use_codes"))

    @property
    def left_out(self) -> list[str]:
        return [column.heading for column in self.columns if column.examples and not column.field.value()]

    def is_ready(self) -> bool:
        """Whether every question has an answer. Marks on the form those that lack one."""
        if self.error or not self.is_answered:
            return False
        for name, asked in (("use_codes", self.has_codes), ("na_is_excluded", self.has_na and self.use_codes)):
            if asked and self.answers.get(name) is None:
                self.form.add_error(name, "Answer this before you import.")
        return not self.form.errors

    def _read(self, upload: Upload, user: User) -> None:
        self.table = table = read_table(upload.content(), self.options, limit=PREVIEW_ROWS)
        self.sheets = table.sheets
        self.header_key = hashlib.sha256(repr((self.options.sheet, table.header)).encode()).hexdigest()[:16]
        self.is_answered = self.answers.get("header_key") == self.header_key
        self._choose_columns(table)
        source = read_records(table, self.options)
        if (position := source.columns.get("loinc")) is not None:
            self.has_na = any(is_not_applicable(cells[position]) for _, cells in table.rows)
            self.has_codes = any(cells[position] for _, cells in table.rows) or len(table.rows) == PREVIEW_ROWS
        self.forecast = _forecast(source.records, user)

    def _choose_columns(self, table: Table) -> None:
        likeliest = likeliest_columns(table.header)
        roles = [*ROLES, *DETAIL_ROLES, *dict.fromkeys([*SUMMARY_ROLES, *likeliest])]
        if self.is_answered:
            posted = (self.form.data.get(f"column_{position}", "") for position in range(len(table.header)))
            uses = {name: use for name, use in zip(table.header, posted, strict=True) if use in (*roles, CONTEXT)}
        elif self.options.columns:
            uses = {heading: role for role, heading in self.options.columns.items() if heading}
            uses |= dict.fromkeys(self.options.context, CONTEXT)
        else:
            uses = {headings[0]: role for role, headings in likeliest.items() if len(headings) == 1}
        self.may_lack_header = not likeliest
        unused = set(likeliest) - set(uses.values())
        self.ties = {role_name(role): likeliest[role] for role in sorted(unused) if len(likeliest[role]) > 1}

        fields = forms.Form(initial={f"column_{at}": uses.get(name, "") for at, name in enumerate(table.header)})
        for position, heading in enumerate(table.header):
            fields.fields[f"column_{position}"] = forms.ChoiceField(required=False, choices=_uses(roles))
            examples = dict.fromkeys(islice((cells[position] for _, cells in table.rows if cells[position]), 50))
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


def _uses(roles: list[str]) -> list[tuple[str, Any]]:
    summaries = [role for role in roles if role not in ROLES | DETAIL_ROLES]
    return [
        ("", "Leave out"),
        (CONTEXT, "Keep as context"),
        *ROLES.items(),
        ("Result values", [(role, role_name(role)) for role in summaries]),
        ("About the LOINC code", list(DETAIL_ROLES.items())),
    ]


def _forecast(records: list[Record], user: User) -> Forecast:
    intake = take_in(records, user)
    identities = [entry.identity for entry in intake.entries]
    new = len(identities) - sum(SourceTerm.objects.filter(identity__in=batch).count() for batch in batches(identities))
    notes = [(record.line, record.note) for record in records if record.note and not record.rejection]
    notes += [(entry.records[0].line, entry.note) for entry in intake.entries if entry.note]
    return Forecast(
        rows=len(records),
        new=new,
        known=len(records) - new - len(intake.rejected),
        rejected=len(intake.rejected),
        coded=sum(entry.target is not None for entry in intake.entries),
        sites=sorted(intake.sites),
        sample=[entry.records[0] for entry in intake.entries[:SAMPLE_ROWS]],
        remarks=[*((line, f"Rejected. {why}") for line, why in intake.rejected), *sorted(notes)][:SAMPLE_ROWS],
        is_partial=len(records) == PREVIEW_ROWS,
    )
