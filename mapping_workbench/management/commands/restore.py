from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from rich.console import Console

from mapping_workbench.backups.archive import BackupError
from mapping_workbench.backups.restoring import restore
from mapping_workbench.running.launcher import sole_launcher
from mapping_workbench.running.upgrade import migrate


class Command(BaseCommand):
    help = "Fill an empty installation from a backup, which may be of the other database or of an older version."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", type=Path, help="a file that `backup` wrote")

    def handle(self, *args: Any, path: Path, **options: Any) -> None:
        if not path.is_file():
            raise CommandError(f"{path} is not a file.")
        with sole_launcher(), Console(stderr=True).status("Restoring") as status:
            try:
                manifest = restore(path, status.update)
            except BackupError as error:
                raise CommandError(error) from error
            status.update("Migrating")
            migrate()
        self.stdout.write(f"Restored {manifest.summary}, as they were at {manifest.made_at}.")
        if manifest.lost_files:
            self.stderr.write(f"These were already lost when it was made: {', '.join(manifest.lost_files)}")
