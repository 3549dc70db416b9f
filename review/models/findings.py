"""What the audit makes of each mapping, and what people make of that."""

from django.db import models
from django.utils import timezone

from catalogs.models import LoincRelease, Mapping, MappingChange, Site, SourceTerm


class Cause(models.TextChoices):
    """Why a mapping is doubted, gravest first."""

    RELEASE = "release", "LOINC has changed"
    STATUS = "status", "Code unfit for use"
    CONFLICT = "conflict", "A check conflicts"
    INCONSISTENT = "inconsistent", "Identical rows differ"
    VALUES = "values", "Unusual result values"
    DISAGREEMENT = "disagreement", "Another code fits better"
    HOUSE_RULE = "house_rule", "Against a house rule"
    NONE = "none", "No objection"

    def is_graver_than(self, other: str) -> bool:
        return Cause.values.index(self) < Cause.values.index(other)


class ReleaseChange(models.TextChoices):
    """What a LOINC release does to a code."""

    REMOVED = "removed", "Not in the release"
    DEPRECATED = "deprecated", "Deprecated"
    DISCOURAGED = "discouraged", "Discouraged"
    MEANING = "meaning", "Meaning changed"


class FindingQuerySet(models.QuerySet["Finding"]):
    def open(self) -> "FindingQuerySet":
        """Those that await a person. Deciding the row closes one, and undoing that opens it again."""
        # Joined by both term and mapping, PostgreSQL would expect one row, and read them all to list the first few.
        return self.filter(models.Exists(SourceTerm.objects.filter(mapping=models.OuterRef("mapping"))), is_raised=True)

    def of_mapped_rows(self) -> "FindingQuerySet":
        """Whichever mapping the row has now."""
        return self.filter(source_term__is_visible=True, source_term__mapping__isnull=False)


class Finding(models.Model):
    """The latest audit's judgement of a row's mapping. Every mapping gets one; only the doubtful are raised."""

    source_term = models.OneToOneField(SourceTerm, models.CASCADE, primary_key=True, related_name="finding")
    mapping = models.ForeignKey(Mapping, models.CASCADE, related_name="+", db_index=False)  # the one that was judged
    is_raised = models.BooleanField()
    risk = models.FloatField()  # the probability that the mapping is wrong
    priority = models.FloatField()  # the risk, weighed by result volume
    cause = models.CharField(max_length=20, choices=Cause)
    is_grave = models.BooleanField(default=False)  # a check conflicts, whether or not that is the cause given
    release_change = models.CharField(max_length=20, choices=ReleaseChange, blank=True)  # whatever the cause given
    suggestion = models.CharField(max_length=10, blank=True)  # a LOINC code or EXCLUDED; it may be the mapping's own
    group_key = models.CharField(max_length=16, db_index=True)  # equal for rows that are the same test
    engine_version = models.BigIntegerField(null=True, blank=True)  # null for those of version 0.1.0
    audited_at = models.DateTimeField()
    explanation = models.TextField()
    candidates = models.JSONField()  # [[code, probability or null], ...], best first

    objects = FindingQuerySet.as_manager()

    class Meta:
        indexes = [
            # With all that the queue asks, which spares it reading the wide rows.
            models.Index(
                fields=["-priority", "source_term", "mapping", "group_key"],
                condition=models.Q(is_raised=True),
                name="raised_findings",
            ),
            models.Index(fields=["mapping"], name="findings_by_mapping"),  # for erasing mappings
        ]

    def __str__(self) -> str:
        return self.get_cause_display()

    @property
    def is_current(self) -> bool:
        return self.mapping_id == self.source_term.mapping_id

    @property
    def is_open(self) -> bool:
        return self.is_raised and self.is_current

    @property
    def confidence(self) -> float | None:
        """In the suggestion. An exclusion has none, nor has LOINC's own replacement for a code."""
        return dict(self.candidates).get(self.suggestion)


class Inconsistency(models.Model):
    """A group of audited rows that read as the same test, and now have more than one code."""

    group_key = models.CharField(max_length=16, primary_key=True)
    site = models.ForeignKey(Site, models.CASCADE, related_name="+")
    volume = models.PositiveBigIntegerField()
    is_doubted = models.BooleanField()  # one of the rows has an open finding

    class Meta:
        ordering = ["-is_doubted", "-volume", "group_key"]


class Ruling(models.Model):
    """Ties a mapping change to the audit. Until it is undone, only a graver cause raises that row and code again."""

    change = models.OneToOneField(MappingChange, models.PROTECT, related_name="ruling")
    answers = models.CharField(max_length=20, choices=Cause)
    overruled = models.TextField(blank=True)  # the conflicts that were on screen, one a line
    # Of the finding that it answers. What LOINC has changed since then, the person has not seen.
    audited_at = models.DateTimeField(null=True, blank=True)


class Switch(models.Model):
    """The end of a release's time as the current one. It tells which release a mapping was made under."""

    previous = models.ForeignKey(LoincRelease, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
