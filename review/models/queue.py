"""The review queue's table, and what a team needs to share it."""

from typing import Any

from django.conf import settings
from django.db import models

from catalogs.models import Site, SourceTerm, Upload
from predictions.models import Prediction

# A reference that was checked in the table that it is copied from.
_COPIED: dict[str, Any] = {"on_delete": models.DO_NOTHING, "related_name": "+", "db_constraint": False}
_GRID_FILTERS = ("panel", "specimen", "loinc_class")  # wide, so only in the orders that the grid groups by


def _queue_index(name: str, order: str, *also: str) -> models.Index:
    """One lane in one of the queue's orders. It also holds what the filters ask, so a page reads nothing else."""
    rest = ("-volume", "source_term", "prediction", "site", "reason", "confidence", *also)
    fields = ["lane", order, *(field for field in rest if field != order.removeprefix("-"))]
    return models.Index(fields=list(dict.fromkeys(fields)), name=f"queue_by_{name}")


class QueuedRow(models.Model):
    """What the queue filters and sorts by, copied from an open row and its prediction. See queue/table.py."""

    prediction = models.OneToOneField(Prediction, primary_key=True, **_COPIED)
    source_term = models.OneToOneField(SourceTerm, **_COPIED)
    site = models.ForeignKey(Site, db_index=False, **_COPIED)
    upload = models.ForeignKey(Upload, db_index=False, **_COPIED)
    volume = models.PositiveBigIntegerField()
    name = models.TextField()  # the start of the term, in capitals
    panel = models.TextField(default="")  # likewise
    specimen = models.TextField(default="")  # likewise
    loinc_class = models.TextField(default="")  # of the suggestion, likewise
    search_text = models.TextField()
    lane = models.CharField(max_length=10)
    reason = models.CharField(max_length=20)
    confidence = models.FloatField()
    group_key = models.CharField(max_length=16)

    class Meta:
        db_table = "predictions_queuedrow"  # as existing databases and backups have it
        indexes = [
            _queue_index("volume", "-volume"),
            _queue_index("reason", "reason"),
            _queue_index("confidence", "-confidence", *_GRID_FILTERS),
            _queue_index("doubt", "confidence", *_GRID_FILTERS),
            _queue_index("name", "name"),
            _queue_index("panel", "panel", *_GRID_FILTERS),
            _queue_index("specimen", "specimen", *_GRID_FILTERS),
            _queue_index("class", "loinc_class", *_GRID_FILTERS),
            _queue_index("site", "site"),
            _queue_index("upload", "-upload"),
            models.Index(fields=["group_key", "source_term"], name="queue_by_group"),
        ]


class Assignment(models.Model):
    source_term = models.OneToOneField(SourceTerm, models.CASCADE, related_name="assignment")
    assignee = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="assignments")


class Claim(models.Model):
    """A group of rows that was handed to one person, and for a while is handed to nobody else."""

    group_key = models.CharField(max_length=64, primary_key=True)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()
