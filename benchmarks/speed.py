"""Time and memory of the engine on generated rows. Prints each figure, and exits non-zero if one misses its target."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from pkgutil import resolve_name
from statistics import median
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parent.parent
DEFAULT_RELEASE = ROOT.parent / "shared" / "data" / "loinc" / "Loinc_2.82_lab.zip"
MAXRSS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10


class Figure(NamedTuple):
    name: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None


@dataclass(frozen=True)
class Bench:
    release: Path
    scratch: Path
    rows: int
    history: int

    def distinct_rows(self, size: int) -> Path:
        if not (path := self.scratch / f"{size}.csv").exists():
            apart("benchmarks.generated_rows:write_distinct_rows", path, self.release, size)
        return path

    def run(self, command: str, source: Path, *more: str | Path) -> tuple[float, float]:
        """A batch command's seconds and peak megabytes."""
        options = ("--loinc", self.release, "--output", self.scratch / "out.csv", "--verbosity", "0", *more)
        return time_command([command, source, *options])


def time_command(arguments: list[Any], environment: dict[str, str] | None = None) -> tuple[float, float]:
    """Its seconds and peak megabytes."""
    started = time.perf_counter()
    with subprocess.Popen([sys.executable, ROOT / "manage.py", *arguments], env=environment) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"The {arguments[0]} command failed.")
    return time.perf_counter() - started, usage.ru_maxrss / MAXRSS_PER_MB


def apart(function: str, *arguments: Any) -> Any:
    """Import and call a function in another process. This one stays small: a child's peak memory starts at its size."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_call, function, *arguments).result()


def _call(function: str, *arguments: Any) -> Any:
    return resolve_name(function)(*arguments)


def start_up(bench: Bench) -> Iterator[Figure]:
    source = bench.distinct_rows(1)  # which also caches the index
    yield Figure(
        "suggest, one row, median of 3", median(bench.run("suggest", source)[0] for _ in range(3)), "s", at_most=3
    )


def cold(bench: Bench) -> Iterator[Figure]:
    few, many = bench.rows // 10, bench.rows
    seconds = {}
    for size in (few, many):
        seconds[size], megabytes = bench.run("suggest", bench.distinct_rows(size))
        floor = 2000 if size == many else None
        yield Figure(f"suggest, {size:,} distinct rows", size / seconds[size], "rows/s", at_least=floor)
        yield Figure("  peak memory", megabytes, "MB")
    yield Figure("time for ten times the rows", seconds[many] / seconds[few], "times", at_most=10)


def celery(bench: Bench) -> Iterator[Figure]:
    source, folder = bench.distinct_rows(bench.rows), bench.scratch / "installation"
    rows, whole, importing, predicting, storing = apart(
        "benchmarks.celery_path:time_upload", source, bench.release, folder
    )
    yield Figure(f"upload to {rows:,} stored predictions", whole, "s")
    yield Figure("  importing", importing, "s")
    yield Figure("  predicting and storing", predicting, "s")
    yield Figure("  share of that spent storing", 100 * storing / predicting, "%", at_most=50)


def training(bench: Bench) -> Iterator[Figure]:
    history = bench.scratch / "history.csv"
    apart("benchmarks.generated_rows:write_history", history, bench.release, bench.history)
    seconds, megabytes = bench.run("suggest", bench.distinct_rows(1), "--history", history)
    yield Figure(f"training on {bench.history:,} rows", seconds, "s", at_most=15 * 60)
    yield Figure("  peak memory", megabytes, "MB", at_most=4096)


def auditing(bench: Bench) -> Iterator[Figure]:
    mappings = bench.scratch / "mappings.csv"
    apart("benchmarks.generated_rows:write_history", mappings, bench.release, bench.rows)
    seconds, megabytes = bench.run("audit", mappings)
    yield Figure(f"auditing {bench.rows:,} mappings", seconds, "s", at_most=10 * 60)
    yield Figure("  peak memory", megabytes, "MB", at_most=4096)


PARTS: dict[str, Callable[[Bench], Iterator[Figure]]] = {
    "start-up": start_up,
    "cold": cold,
    "celery": celery,
    "training": training,
    "auditing": auditing,
}


def report(figure: Figure) -> bool:
    """Print the figure. True unless it misses its target."""
    met, target = True, ""
    if figure.at_least is not None:
        met, target = figure.value >= figure.at_least, f"at least {figure.at_least:,}"
    if figure.at_most is not None:
        met, target = figure.value <= figure.at_most, f"at most {figure.at_most:,}"
    print(f"{figure.name:<42}{figure.value:>10,.1f} {figure.unit:<8}{target}{'' if met else '  MISSED'}", flush=True)
    return met


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench speed", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--loinc", type=Path, default=DEFAULT_RELEASE, help="the LOINC zip")
    parser.add_argument("--rows", type=int, default=100_000, help="rows to suggest codes for, or to audit")
    parser.add_argument("--history", type=int, default=450_000, help="mapped rows to train on")
    options = parser.parse_args()
    if not options.loinc.is_file():
        parser.error(f"{options.loinc} does not exist. Give a LOINC release with --loinc.")
    if min(options.rows, options.history) < 10:
        parser.error("--rows and --history must be 10 or more.")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.loinc, Path(scratch), options.rows, options.history)
        met = [report(figure) for part in options.parts for figure in PARTS[part](bench)]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
