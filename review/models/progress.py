"""The progress report's figures, kept for catalogs too large to count while someone waits."""

from django.db import models

from catalogs.models import Site


class CountedSite(models.Model):
    site = models.OneToOneField(Site, models.CASCADE, primary_key=True, related_name="+")
    counted_at = models.DateTimeField()
    last_change = models.BigIntegerField()  # the id of the latest change of any mapping, at that time
    summary = models.JSONField()  # all that the page shows of most sites: see progress/counting.py
    panels = models.JSONField()  # every panel's line, the most open first
