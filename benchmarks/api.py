"""The API's look-ups and suggestions, timed over HTTP with generated rows. Exits non-zero on a missed target."""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from random import Random
from statistics import median, quantiles
from typing import TYPE_CHECKING, Any

import requests

from benchmarks.speed import DEFAULT_RELEASE, Figure, apart

if TYPE_CHECKING:
    from mapping_workbench.accounts.models import User

LOOKUPS = 500
BATCH = 1_000
ROUNDS = 3
FIELDS = ("site", "code", "term", "unit", "panel", "specimen")


class Client:
    def __init__(self, url: str, secret: str) -> None:
        self.url, self.http = url, requests.Session()
        self.http.trust_env = False  # no proxy
        self.http.headers["Authorization"] = f"Bearer {secret}"

    def seconds(self, path: str, **body: Any) -> float:
        started = time.perf_counter()
        self.http.post(f"{self.url}/api/v1/{path}", json=body).raise_for_status()
        return time.perf_counter() - started


def figures(user: "User", mappings: int) -> Iterator[Figure]:
    """Runs in a scratch installation, once Django is set up."""
    from django.conf import settings

    from benchmarks.generated_rows import write_distinct_rows, write_history
    from benchmarks.review.loading import load, running_product
    from catalogs.files.reader import read_source_file
    from catalogs.models import SourceTerm
    from mapping_workbench.accounts.tokens import issue_token

    source = settings.DATA_DIR / "generated.csv"
    write_history(source, DEFAULT_RELEASE, mappings)
    load(user, source.read_bytes(), is_history=True)
    write_distinct_rows(source, DEFAULT_RELEASE, BATCH * (ROUNDS + 2))
    new = [{name: getattr(row, name) for name in FIELDS} for row in read_source_file(source.read_bytes()).records]
    batches = (new[start : start + BATCH] for start in range(0, len(new), BATCH))
    mapped = [dict(zip(FIELDS, row, strict=True)) for row in SourceTerm.objects.values_list("site__name", *FIELDS[1:])]
    dice = Random(0)
    # A row that the catalog lacks costs more, since its relatives are sought too.
    asked = [row | {"panel": "New"} if dice.random() < 0.2 else row for row in dice.choices(mapped, k=LOOKUPS + BATCH)]
    term = SourceTerm.objects.mapped().earliest("pk")
    yield Figure("mappings", SourceTerm.objects.mapped().count(), "rows")

    with running_product() as url:
        api = Client(url, issue_token(user=user, name="benchmark"))
        times = [1000 * api.seconds("lookup/", rows=[row]) for row in asked[:LOOKUPS]]
        yield Figure("look-up of a row, 95th percentile", quantiles(times, n=20)[-1], "ms", at_most=20)
        yield Figure("  median", median(times), "ms")
        yield Figure(f"look-up of {BATCH:,} rows", 1000 * api.seconds("lookup/", rows=asked[LOOKUPS:]), "ms")
        first = api.seconds("suggest/", rows=next(batches))
        ready = max(api.seconds("suggest/", rows=next(batches)) for _ in range(ROUNDS))
        yield Figure(f"{BATCH:,} suggestions, slowest of {ROUNDS}", ready, "s", at_most=3)
        yield Figure("  the first call after a start", first, "s")
        api.seconds("rulings/", rows=[{"source_term": term.pk, "version": term.version}], loinc="keep")
        yield Figure("  the first call after a decision", api.seconds("suggest/", rows=next(batches)), "s")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench api", description=__doc__)
    parser.add_argument("--mappings", type=int, default=20_000, help="in the catalog (default: %(default)s)")
    options = parser.parse_args()
    if not DEFAULT_RELEASE.is_file():
        parser.error(f"{DEFAULT_RELEASE} does not exist. This benchmark needs the real data in ../shared.")
    if options.mappings < 10:
        parser.error("--mappings must be 10 or more.")
    with tempfile.TemporaryDirectory() as folder:
        environment = {"WORKBENCH_DATA_DIR": folder}
        is_met = apart("benchmarks.review.installation:measure", "benchmarks.api", environment, options.mappings)
    sys.exit(not is_met)


if __name__ == "__main__":
    main()
