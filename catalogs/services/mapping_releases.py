"""Freezing a set of mappings under a name, and giving out the same bytes ever after."""

import tempfile
from collections.abc import Iterator
from uuid import uuid4

from django.core.files import File
from django.db import IntegrityError, transaction
from django.db.models import QuerySet

from catalogs.errors import CatalogError
from catalogs.exports.formats import Choices, Download, download_as, export
from catalogs.exports.selection import select_mappings
from catalogs.exports.snapshots import select_release, write_snapshot
from catalogs.models import MappingRelease, ReleaseFile, SourceTerm
from catalogs.rights import require_edit_right
from mapping_workbench.accounts.models import User


def freeze_release(*, user: User, name: str, terms: QuerySet[SourceTerm], description: str = "") -> MappingRelease:
    """Freeze what an export of these terms would hold now."""
    require_edit_right(user)
    taken = CatalogError(f"There is already a release called “{name}”. A release is never replaced.")
    if MappingRelease.objects.filter(name__iexact=name).exists():
        raise taken
    selection = select_mappings(terms)
    with tempfile.TemporaryFile() as file:
        if not (size := write_snapshot(selection, file)):
            raise CatalogError("There is no mapping to release.")
        release = MappingRelease(
            name=name,
            description=description,
            loinc_version=selection.loinc_version,
            size=size,
            header=selection.header,
            frozen_by=user,
            frozen_at=selection.made_at,
        )
        release.snapshot.save(uuid4().hex, File(file), save=False)
    if not _saved_first(release):
        release.snapshot.delete(save=False)
        raise taken
    return release


def release_download(release: MappingRelease, choices: Choices) -> Download:
    kept = release.files.filter(variant=choices.variant)
    if not kept.exists():
        written = ReleaseFile(release=release, variant=choices.variant)
        with tempfile.TemporaryFile() as file:
            file.writelines(export(select_release(release), choices).chunks)
            written.file.save(uuid4().hex, File(file), save=False)
        if not _saved_first(written):
            written.file.delete(save=False)
    return download_as(release.name, choices.format, _chunks(kept.get()))


def _saved_first(row: MappingRelease | ReleaseFile) -> bool:
    """False if someone else saved its like a moment earlier."""
    try:
        with transaction.atomic():
            row.save()
    except IntegrityError:
        return False
    return True


def _chunks(kept: ReleaseFile) -> Iterator[bytes]:
    with kept.file.open("rb") as file:
        yield from file.chunks()
