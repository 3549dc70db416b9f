from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from catalogs.errors import CatalogError
from catalogs.loinc_releases.loading import load_release, switch_release
from mapping_workbench.running.upgrade import require_upgraded


class Command(BaseCommand):
    help = "Load a LOINC release. It becomes the current one at once only while nothing is mapped."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="the zip from loinc.org, or its Loinc.csv")
        parser.add_argument("--switch", action="store_true", help="make it current without the preview of its effects")

    def handle(self, *args: Any, file: Path, switch: bool, **options: Any) -> None:
        require_upgraded()
        if not file.is_file():
            raise CommandError(f"{file} is not a file.")
        try:
            release = load_release(path=file, progress=self._show_stage)
        except CatalogError as error:
            raise CommandError(str(error)) from error
        self.stdout.write(f"{release} is loaded, with {release.term_count:,} terms.")
        if switch:
            switch_release(release)
        elif not release.is_current:
            self.stdout.write("It is not in use yet. See what it would change under LOINC, Releases, or use --switch.")

    def _show_stage(self, stage: str, done: int, total: int) -> None:
        if not done:
            self.stdout.write(f"{stage}…")
