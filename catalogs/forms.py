from typing import Any

from django import forms

from catalogs.exports.formats import FORMATS, Choices
from catalogs.exports.source_codes import KEY_NAMES
from catalogs.files.limits import MAX_FILE_MB, MAX_ROLE_LENGTHS, MAX_ROWS
from catalogs.models import MappingRelease, Site

_YES_OR_NO: dict[str, Any] = {"required": False, "empty_value": None, "coerce": "yes".__eq__}


class ReleaseForm(forms.Form):
    file = forms.FileField(
        label="LOINC zip, or its Loinc.csv",
        widget=forms.FileInput({"accept": ".zip,.csv"}),
        help_text="The zip is better: it also says what replaces each deprecated code.",
    )


class UploadForm(forms.Form):
    file = forms.FileField(
        label="CSV, other delimited text, or Excel",
        help_text=f"Up to {MAX_FILE_MB} MB and {MAX_ROWS:,} rows. You see a preview before anything is imported.",
    )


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
    match_names = forms.TypedChoiceField(
        label="Should Usagi's approved targets be found by their names?",
        choices=[("yes", "Yes, where the name is exactly one LOINC term's"), ("no", "No, leave those rows open")],
        widget=forms.RadioSelect,
        **_YES_OR_NO,
    )
    restore_decisions = forms.TypedChoiceField(
        label="This is a workbench's export. Do you vouch for who decided and approved its mappings?",
        choices=[
            ("yes", "Yes, restore their trust, authors, approvals and times"),
            ("no", "No, count them as imported by me"),
        ],
        help_text="Anyone can edit a file, so say yes only if you know where it has been. Your word is recorded.",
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


class ConceptsForm(forms.Form):
    file = forms.FileField(
        label="Athena's zip, or its CONCEPT.csv",
        widget=forms.FileInput({"accept": ".zip,.csv"}),
        help_text="From athena.ohdsi.org, with LOINC ticked. Only the LOINC terms' ids are kept.",
    )


class ExportForm(forms.Form):
    format = forms.ChoiceField(choices=[(name, format.label) for name, format in FORMATS.items()], required=False)
    key = forms.ChoiceField(choices=list(KEY_NAMES.items()), required=False)
    unknown_as_zero = forms.BooleanField(required=False)

    def choices(self) -> Choices:
        return Choices(**{name: value for name, value in self.cleaned_data.items() if value})


class FreezeForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="Such as 2027-Q1, or the name of the study.")
    description = forms.CharField(required=False, max_length=2000, widget=forms.Textarea({"rows": 3}))


class ComparisonForm(forms.Form):
    def __init__(self, data: Any, release: MappingRelease) -> None:
        super().__init__(data)
        others = MappingRelease.objects.exclude(pk=release.pk)
        self.fields["against"] = forms.ModelChoiceField(others, label="Compare with", empty_label=None)


class SiteLimitForm(forms.Form):
    scope = forms.ChoiceField(
        label="May edit",
        choices=[("all", "Every site, new ones too"), ("some", "Only the sites ticked below")],
        widget=forms.RadioSelect,
    )
    sites = forms.ModelMultipleChoiceField(Site.objects.all(), required=False, widget=forms.CheckboxSelectMultiple)

    def clean(self) -> dict[str, Any]:
        if self.cleaned_data.get("scope") == "all" and self.cleaned_data.get("sites"):
            raise forms.ValidationError("Choose “Only the sites ticked below”, or untick the sites.")
        return self.cleaned_data
