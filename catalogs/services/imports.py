"""Importing a file: written out of sight in short transactions, then made visible in one."""

import gc
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from catalogs.bulk import BATCH, batches, insert_rows, update_rows
from catalogs.errors import CatalogError
from catalogs.files.errors import FileError
from catalogs.files.options import ReadOptions
from catalogs.files.reader import read_source_file
from catalogs.intake import Entry, Intake, take_in
from catalogs.models import Action, Mapping, Site, SourceTerm, Trust, Upload, UploadRow
from catalogs.progress import Progress, no_progress
from catalogs.services.history import Move, lock_all, record
from catalogs.signals import upload_imported
from catalogs.targets import Target

NEW, KNOWN, REJECTED = (outcome.value for outcome in UploadRow.Outcome)
_TEXT_COLUMNS = ("code", "term", "unit", "panel", "specimen")
_TERM_COLUMNS = ("identity", "site_id", *_TEXT_COLUMNS, "search_text", "count", "summary", "context")
_ROW_COLUMNS = ("line", "outcome", "source_term_id", "note")


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A file's rows hold no cycles, and searching them for some over and over takes a quarter of the time."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@_collector_paused()
def run_import(*, upload: Upload, progress: Progress = no_progress) -> Upload:
    """Import an upload that is marked as importing. Safe to run again after an interruption."""
    with _still_importing(upload):
        upload.rows.all().delete()
        Mapping.with_past.filter(upload=upload).delete()
    progress("Reading the file", 0, 0)
    intake = _read(upload)
    staging = _Staging(upload, {name: Site.objects.get_or_create(name=name)[0].pk for name in sorted(intake.sites)})
    for number, entries in enumerate(batches(intake.entries)):
        progress("Storing the rows", number * BATCH, len(intake.entries))
        with _still_importing(upload):
            staging.add(entries)
    for rejected in batches(intake.rejected):
        with _still_importing(upload):
            staging.add_rows([(line, REJECTED, None, reason) for line, reason in rejected])
    progress("Adding the rows to the catalog", 0, 0)
    with _still_importing(upload):
        staging.publish()
    upload.file.delete()  # it holds the columns that the user chose not to keep
    return upload


@contextmanager
def _still_importing(upload: Upload) -> Iterator[None]:
    with transaction.atomic():
        if not Upload.objects.select_for_update(no_key=True).filter(pk=upload.pk, state=Upload.State.IMPORTING).first():
            raise CatalogError("This file is no longer waiting to be imported.")
        yield


def _read(upload: Upload) -> Intake:
    options = ReadOptions(**upload.options)
    if not upload.use_codes:
        options = replace(options, columns=options.columns | {"loinc": ""})
    try:
        return take_in(read_source_file(upload.content(), options).records, upload.uploaded_by)
    except FileError as error:
        Upload.objects.filter(pk=upload.pk).update(state=Upload.State.PREVIEW)
        raise CatalogError(f"{error} Nothing was imported.") from error


class _Staging:
    def __init__(self, upload: Upload, site_ids: dict[str, int]) -> None:
        self.upload, self.site_ids = upload, site_ids
        self.now = timezone.now()
        self.outcomes: Counter[str] = Counter()
        self.updates: list[tuple[int, str, str, int]] = []  # of terms that exist, held back until the last step
        self.targets: dict[int, Target] = {}

    def add(self, entries: Sequence[Entry]) -> None:
        # Another import for these sites may be about to add the same terms.
        list(Site.objects.select_for_update(no_key=True).filter(pk__in=self.site_ids.values()).order_by("pk"))
        terms = SourceTerm.with_hidden.filter(identity__in=[entry.identity for entry in entries])
        fields = ("pk", "identity", "is_visible", "count", "summary", "context", "mapping__code", "mapping__upload")
        existing = {term["identity"]: term for term in terms.values(*fields)}
        new = [self._term_row(entry) for entry in entries if entry.identity not in existing]
        latest = SourceTerm.with_hidden.aggregate(pk=Max("pk", default=0))["pk"]
        insert_rows(SourceTerm, _TERM_COLUMNS, new, upload=self.upload, is_visible=False)
        ids = {identity: term["pk"] for identity, term in existing.items()}
        ids.update(SourceTerm.with_hidden.filter(pk__gt=latest).values_list("identity", "pk"))

        rows = []
        for entry in entries:
            first, term_id, outcome, note = entry.records[0], ids[entry.identity], NEW, entry.note
            if term := existing.get(entry.identity):
                self._plan_update(entry, term)
                outcome = KNOWN if term["is_visible"] else NEW
                decided = term["mapping__code"] if not term["mapping__upload"] else None
                if entry.target and decided and decided != entry.target.code:
                    note = f"{entry.target.code} is not used: a person has decided on {decided}."
            rows.append((first.line, outcome, term_id, f"{first.note} {note}".strip()))
            rows += [(repeat.line, KNOWN, term_id, repeat.note) for repeat in entry.records[1:]]
        self.add_rows(rows)

        targets = {ids[entry.identity]: entry.target for entry in entries if entry.target}
        self.targets |= targets
        insert_rows(
            Mapping,
            ("source_term_id", *Target._fields),
            [(term_id, *target) for term_id, target in targets.items()],
            trust=Trust.IMPORTED,
            upload=self.upload,
            decided_by=self.upload.uploaded_by,
            decided_at=self.now,
        )

    def add_rows(self, rows: Sequence[tuple[int, str, int | None, str]]) -> None:
        self.outcomes.update(row[1] for row in rows)
        insert_rows(UploadRow, _ROW_COLUMNS, rows, upload=self.upload)

    def publish(self) -> None:
        upload = self.upload
        if upload.rows.count() != self.outcomes.total():
            raise CatalogError("Another worker has started this import again.")
        if moves := self._moves():
            action = Action(kind=Action.Kind.IMPORT, user=upload.uploaded_by, upload=upload)
            action.description = f"Imported the codes in {upload}"
            record(action, moves, is_visible=True)  # PostgreSQL copies a whole row for each update
        update_rows(SourceTerm, ("count", "summary", "context"), self.updates)
        SourceTerm.with_hidden.in_upload(upload).filter(is_visible=False).update(is_visible=True)
        upload.state, upload.mapped_count = Upload.State.IMPORTED, len(moves)
        upload.new_count, upload.known_count = self.outcomes[NEW], self.outcomes[KNOWN]
        upload.rejected_count = self.outcomes[REJECTED]
        upload.save()
        upload_imported.send(Upload, upload=upload)

    def _moves(self) -> list[Move]:
        """A file's code fills an open row or replaces an earlier file's. It never replaces a person's decision."""
        staged_mappings = Mapping.with_past.filter(upload=self.upload)
        labelled = SourceTerm.with_hidden.filter(pk__in=staged_mappings.values("source_term"))
        terms = lock_all(labelled)
        imported = Mapping.with_past.filter(pk__in=labelled.values("mapping"), upload__isnull=False)
        replaceable = {row[0]: row[1:] for row in imported.values_list("pk", *Target._fields)}
        return [
            Move(term_id, before, staged)
            for term_id, staged in staged_mappings.values_list("source_term", "pk")
            if (before := terms[term_id].mapping_id) is None
            or (before in replaceable and replaceable[before] != self.targets[term_id])
        ]

    def _term_row(self, entry: Entry) -> tuple[object, ...]:
        row = entry.records[0]
        texts = (row.code, row.term, row.unit, row.panel, row.specimen)
        results = (entry.result_count or 0, _as_json(entry.summary), _as_json(entry.context))
        return (entry.identity, self.site_ids[row.site], *texts, " ".join(texts).casefold(), *results)

    def _plan_update(self, entry: Entry, term: dict[str, Any]) -> None:
        """What the file leaves blank stays as it was."""
        count = term["count"] if entry.result_count is None else entry.result_count
        summary, context = entry.summary or term["summary"], term["context"] | entry.context
        if (count, summary, context) != (term["count"], term["summary"], term["context"]):
            self.updates.append((count, _as_json(summary), _as_json(context), term["pk"]))


def _as_json(values: dict[str, Any]) -> str:
    return json.dumps(values) if values else "{}"
