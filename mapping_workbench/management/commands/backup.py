from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser
from django.utils import timezone
from rich.console import Console

from mapping_workbench.backups.archive import BackupError
from mapping_workbench.backups.writing import back_up
from mapping_workbench.folders import backup_folder


class Command(BaseCommand):
    help = "Write the database and the stored files to one zip. The workbench may be running."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "path", type=Path, nargs="?", help="a new file, or a folder (default: backups/ in the data folder)"
        )

    def handle(self, *args: Any, path: Path | None, **options: Any) -> None:
        path = path or backup_folder(settings.DATA_DIR)
        if path.is_dir():
            path /= f"workbench-{timezone.localtime():%Y-%m-%d-%H%M%S}.zip"
        if path.exists():
            raise CommandError(f"{path} exists, and a backup never replaces a file.")
        if not path.parent.is_dir():
            raise CommandError(f"There is no folder {path.parent}.")
        try:
            with Console(stderr=True).status("Backing up") as status:
                manifest = back_up(path, status.update)
        except BackupError as error:
            raise CommandError(error) from error
        self.stdout.write(f"Backed up {manifest.summary} to {path}")
        if manifest.lost_files:
            self.stderr.write(f"The storage has lost these, so the backup lacks them: {', '.join(manifest.lost_files)}")
