"""Time and peak memory of importing generated rows and exporting them, in a scratch installation.

python -m benchmarks.files [--rows N] [--database-url URL-OF-AN-EMPTY-DATABASE] [--import-only]
"""

import argparse
import csv
import os
import resource
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import django

from mapping_workbench.cli import use_settings


@contextmanager
def measured(what: str) -> Iterator[None]:
    wall, processor = time.perf_counter(), time.process_time()
    yield
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    spent = f"{time.perf_counter() - wall:6.1f} s, {time.process_time() - processor:6.1f} s of processor"
    print(f"{what:24} {spent}, peak so far {peak:,.0f} MB", flush=True)


def write_rows(path: Path, size: int, terms: list[tuple[str, str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["site", "code", "term", "unit", "panel", "specimen", "count", "loinc"])
        for number in range(size):
            loinc, name = terms[number % len(terms)]
            test = (f"T{number}", f"{name} {number // len(terms)}", "µmol/L", f"Panel {number % 300}", "Serum")
            writer.writerow([f"Site {number % 7}", *test, number * 7919 % 100_000, loinc])


def run(folder: Path, size: int, *, import_only: bool) -> None:
    from django.core.files import File
    from django.core.management import call_command

    from catalogs.exports.formats import FORMATS, Choices, export
    from catalogs.exports.selection import select_mappings
    from catalogs.files.options import ReadOptions
    from catalogs.models import LoincTerm, OmopConcept, SourceTerm
    from catalogs.services.imports import run_import
    from catalogs.services.mapping_releases import freeze_release
    from catalogs.services.releases import load_release
    from catalogs.services.uploads import start_import, store_upload
    from mapping_workbench.accounts.models import Role, User
    from review.demo.catalog import write_loinc_csv

    call_command("migrate", verbosity=0)
    user = User.objects.create(username="admin", role=Role.ADMIN)
    write_loinc_csv(folder / "Loinc.csv")
    load_release(path=folder / "Loinc.csv")
    terms = list(LoincTerm.objects.values_list("code", "component"))
    write_rows(folder / "rows.csv", size, terms)
    with measured("store for the preview"), (folder / "rows.csv").open("rb") as file:
        upload = store_upload(user=user, file=File(file, name="rows.csv"))
    start_import(user=user, upload=upload, options=ReadOptions(), use_codes=True)
    with measured(f"import {size:,} rows"):
        assert run_import(upload=upload).mapped_count == size
    if import_only:
        return
    OmopConcept.objects.bulk_create(
        OmopConcept(concept_id=number, code=code, is_standard=True) for number, (code, _) in enumerate(terms, 1)
    )
    for format in FORMATS:
        with measured(f"export as {format}"):
            assert sum(map(len, export(select_mappings(SourceTerm.objects.all()), Choices(format)).chunks))
    with measured("freeze a release"):
        freeze_release(user=user, name="All", terms=SourceTerm.objects.all())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--database-url", default="")
    parser.add_argument("--import-only", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(WORKBENCH_DATA_DIR=folder, DATABASE_URL=arguments.database_url, REDIS_URL="")
        use_settings()
        django.setup()
        run(Path(folder), arguments.rows, import_only=arguments.import_only)


if __name__ == "__main__":
    main()
