"""Writes versions/<this version>/: a small installation with a row in every table, as a backup and as a database.

Run `python -m tests.backups.write_version` for each release, and never again for one that is out.
"""

import gzip
import os
import tempfile
import tomllib
from pathlib import Path

import django

from mapping_workbench.cli import use_settings

HERE = Path(__file__).resolve().parent


def main():
    version = tomllib.loads((HERE.parents[1] / "pyproject.toml").read_text())["project"]["version"]
    with tempfile.TemporaryDirectory() as scratch:
        for name in [name for name in os.environ if name.startswith("WORKBENCH_")]:
            del os.environ[name]
        os.environ.update(WORKBENCH_DATA_DIR=scratch, WORKBENCH_CACHE_DIR=scratch, DATABASE_URL="", REDIS_URL="")
        use_settings()
        django.setup()
        write(HERE / "versions" / version, Path(scratch))


def write(folder, scratch):
    from django.db import connection

    from mapping_workbench.backups.writing import back_up
    from mapping_workbench.running.upgrade import migrate
    from tests.backups.story import fill_every_table

    migrate()
    fill_every_table(scratch)
    folder.mkdir(exist_ok=True)
    manifest = back_up(scratch / "backup.zip")
    if empty := [table.name for table in manifest.tables if not table.rows]:
        raise SystemExit(f"story.py must put a row in {', '.join(empty)}.")
    with connection.cursor() as cursor:
        cursor.execute("VACUUM INTO %s", [str(scratch / "copy")])
    (folder / "backup.zip").write_bytes((scratch / "backup.zip").read_bytes())
    (folder / "workbench.sqlite3.gz").write_bytes(gzip.compress((scratch / "copy").read_bytes(), mtime=0))
    print(f"Wrote {manifest.summary} to {folder}")


if __name__ == "__main__":
    main()
