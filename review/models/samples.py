"""Random samples of mappings, judged by two people. A sample keeps the codes as they were when it was drawn."""

from django.conf import settings
from django.db import models
from django.urls import reverse

from catalogs.models import LoincRelease, Site, SourceTerm


class Category(models.TextChoices):
    """The adjudication categories of the VA noisy-label study. "Original" is the mapping, "predicted" the model's."""

    CONCORDANT_CORRECT = "concordant_correct", "Concordant, correct"
    CONCORDANT_INCORRECT = "concordant_incorrect", "Concordant, incorrect"
    ORIGINAL_CORRECT = "original_correct", "Discordant, original correct"
    PREDICTED_CORRECT = "predicted_correct", "Discordant, predicted correct"
    NEITHER_CORRECT = "neither_correct", "Discordant, neither correct"
    UNCOVERED_SYNONYMOUS = "uncovered_synonymous", "No LOINC coverage, code synonymous"
    UNCOVERED_INCORRECT = "uncovered_incorrect", "No LOINC coverage, code incorrect"
    INSUFFICIENT = "insufficient", "Insufficient or conflicting information"


WRONG = (Category.CONCORDANT_INCORRECT, Category.PREDICTED_CORRECT, Category.NEITHER_CORRECT)
UNDECIDABLE = (Category.UNCOVERED_SYNONYMOUS, Category.UNCOVERED_INCORRECT, Category.INSUFFICIENT)


class Half(models.TextChoices):
    TOP = "top", "Busiest tests"
    BOTTOM = "bottom", "Other tests"
    UNKNOWN = "unknown", "No result counts"


class Sample(models.Model):
    class Population(models.TextChoices):
        ALL = "all", "All mappings"
        DISPUTED = "disputed", "Mappings that the model disputes"

    class Stage(models.TextChoices):
        JUDGING = "judging", "Being judged"
        RECONCILING = "reconciling", "Being reconciled"
        DONE = "done", "Done"
        CANCELLED = "cancelled", "Cancelled"

    population = models.CharField(max_length=10, choices=Population)
    site = models.ForeignKey(Site, models.PROTECT, null=True, blank=True, related_name="+")  # or every site
    per_stratum = models.PositiveIntegerField()
    seed = models.PositiveIntegerField()
    release = models.ForeignKey(LoincRelease, models.PROTECT, related_name="+")
    first_reviewer = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    second_reviewer = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    stage = models.CharField(max_length=12, choices=Stage, default=Stage.JUDGING)
    drawn_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    drawn_at = models.DateTimeField(auto_now_add=True)
    cancelled_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+")

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.CheckConstraint(
                condition=~models.Q(first_reviewer=models.F("second_reviewer")), name="two_reviewers"
            )
        ]

    def __str__(self) -> str:
        return f"Sample {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("qa:sample", args=[self.pk])

    @property
    def has_ended(self) -> bool:
        return self.stage in (self.Stage.DONE, self.Stage.CANCELLED)

    def site_ids(self) -> set[int]:
        return set(self.items.values_list("source_term__site", flat=True))

    def seat_of(self, user_id: int) -> str | None:
        """The field of an item that holds this person's verdict, if they are one of the two."""
        return {self.first_reviewer_id: "first", self.second_reviewer_id: "second"}.get(user_id)


class Handover(models.Model):
    """One reviewer's place in a sample, passed to another with the verdicts given so far."""

    sample = models.ForeignKey(Sample, models.CASCADE, related_name="handovers")
    seat = models.CharField(max_length=6)  # see Sample.seat_of
    leaver = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    successor = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    judged = models.PositiveIntegerField()  # rows, by then
    made_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    made_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.successor} took over from {self.leaver}"


class SampleItem(models.Model):
    sample = models.ForeignKey(Sample, models.CASCADE, related_name="items", db_index=False)
    number = models.PositiveIntegerField()  # from 1, in random order
    source_term = models.ForeignKey(SourceTerm, models.PROTECT, related_name="+")
    original = models.CharField(max_length=10)
    predicted = models.CharField(max_length=10, blank=True)  # empty where the models had no suggestion
    volume = models.PositiveBigIntegerField()
    half = models.CharField(max_length=10, choices=Half)
    stratum_size = models.PositiveIntegerField()  # the mappings of its site and half that could have been drawn
    stratum_volume = models.PositiveBigIntegerField()  # and their results

    first = models.CharField(max_length=30, choices=Category, blank=True)
    second = models.CharField(max_length=30, choices=Category, blank=True)
    agreed = models.CharField(max_length=30, choices=Category, blank=True)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["sample", "number"], name="one_item_per_number")]

    @property
    def categories(self) -> list[Category]:
        """Those that can apply to it."""
        if self.original == self.predicted:
            return [Category.CONCORDANT_CORRECT, Category.CONCORDANT_INCORRECT, *UNDECIDABLE]
        predicted = [Category.PREDICTED_CORRECT] if self.predicted else []
        return [Category.ORIGINAL_CORRECT, *predicted, Category.NEITHER_CORRECT, *UNDECIDABLE]
