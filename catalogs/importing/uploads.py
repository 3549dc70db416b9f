"""An upload's way from a stored file, through its preview, to the import."""

from dataclasses import asdict
from datetime import timedelta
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
from mapping_workbench.jobs.services import enqueue

IMPORT_JOB = "catalogs.import"
PREVIEW_ROWS = 20_000
KEEP_PREVIEWS = timedelta(days=7)


def store_upload(*, user: User, file: File) -> Upload:
    """Keep a file for its preview. One that holds no table is refused, and nothing is kept."""
    require_edit_right(user)
    try:
        Table(file, ReadOptions(), limit=PREVIEW_ROWS)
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
    upload.state = Upload.State.IMPORTING
    upload.save(update_fields=["state"])
    enqueue(IMPORT_JOB, user=upload.uploaded_by, subject=upload.job_subject, upload_id=upload.pk)


def import_file(*, user: User, name: str, content: bytes, site: str = "", use_codes: bool = False) -> Upload:
    """Store and import a file here and now, with its columns as guessed."""
    if use_codes and not LoincRelease.current():
        raise CatalogError("Load LOINC first, so that the file's codes can be checked.")
    upload = store_upload(user=user, file=ContentFile(content, name=name))
    upload.options, upload.use_codes = asdict(ReadOptions(site=site)), use_codes
    upload.state = Upload.State.IMPORTING
    upload.save()
    return run_import(upload=upload)


def discard_upload(*, user: User, upload: Upload) -> None:
    """Delete a file that was never imported."""
    with transaction.atomic():
        _lock_unimported(user, upload)
        _forget(upload)
    upload.file.delete(save=False)


def discard_abandoned_uploads() -> None:
    """A file that was previewed and then left may hold columns that nobody chose to keep."""
    abandoned = Upload.objects.filter(state=Upload.State.PREVIEW, uploaded_at__lt=timezone.now() - KEEP_PREVIEWS)
    for upload in abandoned:
        with transaction.atomic():
            if not abandoned.select_for_update().filter(pk=upload.pk).first():
                continue
            _forget(upload)
        upload.file.delete(save=False)


def _forget(upload: Upload) -> None:
    stored = Upload.objects.filter(pk=upload.pk)
    # An import that never finished leaves these behind, unseen.
    if SourceTerm.with_hidden.filter(upload=upload).exists() or Mapping.with_past.filter(upload=upload).exists():
        stored.update(state=Upload.State.WITHDRAWN, file="")
    else:
        stored.delete()


def may_preview(user: User, upload: Upload) -> bool:
    """Until its columns are chosen, a file may hold what nobody else should see."""
    return user.is_admin or (user.can_edit and user.pk == upload.uploaded_by_id)


def _lock_unimported(user: User, upload: Upload) -> None:
    if not may_preview(user, upload):
        raise PermissionDenied("Only its uploader or an admin may import or discard a file.")
    if not Upload.objects.select_for_update().filter(pk=upload.pk, state__in=Upload.UNIMPORTED).first():
        raise CatalogError("This file has already been imported or discarded.")
