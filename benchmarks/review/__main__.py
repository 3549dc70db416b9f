"""The review screen's speed, and the actions that a month of real rows takes. Exits non-zero on a missed target."""

import argparse
import sys
import tempfile

from benchmarks.speed import DEFAULT_RELEASE, apart

PARTS = ("timing", "replay")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench review", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--rows", type=int, default=100_000, help="open rows to time the screen with")
    parser.add_argument("--seed", type=int, default=0, help="of the replay's split into history and new rows")
    options = parser.parse_args()
    if not DEFAULT_RELEASE.is_file():
        parser.error(f"{DEFAULT_RELEASE} does not exist. This benchmark needs the real data in ../shared.")
    if options.rows < 2_000:
        parser.error("--rows must be 2,000 or more.")
    met = []
    for part in options.parts:
        with tempfile.TemporaryDirectory() as folder:
            setting = options.rows if part == "timing" else options.seed
            measure, environment = "benchmarks.review.installation:measure", {"WORKBENCH_DATA_DIR": folder}
            met.append(apart(measure, f"benchmarks.review.{part}", environment, setting))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
