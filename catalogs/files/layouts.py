"""Files whose maker is known by their headings, and which say more about a code than a column can."""

from collections.abc import Sequence
from typing import NamedTuple

ORIGIN = ("trust", "decided_by", "decided_at", "approved_by", "approved_at")
COMMENTS = "comments"
CONTEXT_PREFIX = "context:"

_USAGI_DETAILS = [
    "mappingstatus",
    "mappingtype",
    "equivalence",
    "statussetby",
    "statusseton",
    "conceptname",
    "targetvocabularyid",
]


class Layout(NamedTuple):
    maker: str = ""  # "usagi", "workbench", or empty for any other file
    label: str = ""  # the heading of its codes, however much like a label another column looks
    details: Sequence[str] = ()  # the headings that are read along with the code
    context: Sequence[str] = ()  # those to keep, unless the user chooses otherwise


def layout_of(header: Sequence[str]) -> Layout:
    headings = {heading.casefold(): heading for heading in header}

    def among(names: Sequence[str]) -> list[str]:
        return [headings[name] for name in names if name in headings]

    labels = among(["targetconceptcode", "conceptid"])
    if labels and "sourcename" in headings and among(["mappingstatus", "targetvocabularyid"]):
        return Layout("usagi", labels[0], among(_USAGI_DETAILS), among(["comment"]))
    if headings.keys() >= {"loinc", *ORIGIN}:
        context = among([COMMENTS, *(name for name in headings if name.startswith(CONTEXT_PREFIX))])
        return Layout(
            "workbench", headings["loinc"], among([*ORIGIN, *(f"original_{name}" for name in ORIGIN)]), context
        )
    return Layout()


def origin_of(row: dict[str, str]) -> dict[str, str]:
    """Who made an exported mapping, when and how. If it was imported, that is what its first file said."""
    origin = {name: text for name in ORIGIN if (text := row.get(f"original_{name}") or row.get(name))}
    if row.get("approved_by"):
        origin |= {name: row[name] for name in ("trust", "approved_by", "approved_at")}
    return origin
