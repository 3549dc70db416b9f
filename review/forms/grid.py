from django import forms

from catalogs.models import SourceTerm
from review.deciding.ticked_rows import Tick
from review.forms.reviewing import DecisionForm, QueueForm, RowsForm, target_of


class GridForm(QueueForm):
    """Takes every filter of the queue, so that a link from Review keeps them, but shows the rarer only if in use."""

    ALWAYS_SHOWN = ("q", "site", "panel", "specimen", "loinc_class", "min_confidence", "max_confidence", "show", "sort")

    def hide_unused(self) -> None:
        self.fields["sort"].label = "Sort and group"
        shown = {*self.ALWAYS_SHOWN, *(["kind"] if SourceTerm.objects.orders().exists() else [])}
        self.fields = {name: field for name, field in self.fields.items() if name in shown or self.data.get(name)}


class TicksForm(RowsForm):
    """A row whose code was changed also sends `pick-ID`: a code, or a reason to exclude."""

    confirmed = forms.BooleanField(required=False)

    def clean(self) -> None:
        field, ticks = DecisionForm.base_fields["pick"], []
        for row in self.cleaned_data.get("rows", []):
            pick = field.clean(self.data.get(f"pick-{row.source_term_id}"))
            ticks.append(Tick(row, target_of(pick) if pick else None))
        self.cleaned_data["ticks"] = ticks
