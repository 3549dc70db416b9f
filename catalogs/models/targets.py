"""The target catalog: LOINC releases and their terms."""

from django.conf import settings
from django.db import models
from django.urls import reverse


class LoincRelease(models.Model):
    file = models.FileField(upload_to="loinc/", max_length=255)
    file_name = models.CharField(max_length=255)
    digest = models.CharField(max_length=64, unique=True)
    version = models.CharField(max_length=20, blank=True)
    term_count = models.PositiveIntegerField(default=0)  # 0 until every term is stored
    is_current = models.BooleanField(default=False)
    loaded_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+")
    loaded_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(
                fields=["is_current"], condition=models.Q(is_current=True), name="one_current_release"
            )
        ]

    def __str__(self) -> str:
        return f"LOINC {self.version}" if self.version else self.file_name

    @classmethod
    def current(cls) -> "LoincRelease | None":
        return cls.objects.filter(is_current=True).first()

    @property
    def job_subject(self) -> str:
        return f"release:{self.pk}"


class LoincTermQuerySet(models.QuerySet["LoincTerm"]):
    def current(self) -> "LoincTermQuerySet":
        return self.filter(release=models.Subquery(LoincRelease.objects.filter(is_current=True).values("pk")[:1]))


class LoincTerm(models.Model):
    """A term as its release gives it. The licence forbids changing these fields' contents."""

    class Status(models.TextChoices):
        ACTIVE = "ACTIVE"
        TRIAL = "TRIAL"
        DISCOURAGED = "DISCOURAGED"
        DEPRECATED = "DEPRECATED"

    release = models.ForeignKey(LoincRelease, models.CASCADE, related_name="terms", db_index=False)
    position = models.PositiveIntegerField()  # in lists: the commonest tests first
    code = models.CharField(max_length=10)
    component = models.TextField()
    property = models.TextField()
    time = models.TextField()
    system = models.TextField()
    scale = models.TextField()
    method = models.TextField(blank=True)
    long_name = models.TextField()
    short_name = models.TextField(blank=True)
    loinc_class = models.TextField(blank=True)
    status = models.TextField(choices=Status, default=Status.ACTIVE)
    order_obs = models.TextField(blank=True)
    example_units = models.TextField(blank=True)
    rank = models.PositiveIntegerField(default=0)  # 0 is unranked
    copyright_notice = models.TextField(blank=True)
    replacements = models.TextField(blank=True)  # MapTo's codes, separated by spaces

    objects = LoincTermQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["release", "code"], name="one_term_per_code")]
        indexes = [models.Index(fields=["release", "position"], name="loinc_terms_in_order")]

    def __str__(self) -> str:
        return f"{self.code} {self.long_name}"

    def get_absolute_url(self) -> str:
        return reverse("catalogs:loinc_term", args=[self.code])
