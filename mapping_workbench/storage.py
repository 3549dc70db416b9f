"""Stored files: LOINC releases, uploads, models and frozen releases. Any Django storage may hold them."""

import hashlib
import os
from pathlib import Path

from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage


class FolderStorage(FileSystemStorage):
    """The default. A file is on the disk before a row names it, and a write that fails leaves nothing."""

    def _save(self, name: str, content: File) -> str:
        try:
            name = super()._save(name, content)  # type: ignore[misc]
            with Path(self.path(name)).open("r+b") as file:
                os.fsync(file.fileno())
        except OSError:
            self.delete(name)
            raise
        return name


def digest_of(file: File) -> str:
    digest = hashlib.sha256()
    for chunk in file.chunks():
        digest.update(chunk)
    return digest.hexdigest()


def stored_digest(name: str) -> str | None:
    """None if the storage has no such file."""
    if not default_storage.exists(name):
        return None
    with default_storage.open(name) as file:
        return digest_of(file)
