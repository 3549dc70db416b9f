"""The source catalog: uploads, and the source terms that they bring."""

import re
from datetime import datetime, timedelta
from operator import attrgetter
from typing import IO

from django.conf import settings
from django.db import models
from django.db.models.functions import Concat, Length, Lower, Upper
from django.db.models.lookups import Contains
from django.urls import reverse

from catalogs.files.columns import TRAIT_ROLES
from catalogs.files.errors import FileError
from catalogs.files.kinds import KINDS, ORDER, RESULT
from catalogs.models.differences import COMPARED_FIELDS, what_it_had
from catalogs.models.sites import Site
from mapping_workbench.storage import UPLOADS_FOLDER

WITH_MAPPING = ("site", "mapping__decided_by", "mapping__approved_by", "mapping__suspicion")  # for select_related
AWAITING_APPROVAL = models.Q(site__needs_approval=True, mapping__approved_by__isnull=True)


class Upload(models.Model):
    class State(models.TextChoices):
        PREVIEW = "preview", "Not imported yet"
        WAITING = "waiting", "Waiting for LOINC"
        IMPORTING = "importing", "Importing"
        IMPORTED = "imported", "Imported"
        WITHDRAWN = "withdrawn", "Withdrawn"
        ERASED = "erased", "Erased"  # nothing is left of it but who uploaded it, and when
        DISCARDED = "discarded", "Discarded"  # its file is deleted, and it was never imported

    UNIMPORTED = (State.PREVIEW, State.WAITING)
    KEEP_FILE = timedelta(days=7)  # if it is not imported

    file = models.FileField(upload_to=UPLOADS_FOLDER, max_length=255, blank=True)  # deleted once it is imported
    file_name = models.CharField(max_length=255)
    state = models.CharField(max_length=10, choices=State, default=State.PREVIEW)
    options = models.JSONField(default=dict)  # how to read the file: catalogs.files.options.ReadOptions
    use_codes = models.BooleanField(default=False)  # whether the file's LOINC codes become mappings
    uploaded_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    uploaded_at = models.DateTimeField(auto_now_add=True)

    sites = models.ManyToManyField(Site, blank=True, related_name="uploads")
    header = models.JSONField(default=list)  # every heading of the file
    kept = models.JSONField(default=dict)  # "columns" in file order, their "roles", "summary" and "context"

    new_count = models.PositiveIntegerField(default=0)
    changed_count = models.PositiveIntegerField(default=0)  # of the new rows, those with a predecessor
    gone_count = models.PositiveIntegerField(default=0)  # its sites' earlier terms that it lacks
    known_count = models.PositiveIntegerField(default=0)
    rejected_count = models.PositiveIntegerField(default=0)
    mapped_count = models.PositiveIntegerField(default=0)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.file_name

    def get_absolute_url(self) -> str:
        return reverse("catalogs:upload", args=[self.pk])

    def opened(self) -> IO[bytes]:
        try:
            return self.file.storage.open(str(self.file.name))
        except FileNotFoundError as error:
            raise FileError(
                "The server has lost this file, or was restored from a backup, which holds no uploaded files. "
                "Discard it, and upload it again."
            ) from error

    def delete_file(self) -> None:
        self.file.delete(save=False)
        Upload.objects.filter(pk=self.pk).update(file="")

    @property
    def file_kept_until(self) -> datetime:
        return self.uploaded_at + self.KEEP_FILE

    @property
    def job_subject(self) -> str:
        return f"upload:{self.pk}"

    @property
    def has_traits(self) -> bool:
        return any(role in TRAIT_ROLES for role, _heading in self.kept.get("roles", ()))

    @property
    def added_count(self) -> int:
        """The new rows that are no earlier term with something changed."""
        return self.new_count - self.changed_count

    @property
    def row_count(self) -> int:
        return self.new_count + self.known_count + self.rejected_count


def has_words(query: str) -> models.Q:
    """Every word of the query is somewhere in the term's local code, name, unit, panel or specimen."""
    return models.Q(*map(_has_word, query.casefold().split()[:20]))


def has_trigram(text: str) -> bool:
    return bool(re.search(r"[^\W_]{3}", text))


def _has_word(word: str) -> models.Q:
    if has_trigram(word):
        return models.Q(search_text__contains=word)
    # Given the bare column, PostgreSQL would read its whole trigram index, which is far slower than reading the table.
    return models.Q(Contains(Concat("search_text", models.Value(""), output_field=models.TextField()), word))


def held_by(upload: Upload) -> models.Exists:
    return models.Exists(UploadRow.objects.filter(source_term=models.OuterRef("pk"), upload=upload))


def is_superseded(by_then: Upload | None = None) -> models.Exists:
    """Whether a changed term has taken this one's place: by now, or in that upload or an earlier one."""
    successors = SourceTerm.with_hidden.filter(predecessor=models.OuterRef("pk"))
    if by_then:
        return models.Exists(successors.filter(models.Q(is_visible=True, upload__lte=by_then.pk) | held_by(by_then)))
    return models.Exists(successors.filter(is_visible=True))


class SourceTermQuerySet(models.QuerySet["SourceTerm"]):
    def open(self) -> "SourceTermQuerySet":
        return self.filter(mapping__isnull=True)

    def mapped(self) -> "SourceTermQuerySet":
        return self.filter(mapping__isnull=False)

    def orders(self) -> "SourceTermQuerySet":
        return self.filter(kind=ORDER)

    def results(self) -> "SourceTermQuerySet":
        return self.filter(kind=RESULT)

    def awaiting_approval(self) -> "SourceTermQuerySet":
        # Named outright, the sites let the planner see how few rows this is about.
        sites = list(Site.objects.filter(needs_approval=True).values_list("pk", flat=True))
        return self.mapped().filter(site__in=sites, mapping__approved_by__isnull=True)

    def in_upload(self, upload: Upload | int) -> "SourceTermQuerySet":
        """Every term that the upload's file held, whether new or already known."""
        return self.filter(pk__in=UploadRow.objects.filter(upload=upload).values("source_term"))

    def only_in_upload(self, upload: Upload) -> "SourceTermQuerySet":
        """Those of its terms that no other standing upload holds."""
        elsewhere = UploadRow.objects.filter(source_term=models.OuterRef("pk"), upload__state=Upload.State.IMPORTED)
        return self.in_upload(upload).filter(~models.Exists(elsewhere.exclude(upload=upload)))

    def gone_from(self, upload: Upload) -> "SourceTermQuerySet":
        """The terms that its sites had before the upload, and that its file holds neither as they were nor changed.

        A file of results alone says nothing about orders, nor the reverse.
        """
        sites = list(upload.sites.all())
        of_sites = SourceTerm.with_hidden.filter(held_by(upload), site__in=sites)
        kinds = [kind for kind in KINDS if of_sites.filter(kind=kind).exists()]
        earlier = self.filter(site__in=sites, upload__lt=upload.pk, kind__in=kinds)
        return earlier.filter(~held_by(upload), ~is_superseded(upload))

    def matching(self, query: str) -> "SourceTermQuerySet":
        return self.filter(has_words(query))

    def by_volume(self) -> "SourceTermQuerySet":
        return self.order_by("-count", "id")


class _VisibleTerms(models.Manager["SourceTerm"]):
    def get_queryset(self) -> models.QuerySet["SourceTerm"]:
        return super().get_queryset().filter(is_visible=True)


VisibleTerms = _VisibleTerms.from_queryset(SourceTermQuerySet)


class SourceTerm(models.Model):
    """A test as a site names it: its site, local code, term, unit, panel, specimen and kind together, as typed."""

    site = models.ForeignKey(Site, models.PROTECT, related_name="source_terms")
    code = models.TextField("local code", blank=True)
    term = models.TextField()
    unit = models.TextField(blank=True)
    panel = models.TextField(blank=True)
    specimen = models.TextField(blank=True)
    kind = models.CharField(max_length=6, choices=list(KINDS.items()), default=RESULT)
    identity = models.CharField(max_length=32)  # a hash of the seven fields above
    search_text = models.TextField(blank=True)  # the five text fields in lower case, which SQLite knows for ASCII only

    count = models.PositiveBigIntegerField(default=0)  # of results; 0 when the site did not say
    summary = models.JSONField(default=dict, blank=True)  # of result values: {"median": 4.1, "p10": 3.5}
    context = models.JSONField(default=dict, blank=True)  # the other columns that the user kept, by heading
    traits = models.JSONField(null=True, blank=True)  # its method, reference range and so on, by TRAIT_ROLES

    upload = models.ForeignKey(Upload, models.PROTECT, related_name="+", db_index=False)  # the first to bring it
    is_visible = models.BooleanField(default=True)  # false while it is being imported, and once withdrawn
    mapping = models.ForeignKey(
        "catalogs.Mapping", models.PROTECT, null=True, blank=True, related_name="current_for", db_index=False
    )
    # The term that had this local code first, with another name, unit, panel or specimen.
    predecessor = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="+", db_index=False)
    version = models.PositiveIntegerField(default=0)  # rises with each change of mapping, to expose stale decisions

    objects = VisibleTerms()
    with_hidden = SourceTermQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["identity"], name="one_term_per_identity")]
        indexes = [
            # With `mapping` alone, SQLite would try every id of an IN list for every mapping: hours for 100,000.
            models.Index(
                fields=["mapping", "is_visible", "site"],
                condition=models.Q(mapping__isnull=False),
                name="terms_by_mapping",
            ),
            models.Index(
                fields=["-count", "id", "site"],
                condition=models.Q(is_visible=True, mapping__isnull=True),
                name="open_terms_by_volume",
            ),
            models.Index(
                fields=["-count", "id", "site", "mapping"], condition=models.Q(is_visible=True), name="terms_by_volume"
            ),
            models.Index(
                fields=["site", "-count", "id", "mapping", "is_visible"],
                condition=models.Q(is_visible=True),
                name="terms_by_site",
            ),
            models.Index(Upper("term"), "id", condition=models.Q(is_visible=True), name="terms_by_name"),
            # For a row's panel-mates. A panel's name may be too long for an index, so its length stands in.
            models.Index("site", Length("panel"), "count", "id", name="terms_by_panel"),
            models.Index(fields=["site", "id"], condition=models.Q(kind=ORDER), name="orders_by_site"),
            # For finding how like rows were mapped.
            models.Index(Lower("term"), condition=models.Q(mapping__isnull=False), name="mapped_by_term"),
            models.Index(fields=["site", "code"], condition=models.Q(mapping__isnull=False), name="mapped_by_code"),
            models.Index(fields=["predecessor"], condition=models.Q(predecessor__isnull=False), name="changed_terms"),
        ]

    def __str__(self) -> str:
        return self.term

    def get_absolute_url(self) -> str:
        return reverse("catalogs:source_term", args=[self.pk])

    @property
    def changed_from(self) -> str:
        """What its predecessor had instead, in words."""
        if not (self.predecessor and self.predecessor.is_visible):
            return ""
        return what_it_had(*map(attrgetter(*COMPARED_FIELDS), (self.predecessor, self)))

    @property
    def is_order(self) -> bool:
        return self.kind == ORDER

    @property
    def named_traits(self) -> list[tuple[str, str]]:
        return [(name, text) for role, name in TRAIT_ROLES.items() if (text := (self.traits or {}).get(role))]

    @property
    def awaits_approval(self) -> bool:
        return self.mapping is not None and self.site.needs_approval and not self.mapping.approved_by_id


class UploadRow(models.Model):
    """What became of one row of an uploaded file."""

    class Outcome(models.TextChoices):
        NEW = "new", "New"
        KNOWN = "known", "Already known"
        REJECTED = "rejected", "Rejected"

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="rows", db_index=False)
    line = models.PositiveIntegerField()
    outcome = models.CharField(max_length=10, choices=Outcome)
    source_term = models.ForeignKey(
        SourceTerm, models.PROTECT, null=True, blank=True, related_name="upload_rows", db_index=False
    )
    note = models.TextField(blank=True)  # why the row was rejected, or what in it was not used
    cells = models.JSONField(default=list)  # of the upload's kept columns, as the file had them

    # What the file said of the term, on the first line that names it: see catalogs.terms.values.
    count = models.PositiveBigIntegerField(null=True, blank=True)
    summary = models.JSONField(null=True, blank=True)
    context = models.JSONField(null=True, blank=True)
    traits = models.JSONField(null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["upload", "line"], name="one_row_per_line")]
        # Whether an upload holds a term is answered from this alone, without reading the wide rows.
        indexes = [
            models.Index(fields=["source_term", "upload"], name="uploads_of_term"),
            models.Index(fields=["upload", "line", "outcome"], condition=~models.Q(note=""), name="noted_rows"),
        ]

    @property
    def changed_from(self) -> str:
        return self.source_term.changed_from if self.source_term and self.outcome == self.Outcome.NEW else ""
