"""An upload's way from a stored file, through its preview, to the import."""

from dataclasses import asdict
from uuid import uuid4

from django.core.exceptions import PermissionDenied
from django.core.files import File
from django.core.files.base import ContentFile
from django.db import transaction
from django.utils import timezone

from catalogs.errors import CatalogError
from catalogs.files.errors import FileError
from catalogs.files.options import ReadOptions
from catalogs.files.table import Table
from catalogs.importing.importer import run_import
from catalogs.models import LoincRelease, Mapping, SourceTerm, Upload
from catalogs.rights import require_admin, require_edit_right
from mapping_workbench.accounts.models import User
from mapping_workbench.jobs.models import ACTIVE_STATES, Job
from mapping_workbench.jobs.services import enqueue

IMPORT_JOB = "catalogs.import"
PREVIEW_ROWS = 20_000


def store_upload(*, user: User, file: File, options: ReadOptions | None = None) -> Upload:
    """Keep a file for its preview. One with no table or with patients' data is refused, and nothing is kept."""
    require_edit_right(user)
    try:
        Table(file, options or ReadOptions(), limit=PREVIEW_ROWS)
    except FileError as error:
        if not error.option:  # otherwise the preview asks
            raise CatalogError(str(error)) from error
    upload = Upload(file_name=str(file.name)[-255:], uploaded_by=user)
    upload.file.save(uuid4().hex, file)
    return upload


@transaction.atomic
def start_import(*, user: User, upload: Upload, options: ReadOptions, use_codes: bool) -> None:
    """Have a worker import the file. Its codes must be checked against LOINC, so with codes it waits for a release."""
    _lock_unimported(user, upload)
    if options.restore_decisions:
        require_admin(user)
    # The mappings are made in the name of the person who says that the codes are to be used.
    upload.uploaded_by, upload.options, upload.use_codes = user, asdict(options), use_codes
    upload.state = Upload.State.WAITING
    upload.save()
    if not use_codes or LoincRelease.current():
        queue_import(upload)


def queue_import(upload: Upload) -> None:
    """Start the import of a waiting file, unless it has just been discarded."""
    if Upload.objects.filter(pk=upload.pk, state=Upload.State.WAITING).update(state=Upload.State.IMPORTING):
        upload.state = Upload.State.IMPORTING
        enqueue(IMPORT_JOB, user=upload.uploaded_by, subject=upload.job_subject, upload_id=upload.pk)


def import_file(*, user: User, name: str, content: bytes, site: str = "", use_codes: bool = False) -> Upload:
    """Store and import a file here and now, with its columns as guessed. Its codes replace an earlier file's."""
    if use_codes and not LoincRelease.current():
        raise CatalogError("Load LOINC first, so that the file's codes can be checked.")
    upload = store_upload(user=user, file=ContentFile(content, name=name))
    upload.options, upload.use_codes = asdict(ReadOptions(site=site, replace_mappings=True)), use_codes
    upload.state = Upload.State.IMPORTING
    upload.save()
    return run_import(upload=upload)


@transaction.atomic
def discard_upload(*, user: User, upload: Upload) -> None:
    """Delete a file that was never imported."""
    _lock_unimported(user, upload)
    _discard(upload, keep_record=False)


def discard_abandoned_uploads() -> None:
    """A file may hold columns that nobody chose to keep, so none stays for long, whatever it is waiting for."""
    stored = Upload.objects.exclude(file="")
    for upload in stored.filter(state__in=(Upload.State.IMPORTED, Upload.State.WITHDRAWN)):
        upload.delete_file()  # its worker died between publishing the rows and deleting it
    for pk in stored.filter(uploaded_at__lt=timezone.now() - Upload.KEEP_FILE).values_list("pk", flat=True):
        with transaction.atomic():
            overdue = Upload.objects.select_for_update().filter(pk=pk).first()
            if overdue and awaits_import(overdue):
                # Whoever asked for its import must be able to find out what became of it.
                _discard(overdue, keep_record=bool(overdue.options))


def _discard(upload: Upload, *, keep_record: bool) -> None:
    upload.delete_file()
    stored = Upload.objects.filter(pk=upload.pk)
    # An import that never finished leaves these behind, unseen.
    left_behind = (SourceTerm.with_hidden.filter(upload=upload), Mapping.with_past.filter(upload=upload))
    if keep_record or any(rows.exists() for rows in left_behind):
        stored.update(state=Upload.State.DISCARDED)
    else:
        stored.delete()


def awaits_import(upload: Upload) -> bool:
    """Whether it can still be previewed or discarded: its import has not begun, or has stopped before the end."""
    if upload.state == Upload.State.IMPORTING:
        return not Job.objects.filter(kind=IMPORT_JOB, subject=upload.job_subject, state__in=ACTIVE_STATES).exists()
    return upload.state in Upload.UNIMPORTED


def may_preview(user: User, upload: Upload) -> bool:
    """Until its columns are chosen, a file may hold what nobody else should see."""
    return user.is_admin or (user.can_edit and user.pk == upload.uploaded_by_id)


def _lock_unimported(user: User, upload: Upload) -> None:
    if not may_preview(user, upload):
        raise PermissionDenied("Only its uploader or an admin may import or discard a file.")
    stored = Upload.objects.select_for_update().filter(pk=upload.pk).first()
    if not stored or not awaits_import(stored):
        raise CatalogError("This file has already been imported or discarded.")
