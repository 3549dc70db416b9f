from typing import Any

from django import forms

from catalogs.models import Site
from mapping_workbench.accounts.models import User
from review.audit.queue import AuditQueue, AuditSort
from review.forms.reviewing import QueueForm, SiteForm
from review.models import Category, Cause, Sample
from review.models.findings import Change
from review.queue.base import Show, editors
from review.samples.sampling import MAX_ITEMS


class AuditForm(QueueForm):
    queue_class = AuditQueue
    field_order = ["q", "site", "upload", "cause", "min_risk", "min_volume", "show", "sort"]

    lane = reason = min_confidence = max_confidence = assignee = None  # type: ignore[assignment]
    panel = specimen = loinc_class = None  # type: ignore[assignment]
    cause = forms.ChoiceField(
        choices=[("", "Any"), *(choice for choice in Cause.choices if choice[0] != Cause.NONE)], required=False
    )
    min_risk = forms.IntegerField(label="Risk ≥", required=False, min_value=0, max_value=100)
    show = forms.ChoiceField(choices=[choice for choice in Show.choices if choice[0] != Show.MINE], required=False)
    sort = forms.ChoiceField(choices=AuditSort.choices, required=False)


class InconsistencyForm(SiteForm):
    doubted = forms.BooleanField(label="Only those with an open finding", required=False)


class DrawForm(forms.Form):
    population = forms.ChoiceField(label="Draw from", choices=Sample.Population.choices)
    site = forms.ModelChoiceField(Site.objects.all(), required=False, empty_label="Every site")
    per_stratum = forms.IntegerField(
        label="Rows from each half of each site",
        initial=25,
        min_value=1,
        max_value=MAX_ITEMS,
        help_text="A site's few busiest tests hold half of its result count, and its many others the rest.",
    )
    seed = forms.IntegerField(
        min_value=0,
        max_value=2**31 - 1,
        help_text="Any number. The same seed draws the same rows from the same mappings.",
    )
    first_reviewer = forms.ModelChoiceField(editors())
    second_reviewer = forms.ModelChoiceField(editors())


class HandoverForm(forms.Form):
    leaver = forms.ModelChoiceField(User.objects.all(), label="Replace")
    successor = forms.ModelChoiceField(editors(), label="With")

    def __init__(self, *args: Any, sample: Sample, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not self.is_bound:  # a stale page's choice is refused by the service, which says why
            reviewers = [sample.first_reviewer_id, sample.second_reviewer_id]
            self.fields["leaver"] = forms.ModelChoiceField(User.objects.filter(pk__in=reviewers), label="Replace")
            self.fields["successor"] = forms.ModelChoiceField(editors().exclude(pk__in=reviewers), label="With")


class VerdictForm(forms.Form):
    stage = forms.ChoiceField(choices=Sample.Stage.choices)
    category = forms.ChoiceField(choices=Category.choices)


class UpgradeForm(SiteForm):
    change = forms.ChoiceField(choices=[("", "Any"), *Change.choices], required=False)
