"""What people decided, and the notes that they left."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from catalogs.models import MappingChange, SourceTerm
from predictions.models import Prediction


class Decision(models.Model):
    """Ties a mapping change to the prediction that was on screen. Who and when are on the change's action."""

    class Outcome(models.TextChoices):
        ACCEPTED = "accepted", "Accepted the suggestion"
        PICKED = "picked", "Picked another candidate"
        SEARCHED = "searched", "Found another code"
        EXCLUDED = "excluded", "Excluded the row"

    change = models.OneToOneField(MappingChange, models.PROTECT, related_name="decision")
    prediction = models.ForeignKey(Prediction, models.PROTECT, null=True, blank=True, related_name="decisions")
    outcome = models.CharField(max_length=10, choices=Outcome)
    overruled = models.TextField(blank=True)  # the conflicts that the person was asked about, one a line

    def __str__(self) -> str:
        return self.get_outcome_display()


class NoteQuerySet(models.QuerySet["Note"]):
    def unresolved(self) -> "NoteQuerySet":
        return self.filter(resolved_at__isnull=True)


class Note(models.Model):
    """Something said about rows instead of deciding them. All but a comment set the rows aside until resolved."""

    class Kind(models.TextChoices):
        COMMENT = "comment", "Comment"
        FLAG = "flag", "Flagged"
        QUESTION = "question", "Asked the lab"
        SKIP = "skip", "Skipped"  # for its author only

    kind = models.CharField(max_length=10, choices=Kind)
    text = models.TextField(blank=True)
    source_term = models.ForeignKey(SourceTerm, models.PROTECT, related_name="+")  # the row that was on screen
    rows = models.ManyToManyField(SourceTerm, related_name="notes")  # that row and the chosen rest of its group
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    answer = models.TextField(blank=True)
    resolved_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+")
    resolved_at = models.DateTimeField(null=True, blank=True)

    objects = NoteQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["kind"], condition=models.Q(resolved_at__isnull=True), name="open_notes")]

    def __str__(self) -> str:
        return f"{self.get_kind_display()}: {self.source_term}"
