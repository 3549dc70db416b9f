"""A site's units and language, as the preview and the Sites page both ask for them."""

from typing import Any

from django import forms

from catalogs.models.sites import UnitSystem


class ProfileForm(forms.Form):
    unit_system = forms.ChoiceField(
        label="Units", required=False, choices=[("", "Not known, or mixed"), *UnitSystem.choices]
    )

    def __init__(self, data: Any, languages: dict[str, str], **options: Any) -> None:
        super().__init__(data, **options)
        choices = [("", "Not known, or another"), *languages.items()]
        self.fields["language"] = forms.ChoiceField(label="Language of the names", required=False, choices=choices)
