from collections.abc import Iterable
from itertools import accumulate, pairwise
from typing import Any

from django import forms
from django.core import signing

from catalogs.files.kinds import KINDS
from catalogs.loinc.search import COMPANIONS
from catalogs.mappings.deciding import MAX_CORRECTION_LENGTH
from catalogs.mappings.targets import Target
from catalogs.models import EXCLUDED, Equivalence, ExclusionReason, Site, Upload
from mapping_workbench.accounts.models import User
from mapping_workbench.common.widgets import NameSelect
from predictions.engine.records import LANE_NAMES, Lane, Reason
from review.deciding.decisions import Seen
from review.models import Note
from review.queue.base import Queue, Show, editors
from review.queue.open_rows import ReviewQueue, Sort

MAX_NOTE_LENGTH = 2_000
MAX_ID = 2**63 - 1

REASON_LABELS = {
    Reason.UNANIMOUS: "Past mappings agree",
    Reason.NO_CANDIDATE: "No candidate",
    Reason.EXCLUDED: "Looks like one to exclude",
    Reason.CONFLICT: "A check conflicts",
    Reason.DISAGREEMENT: "The evidence is divided",
    Reason.FEW_VOTERS: "No past mapping backs it",
    Reason.LOW_CONFIDENCE: "Low confidence",
    Reason.UNPROVEN: "Ready lane not yet proven",
    Reason.HOUSE_RULE: "Chosen by a house rule",
    Reason.LEFT_OUT: "Unticked in the ready lane",
    Reason.REFUTED: "Ready lane narrowed or closed",
}


class IdField(forms.IntegerField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(min_value=0, max_value=MAX_ID, **kwargs)


class IdListField(forms.Field):
    """Ids separated by commas."""

    def to_python(self, value: str | None) -> list[int]:
        return [IdField().clean(part) for part in value.split(",")] if value else []


class SeenField(forms.Field):
    """Rows as they were on screen, each written by the `seen` template filter."""

    widget = forms.MultipleHiddenInput
    default_error_messages = {"required": "Choose at least one row."}

    def to_python(self, value: list[str] | None) -> list[Seen]:
        parts = [IdListField().clean(token) for token in value or []]
        if any(len(numbers) not in (2, 3) for numbers in parts):
            raise forms.ValidationError("These are not the rows that were on screen.")
        return [Seen(*numbers) for numbers in parts]


class QueueForm(forms.Form):
    queue_class: type[Queue] = ReviewQueue

    q = forms.CharField(label="Row contains", required=False, max_length=200, widget=forms.SearchInput)
    site = forms.ModelChoiceField(Site.objects.all(), required=False, empty_label="All", widget=NameSelect)
    upload = forms.ModelChoiceField(
        Upload.objects.filter(state=Upload.State.IMPORTED),
        required=False,
        empty_label="All",
        widget=NameSelect("file_name"),
    )
    kind = forms.ChoiceField(choices=[("", "Both"), *KINDS.items()], required=False)
    panel = forms.CharField(label="Panel is", required=False, widget=forms.SearchInput)
    specimen = forms.CharField(label="Specimen is", required=False, widget=forms.SearchInput)
    loinc_class = forms.CharField(label="LOINC class is", required=False, widget=forms.SearchInput)
    lane = forms.ChoiceField(choices=[("", "Both"), *LANE_NAMES.items()], required=False)
    reason = forms.ChoiceField(
        choices=[("", "Any"), *((reason.value, label) for reason, label in REASON_LABELS.items())], required=False
    )
    min_confidence = forms.IntegerField(label="Confidence ≥", required=False, min_value=0, max_value=100)
    max_confidence = forms.IntegerField(label="Confidence ≤", required=False, min_value=0, max_value=100)
    min_volume = IdField(label="Result count ≥", required=False)
    assignee = forms.ModelChoiceField(User.objects.all(), required=False, empty_label="Any")
    show = forms.ChoiceField(choices=Show.choices, required=False)
    sort = forms.ChoiceField(choices=Sort.choices, required=False)

    def chosen(self) -> list[str]:
        """The filters in force, in words."""
        words = []
        for name, value in self.cleaned_data.items():
            labels = dict(getattr(self.fields[name], "choices", ())) if isinstance(value, str) else {}
            if value not in (None, ""):
                words.append(f"{self[name].label}: {labels.get(value, value)}")
        return words

    def queue(self, user: User) -> Queue | None:
        """None if a filter is invalid: dropping that filter would offer rows that were not asked for."""
        return self.queue_class(user, **self.cleaned_data) if self.is_valid() else None


class ReadyQueueForm(QueueForm):
    lane = reason = None  # type: ignore[assignment]
    show = forms.ChoiceField(
        choices=[choice for choice in Show.choices if choice[0] not in (Show.FLAGGED, Show.ASKED)], required=False
    )

    def clean(self) -> dict[str, Any]:
        return self.cleaned_data | {"lane": Lane.READY.value}


class OpenRowForm(forms.Form):
    row = IdField(required=False)


class PlaceForm(forms.Form):
    group = IdListField(required=False)
    ahead = IdListField(required=False)
    listed = IdListField(required=False)


class RowsForm(forms.Form):
    rows = SeenField()


class DecisionForm(RowsForm):
    choice = forms.CharField(required=False, max_length=40)  # the highlighted code, or a reason to exclude
    pick = forms.CharField(required=False, max_length=40)  # the same from a button, which outranks the highlight
    equivalence = forms.ChoiceField(choices=Equivalence.choices, required=False)
    corrected_specimen = forms.CharField(required=False, max_length=MAX_CORRECTION_LENGTH)
    corrected_unit = forms.CharField(required=False, max_length=MAX_CORRECTION_LENGTH)
    confirmed = forms.BooleanField(required=False)

    def clean(self) -> None:
        if not self.cleaned_data.get("pick") and not self.cleaned_data.get("choice"):
            raise forms.ValidationError("Choose a code first, or exclude the row.")

    def target(self) -> Target:
        values = self.cleaned_data
        chosen, equivalence = values["pick"] or values["choice"], values["equivalence"] or Equivalence.EXACT
        return target_of(chosen, equivalence, values["corrected_specimen"], values["corrected_unit"])


def target_of(chosen: str, equivalence: str = Equivalence.EXACT, specimen: str = "", unit: str = "") -> Target:
    """What was chosen on a page is a code, or a reason to exclude."""
    if chosen in ExclusionReason.values:
        return Target(EXCLUDED, exclusion_reason=chosen)
    return Target(chosen, equivalence, "", specimen, unit)


class NoteForm(RowsForm):
    kind = forms.ChoiceField(choices=Note.Kind.choices)
    text = forms.CharField(required=False, max_length=MAX_NOTE_LENGTH)


class AnswerForm(forms.Form):
    answer = forms.CharField(required=False, max_length=MAX_NOTE_LENGTH)


class LookupForm(forms.Form):
    """A search, or a change of the highlighted code, for the row on screen."""

    prediction = IdField(required=False)
    query = forms.CharField(required=False, max_length=200)
    choice = forms.CharField(required=False, max_length=40)
    pick = forms.CharField(required=False, max_length=40)
    axis = forms.ChoiceField(choices=[(axis, axis) for axis in COMPANIONS], required=False)
    # The last step to a sibling, so that the same key again goes on round them.
    last_origin = forms.CharField(required=False, max_length=40)
    last_axis = forms.CharField(required=False, max_length=40)
    last_code = forms.CharField(required=False, max_length=40)
    last_place = IdField(required=False)


class PackedIdsField(forms.CharField):
    """Thousands of ids in a few kilobytes. They are signed, so that nothing else is ever unpacked."""

    SALT = "packed ids"

    @classmethod
    def pack(cls, ids: Iterable[int]) -> str:
        steps = [later - earlier for earlier, later in pairwise([0, *sorted(ids)])]
        return signing.dumps(steps, salt=cls.SALT, compress=True)

    def clean(self, value: Any) -> list[int]:
        try:
            return list(accumulate(signing.loads(super().clean(value), salt=self.SALT)))
        except signing.BadSignature as error:
            raise forms.ValidationError("These are not the rows that were on screen.") from error


class WholeListForm(forms.Form):
    prediction_ids = PackedIdsField()
    last_change = IdField()


class UntickedForm(forms.Form):
    unticked = IdListField(required=False)
    ticked_again = IdListField(required=False)


class AssignForm(forms.Form):
    to = forms.ModelChoiceField(editors(), label="Assign to", required=False, empty_label="Nobody (unassign)")
    limit = forms.IntegerField(
        label="How many", required=False, min_value=1, max_value=10**9, help_text="From the top. Leave empty for all."
    )


class SiteForm(forms.Form):
    site = forms.ModelChoiceField(Site.objects.all(), required=False, empty_label="All", widget=NameSelect)


class InboxForm(SiteForm):
    kind = forms.ChoiceField(
        choices=[("", "All"), ("flag", "Flags"), ("question", "Questions for the lab"), ("comment", "Comments")],
        required=False,
    )
    resolved = forms.BooleanField(required=False)


class ActivityForm(forms.Form):
    person = forms.ModelChoiceField(User.objects.all(), required=False, empty_label="Everyone")
