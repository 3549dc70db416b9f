"""The demo's stand-in for a LOINC release. Plain Python: no Django."""

import csv
from functools import cache
from pathlib import Path
from typing import NamedTuple

SOURCE = Path(__file__).with_name("common_tests.txt")


class CommonTest(NamedTuple):
    code: str
    component: str
    property: str
    time: str
    system: str
    scale: str
    method: str
    loinc_class: str
    long_name: str
    unit: str
    typical_result: float | None
    local_names: tuple[str, ...]
    panels: tuple[str, ...]  # empty for a look-alike that no made-up site uses


@cache
def common_tests() -> tuple[CommonTest, ...]:
    """The tests of common_tests.txt, roughly the commonest first."""
    tests = []
    heading: list[str] = []
    panels: tuple[str, ...] = ()
    first_names: dict[str, tuple[str, ...]] = {}
    for line in SOURCE.read_text(encoding="utf-8").splitlines():
        if line.startswith(">"):
            heading = _split(line[1:], "|")
        elif line.startswith("@"):
            panels = _names(line[1:])
        elif line[:1].isdigit():
            loinc_class, quantity, time, system, scale, method, pattern = heading
            code, analyte, unit, typical, typed = _split(line, "|")
            component, _, spelling = analyte.partition(" = ")
            spelling = spelling or component
            inherited = first_names.setdefault(spelling, _names(typed))
            # A long name puts a challenge (^peak) last, so such a line spells the name whole.
            long_name = spelling if "^" in component else pattern.format(spelling)
            axes = (component, quantity, time, system, scale, method)
            result = float(typical) if typical else None
            names = _names(typed) or inherited
            tests.append(CommonTest(code, *axes, loinc_class, long_name, unit, result, names, panels))
    return tuple(tests)


def write_loinc_csv(path: Path) -> None:
    """Write the catalog in the form of a release's Loinc.csv. The ranks and related names are the demo's own."""
    rows = [
        {
            "LOINC_NUM": test.code,
            "COMPONENT": test.component,
            "PROPERTY": test.property,
            "TIME_ASPCT": test.time,
            "SYSTEM": test.system,
            "SCALE_TYP": test.scale,
            "METHOD_TYP": test.method,
            "CLASS": test.loinc_class,
            "LONG_COMMON_NAME": test.long_name,
            "EXAMPLE_UCUM_UNITS": test.unit,
            "RELATEDNAMES2": "; ".join(test.local_names),
            "COMMON_TEST_RANK": rank,
        }
        for rank, test in enumerate(common_tests(), start=1)
    ]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def _split(text: str, separator: str) -> list[str]:
    return [part.strip() for part in text.split(separator)]


def _names(text: str) -> tuple[str, ...]:
    return tuple(filter(None, _split(text, ";")))
