"""The backup's file: a zip of a manifest, a member for each table, and the stored files.

Each line of a table's member is a JSON list of rows, and a row is a list of values as SQLite stores them.
"""

import json
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

FORMAT = 1
MANIFEST = "manifest.json"

Rows = Sequence[Sequence[Any]]


class BackupError(Exception):
    """Why a backup was not written or restored, in words for an administrator."""


class TableEntry(NamedTuple):
    name: str
    columns: list[str]
    rows: int
    last_id: int  # the highest ever given out, so that a deleted row's id is never used again


class Manifest(NamedTuple):
    made_at: str
    migrations: list[str]
    tables: list[TableEntry]
    files: list[str]
    lost_files: list[str]  # named by a row, but no longer in the storage

    @property
    def summary(self) -> str:
        return f"{sum(table.rows for table in self.tables):,} rows and {len(self.files):,} stored files"


class Archive:
    def __init__(self, members: zipfile.ZipFile) -> None:
        self._members = members

    def add_rows(self, table: str, batches: Iterable[Rows]) -> int:
        count = 0
        with self._members.open(f"tables/{table}.jsonl", "w", force_zip64=True) as member:
            for rows in batches:
                member.write(json.dumps(rows, separators=(",", ":"), check_circular=False).encode() + b"\n")
                count += len(rows)
        return count

    def add_file(self, name: str, content: IO[bytes]) -> None:
        with self._members.open(f"files/{name}", "w", force_zip64=True) as member:
            shutil.copyfileobj(content, member)

    def add_manifest(self, manifest: Manifest) -> None:
        tables = [table._asdict() for table in manifest.tables]
        self._members.writestr(
            MANIFEST, json.dumps({"format": FORMAT, **manifest._asdict(), "tables": tables}, indent=1)
        )

    def rows(self, table: str) -> Iterator[Rows]:
        with self._members.open(f"tables/{table}.jsonl") as member, _refusing_damage():
            yield from map(json.loads, member)

    def file(self, name: str) -> IO[bytes]:
        return self._members.open(f"files/{name}")

    def checked_manifest(self) -> Manifest:
        """The manifest, once every member that it names is found, and whole."""
        if MANIFEST not in self._members.namelist():
            raise BackupError("This zip is not a backup of the workbench.")
        with _refusing_damage():
            if self._members.testzip() is not None:
                raise zipfile.BadZipFile
            fields = json.loads(self._members.read(MANIFEST))
            if fields["format"] > FORMAT:
                raise BackupError("This backup is from a newer version of the workbench. Upgrade, then restore it.")
            del fields["format"]
            manifest = Manifest(**fields | {"tables": [TableEntry(**table) for table in fields["tables"]]})
            for table in manifest.tables:
                self._members.getinfo(f"tables/{table.name}.jsonl")
            for name in manifest.files:
                self._members.getinfo(f"files/{name}")
        return manifest


@contextmanager
def writing(path: Path) -> Iterator[Archive]:
    """The file is readable by its owner alone, and gets its name only once it is whole and on the disk."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".unfinished-backup-") as scratch:
        draft = Path(scratch, path.name)
        draft.touch(mode=0o600)
        with draft.open("wb") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as members:
                yield Archive(members)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


@contextmanager
def reading(path: Path) -> Iterator[Archive]:
    with path.open("rb") as file:
        with _refusing_damage():
            members = zipfile.ZipFile(file)
        with members:
            yield Archive(members)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        RuntimeError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        raise BackupError("This file is damaged or cut short, or is not a backup of the workbench.") from error
