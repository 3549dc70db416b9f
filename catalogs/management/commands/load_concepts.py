from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from catalogs.errors import CatalogError
from catalogs.loinc_releases.omop_concepts import load_concepts
from mapping_workbench.running.upgrade import require_upgraded


class Command(BaseCommand):
    help = "Load OMOP's ids for LOINC codes, for the OMOP export and for Usagi's save files."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, help="Athena's zip, or its CONCEPT.csv")

    def handle(self, *args: Any, path: Path, **options: Any) -> None:
        require_upgraded()
        try:
            with path.open("rb") as file:
                self.stdout.write(f"Loaded the concepts of {load_concepts(file):,} LOINC terms.")
        except OSError as error:
            raise CommandError(f"{path}: {error.strerror}.") from error
        except CatalogError as error:
            raise CommandError(f"{path}: {error}") from error
