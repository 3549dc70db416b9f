from datetime import datetime

from django.conf import settings
from django.db import models
from django.utils import timezone

from catalogs.models import Action, LoincRelease, SourceTerm
from predictions.engine.records import Lane, Reason

CURRENT = models.Q(superseded_at__isnull=True)
QUEUED = CURRENT & models.Q(is_queued=True)
# SQLite reads from a partial index alone only if it also holds the columns of its condition.
QUEUE_FIELDS = ["source_term", "id", "lane", "reason", "confidence", "superseded_at", "is_queued"]


class Policy(models.Model):
    """What an admin has chosen for the whole installation. There is one row."""

    target_precision = models.FloatField(default=0.99)

    def __str__(self) -> str:
        return f"Target precision {self.target_precision:.1%}"

    @classmethod
    def get(cls) -> "Policy":
        return cls.objects.first() or cls(pk=1)

    @classmethod
    def lock(cls) -> None:
        """Wait until no other transaction is changing predictions or the live model."""
        cls.objects.select_for_update().get_or_create(pk=1)


class ModelVersionQuerySet(models.QuerySet["ModelVersion"]):
    def live(self) -> "ModelVersion | None":
        """None until a model is trained; suggestions then come from the shipped ranker and precedent alone."""
        return self.filter(state=ModelVersion.State.LIVE).first()


class ModelVersion(models.Model):
    class State(models.TextChoices):
        LIVE = "live", "Live"
        HELD_BACK = "held_back", "Held back"
        RETIRED = "retired", "Retired"
        UNREADABLE = "unreadable", "Unreadable"

    state = models.CharField(max_length=10, choices=State)
    file = models.FileField(upload_to="models/", blank=True)  # only recent versions keep theirs
    release = models.ForeignKey(LoincRelease, models.PROTECT, related_name="+")
    history_at = models.DateTimeField()  # when its mappings were read
    report = models.JSONField()  # predictions.engine.model.Report
    comparison = models.JSONField(null=True, blank=True)  # with the model that was live: engine.training.Comparison
    verdict = models.TextField()  # why it went live, or did not
    created_at = models.DateTimeField(auto_now_add=True)
    overruled_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+")

    objects = ModelVersionQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(fields=["state"], condition=models.Q(state="live"), name="one_live_model")
        ]

    def __str__(self) -> str:
        return f"Model {self.pk}"


class PredictionQuerySet(models.QuerySet["Prediction"]):
    def current(self) -> "PredictionQuerySet":
        return self.filter(CURRENT)

    def queued(self) -> "PredictionQuerySet":
        """The current ones, less nearly all of those whose rows are mapped."""
        return self.filter(QUEUED)

    def moment(self) -> datetime:
        """The present, for `current_at`. The clock will not do: a prediction is stamped before it is committed."""
        return Prediction.objects.order_by("-id").values_list("created_at", flat=True).first() or timezone.now()

    def current_at(self, moment: datetime) -> "PredictionQuerySet":
        return self.filter(CURRENT | models.Q(superseded_at__gt=moment), created_at__lte=moment)


class Prediction(models.Model):
    """A suggestion as it was shown. It is never edited: predicting again stores a new one and supersedes this."""

    source_term = models.ForeignKey(SourceTerm, models.PROTECT, related_name="predictions", db_index=False)
    model_version = models.ForeignKey(
        ModelVersion, models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    suggestion = models.CharField(max_length=10, blank=True)  # a LOINC code or EXCLUDED; empty with no candidate
    confidence = models.FloatField()
    lane = models.CharField(max_length=10, choices=[(lane.value, lane.capitalize()) for lane in Lane])
    reason = models.CharField(
        max_length=20, choices=[(reason.value, reason.replace("_", " ").capitalize()) for reason in Reason]
    )
    group_key = models.CharField(max_length=16)  # equal for rows that are the same test
    history_at = models.DateTimeField()  # when the mappings that it knew were read
    created_at = models.DateTimeField()
    superseded_at = models.DateTimeField(null=True, blank=True)
    # Cleared when the row is mapped, to keep the queue's indexes small. It may stay set, so it proves nothing.
    is_queued = models.BooleanField(default=True)
    explanation = models.TextField()
    candidates = models.JSONField()  # [[code, probability], ...], best first
    votes = models.JSONField()  # {voter: code}; one that abstains is absent

    objects = PredictionQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["source_term"], condition=CURRENT, name="one_current_prediction")
        ]
        indexes = [
            # The queue filters, sorts and counts from these alone, without reading the wide rows.
            *(
                models.Index(
                    fields=list(dict.fromkeys([first, *QUEUE_FIELDS])), condition=QUEUED, name=f"queued_by_{first}"
                )
                for first in ("source_term", "lane", "reason", "confidence")
            ),
            # And as it stood at a past moment, for accepting what was shown.
            models.Index(fields=[*QUEUE_FIELDS, "created_at"], name="predictions_by_term"),
            models.Index(fields=["group_key"], condition=CURRENT, name="predictions_by_group"),
            models.Index(fields=["superseded_at"], condition=~CURRENT, name="superseded_predictions"),
        ]

    def __str__(self) -> str:
        return self.suggestion or "No candidate"


class UnlearnedAction(models.Model):
    """A change of mappings that the suggestions for like rows do not reflect yet."""

    action = models.OneToOneField(Action, models.CASCADE, primary_key=True, related_name="+")

    def __str__(self) -> str:
        return str(self.action)
