"""What each column of a table is for, guessed from its heading."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from catalogs.files.errors import FileError
from catalogs.files.layouts import layout_of, squeezed

ROLES = {
    "term": "Term",
    "code": "Local code",
    "site": "Site",
    "unit": "Unit",
    "panel": "Panel",
    "specimen": "Specimen",
    "count": "Result count",
    "loinc": "LOINC code",
}
DETAIL_ROLES = {
    "equivalence": "Equivalence",
    "exclusion_reason": "Exclusion reason",
    "corrected_specimen": "Corrected specimen",
    "corrected_unit": "Corrected unit",
}
# Any other percentile is a role too: p10, p90.
SUMMARY_ROLES = {
    "min": "Minimum",
    "p5": "Percentile 5",
    "p25": "Percentile 25",
    "median": "Median",
    "mean": "Mean",
    "p75": "Percentile 75",
    "p95": "Percentile 95",
    "max": "Maximum",
    "share": "Share of volume",
}

# After the role's own name, each role's other headings, in groups from the surest to the vaguest.
_SYNONYMS = {
    "term": (
        "source term, source concept, local term, result name, result code name, component name, "
        "observation name, analyte name",
        "test name, lab test name, lab name, local name, local test name, source name, source description, label",
        "test description, lab test, test, analyte, component, item name, display name, source code description",
        "name",
        "description",
    ),
    "code": (
        "local code, source code, result code, component id, component code, observation code, analyte code",
        "test code, test id, lab code, lab test code, local test code, local id, item id, item code",
        "mnemonic, id",
    ),
    "site": ("site name, facility, facility name, hospital, institution", "site id, laboratory, lab"),
    "unit": (
        "units, uom, uofm, value uom, unit of measure, units of measure, unit of measurement, result unit, "
        "result units, source unit, test unit, test units, unit name",
    ),
    "panel": (
        "panels, panel name, battery, battery name, profile, order name, order code name",
        "category, section, lab section, department",
    ),
    "specimen": (
        "specimen type, specimen name, specimen source, sample type, fluid",
        "sample, material",
    ),
    "count": (
        "frequency, freq, source frequency, result count, row count, test count, number of results, record count",
        "n, volume, results, records, occurrences",
    ),
    "loinc": (
        "loinc code, loinc num, loinc number, loinc id, result loinc, mapped loinc, target loinc",
        "omop concept code, target concept code",
    ),
    "min": ("minimum, min value",),
    "max": ("maximum, max value",),
    "mean": ("average, avg, mean value",),
    "median": ("p50, median value",),
}
_PERCENTILE = re.compile(r"(?:p|pct|percentile)0?([1-9]\d?)|0?([1-9]\d?)(?:st|nd|rd|th)?percentile")
_IDENTIFYING = re.compile(
    r"patient|^pat(id|name)|mrn|ssn|birth|^dob$|medicalrecord|accession|encounter|subjectid|personid|hadmid|"
    r"(first|last|sur|given|family)name|address|phone|email|nhsnumber"
)


_MEANINGS = {
    squeezed(name): (role, vagueness)
    for role in (*ROLES, *DETAIL_ROLES, *SUMMARY_ROLES)
    for vagueness, names in enumerate((role, *_SYNONYMS.get(role, ())))
    for name in names.split(",")
}


@lru_cache(maxsize=4096)
def meaning(heading: str) -> tuple[str, int] | None:
    """The role that a heading names, and how vaguely: 0 is the role's own name."""
    name = squeezed(re.sub(r"(?i)^add[_ ]?info:|\([^()]*\)$", "", heading[:200]))
    if name in _MEANINGS:
        return _MEANINGS[name]
    if percentile := _PERCENTILE.fullmatch(name):
        number = percentile[1] or percentile[2]
        return ("median" if number == "50" else f"p{number}"), 1
    return _MEANINGS["volume"] if name.endswith("rowcount") else None


def is_summary(role: str) -> bool:
    return role in SUMMARY_ROLES or re.fullmatch(r"p[1-9]\d?", role) is not None


def role_name(role: str) -> str:
    return (ROLES | DETAIL_ROLES | SUMMARY_ROLES).get(role) or f"Percentile {role[1:]}"


def summary_in_order(summary: Mapping[str, float]) -> list[tuple[str, float]]:
    """A summary's figures by name, from the minimum to the maximum."""
    return [(role_name(role), summary[role]) for role in sorted(summary, key=summary_place)]


def summary_place(role: str) -> int:
    places = {"min": 0, "median": 50, "max": 100, "mean": 101, "share": 102}
    return places[role] if role in places else int(role[1:])


def looks_identifying(heading: str) -> bool:
    return _IDENTIFYING.search(squeezed(heading)) is not None


def likeliest_columns(header: Sequence[str], taken: Sequence[str] = ()) -> dict[str, list[str]]:
    """For each role, the headings that name it most surely. More than one is a tie."""
    meanings = {heading: found for heading in header if (found := meaning(heading))}
    if (layout := layout_of(header)).label:
        meanings = {
            name: found for name, found in meanings.items() if found[0] != "loinc" and name not in layout.details
        }
        meanings[layout.label] = ("loinc", 0)
    meanings = {name: found for name, found in meanings.items() if name not in taken}
    surest = dict(sorted(meanings.values(), reverse=True))
    return {role: [heading for heading in meanings if meanings[heading] == (role, surest[role])] for role in surest}


def guessed_columns(header: Sequence[str], taken: Sequence[str] = ()) -> dict[str, str]:
    """The heading of each role that has no tie."""
    return {role: headings[0] for role, headings in likeliest_columns(header, taken).items() if len(headings) == 1}


def assign_columns(header: Sequence[str], chosen: Mapping[str, str]) -> dict[str, int]:
    """Each role's position in the header: as the user chose, or else as guessed."""
    columns: dict[str, int] = {}
    for role, heading in chosen.items():
        if role not in ROLES | DETAIL_ROLES and not is_summary(role):
            raise FileError(f"“{role}” is not a column's role. The main ones are {', '.join(ROLES)}.", "columns")
        if heading:
            columns[role] = position_of(heading, header)
    for role, headings in likeliest_columns(header, taken=[header[at] for at in columns.values()]).items():
        if role in chosen:
            continue
        if len(headings) > 1:
            raise FileError(f"Either of {_listed(headings)} could be the {role} column. Say which is.", "columns")
        columns[role] = header.index(headings[0])
    if "term" not in columns:
        raise FileError(
            f"No column is headed “term”, “test name” or the like. The headings are {_listed(header)}. "
            "Say which column holds the tests' names.",
            "columns",
        )
    return columns


def position_of(heading: str, header: Sequence[str]) -> int:
    if heading in header:
        return header.index(heading)
    folded = [other.casefold() for other in header]
    if heading.strip().casefold() not in folded:
        raise FileError(f"No column is headed “{heading}”. The headings are {_listed(header)}.", "columns")
    return folded.index(heading.strip().casefold())


def _listed(headings: Sequence[str]) -> str:
    return ", ".join(f"“{heading[:40]}”" for heading in headings[:12]) + (" and more" if len(headings) > 12 else "")
