from typing import Any

from django import forms

from catalogs.files.limits import MAX_FILE_MB, MAX_ROWS
from catalogs.models import Site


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
