from typing import Any

from django import forms

from catalogs.models import Site
from mapping_workbench.common.widgets import NameSelect
from review.forms.reviewing import IdField, IdListField
from review.lab_answers.recording import Taken
from review.lab_answers.sheet import Rows


class SheetForm(forms.Form):
    site = forms.ModelChoiceField(Site.objects.all(), empty_label="Choose", widget=NameSelect)
    rows = forms.ChoiceField(choices=Rows.choices, required=False)
    panel = forms.CharField(label="Panel is", required=False, widget=forms.SearchInput)
    specimen = forms.CharField(label="Specimen is", required=False, widget=forms.SearchInput)
    min_volume = IdField(label="Result count ≥", required=False)


class ReplyForm(forms.Form):
    file = forms.FileField(
        label="Sign-off sheet or questions file",
        help_text="As Excel or CSV. You see a preview before anything is saved to a row.",
    )


class TakenField(forms.Field):
    """Each tick gives its answer's id, the row's version, and 1 if a conflict was shown beside it."""

    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> list[Taken]:
        ticks = [IdListField().clean(token) for token in value or []]
        if any(len(numbers) != len(Taken._fields) for numbers in ticks):
            raise forms.ValidationError("These are not the answers that were on screen.")
        return [Taken(answer_id, version, bool(confirmed)) for answer_id, version, confirmed in ticks]


class RecordForm(forms.Form):
    answer_ids = IdListField(label="Answers")
    taken = TakenField(required=False)
