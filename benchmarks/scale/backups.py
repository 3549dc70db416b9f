"""The large catalog's way from PostgreSQL to SQLite and back, by the commands. Each starts from a small process."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed import Figure, apart
from tests.support import servers

MOST_MEGABYTES = 500


def move_there_and_back() -> Iterator[Figure]:
    second = servers.new_database(os.environ["DATABASE_URL"], "restored")
    with tempfile.TemporaryDirectory() as folder:
        there, back = Path(folder, "there.zip"), Path(folder, "back.zip")
        sqlite = {"WORKBENCH_DATA_DIR": f"{folder}/sqlite", "DATABASE_URL": ""}
        postgresql = {"WORKBENCH_DATA_DIR": f"{folder}/postgresql", "DATABASE_URL": second}
        for name, arguments, environment in (
            ("backup of PostgreSQL", ["backup", there], {}),
            ("restore to SQLite", ["restore", there], sqlite),
            ("backup of SQLite", ["backup", back], sqlite),
            ("restore to PostgreSQL", ["restore", back], postgresql),
        ):
            seconds, megabytes = apart("benchmarks.speed:time_command", arguments, os.environ | environment)
            yield Figure(name, seconds, "s")
            yield Figure("  peak memory", megabytes, "MB", at_most=MOST_MEGABYTES)
        yield Figure("size of the backup", there.stat().st_size / 2**20, "MB")
