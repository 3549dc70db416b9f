"""The questions that a preview asks, apart from what each column is used as."""

from typing import Any

from django import forms
from django.http import QueryDict

from catalogs.files.decoding import ENCODINGS
from catalogs.files.limits import MAX_ROLE_LENGTHS, MAX_ROWS
from catalogs.files.options import ReadOptions

_SHOWN_AS_STORED = ("site", "sheet", "header_line", "decimal", "encoding")
_READ_OPTIONS = (*_SHOWN_AS_STORED, "na_is_excluded", "match_names")


def _question(label: str, help_text: str = "", **answers: str) -> forms.TypedChoiceField:
    """Its `yes` and `no` are offered in the order given. It is None until it is answered."""
    shown: dict[str, Any] = {"label": label, "help_text": help_text, "widget": forms.RadioSelect}
    return forms.TypedChoiceField(choices=answers, coerce="yes".__eq__, empty_value=None, required=False, **shown)


class PreviewForm(forms.Form):
    site = forms.CharField(
        required=False,
        max_length=MAX_ROLE_LENGTHS["site"],
        help_text="The laboratory or feed that the tests come from, for rows that do not name one.",
        widget=forms.TextInput({"list": "known-sites", "autocomplete": "off"}),
    )
    same_site = _question("Is that the same site?", yes="Yes, add the rows to it", no="No, make a second site")
    replace_mappings = _question(
        "Should this file's codes replace those from earlier files?",
        no="No, keep today's mappings",
        yes="Yes, replace them",
    )
    use_codes = _question(
        "Should the file's LOINC codes become mappings?",
        help_text="Suggestions learn from imported mappings. They never replace a person's decision.",
        yes="Yes, import them as mappings",
        no="No, leave these rows open for review",
    )
    na_is_excluded = _question(
        "What does N/A in the LOINC column mean?",
        no="Not mapped yet: leave the row open",
        yes="Needs no code: exclude the row",
    )
    match_names = _question(
        "Should Usagi's approved targets be found by their names?",
        yes="Yes, where the name is exactly one LOINC term's",
        no="No, leave those rows open",
    )
    restore_decisions = _question(
        "This is a workbench's export. Do you vouch for who decided and approved its mappings?",
        help_text="Anyone can edit a file, so say yes only if you know where it has been. Your word is recorded.",
        yes="Yes, restore their trust, authors, approvals and times",
        no="No, count them as imported by me",
    )
    sheet = forms.CharField(required=False, strip=False, widget=forms.Select)
    header_line = forms.IntegerField(label="Header on line", required=False, min_value=1, max_value=MAX_ROWS)
    decimal = forms.ChoiceField(
        label="Decimal mark",
        required=False,
        choices=[("", "As the file shows"), (".", "Point: 1,234.5"), (",", "Comma: 1.234,5")],
    )
    encoding = forms.ChoiceField(required=False, choices=[("", "The likeliest"), *ENCODINGS.items()])
    header_key = forms.CharField(required=False)  # tells whether the column choices were made for this header

    def __init__(self, data: QueryDict | None, stored: ReadOptions) -> None:
        super().__init__(data, initial={name: getattr(stored, name) or None for name in _SHOWN_AS_STORED})

    def answers(self) -> dict[str, Any]:
        """Those that are valid, whether or not all are."""
        self.is_valid()
        return self.cleaned_data if self.is_bound else {}

    def read_options(self) -> ReadOptions:
        answers = self.answers()
        given = {name: answers[name] for name in _READ_OPTIONS if answers.get(name)}
        return ReadOptions(
            **given, same_site=answers.get("same_site"), replace_mappings=answers.get("replace_mappings")
        )

    def offer_sheets(self, names: list[str]) -> None:
        self.fields["sheet"].widget.choices = [("", "The likeliest"), *((name, name) for name in names)]
