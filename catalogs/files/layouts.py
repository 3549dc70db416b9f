"""Files whose maker is known by their headings, and which say more about a code than a column can."""

import re
from collections.abc import Sequence
from typing import NamedTuple

ORIGIN = ("trust", "decided_by", "decided_at", "approved_by", "approved_at")
SUSPICION = ("suspicion", "suspicion_reason")
CONFLICT, DOUBT = "conflict", "doubt"  # the `suspicion` column's values: grave, and not
COMMENTS = "comments"
CONTEXT_PREFIX = "context:"

_OWN_DETAILS = (*ORIGIN, *(f"original_{name}" for name in ORIGIN), *SUSPICION)
_USAGI_DETAILS = [
    "mappingstatus",
    "mappingtype",
    "equivalence",
    "statussetby",
    "statusseton",
    "conceptname",
    "targetvocabularyid",
]
_OMOP_DETAILS = ["sourceconceptid", "targetvocabularyid", "validstartdate", "validenddate", "invalidreason"]


class Layout(NamedTuple):
    maker: str = ""  # "usagi", "omop", "workbench", or empty for any other file
    label: str = ""  # the heading of its codes, however much like a label another column looks
    details: Sequence[str] = ()  # the headings that are read along with the code
    context: Sequence[str] = ()  # those to keep, unless the user chooses otherwise

    @property
    def is_omop_based(self) -> bool:
        """Whether its targets are OMOP's concepts, which need not be LOINC's."""
        return self.maker in ("usagi", "omop")


def squeezed(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def layout_of(header: Sequence[str]) -> Layout:
    headings = {squeezed(heading): heading for heading in header}

    def among(names: Sequence[str]) -> list[str]:
        return [headings[name] for name in map(squeezed, names) if name in headings]

    labels = among(["targetconceptcode", "conceptid"])
    if labels and among(["mappingstatus", "targetvocabularyid"]):
        return Layout("usagi", labels[0], among(_USAGI_DETAILS), among(["comment"]))
    if {"sourcecode", "sourcevocabularyid", "targetconceptid"} <= headings.keys():
        return Layout("omop", headings["targetconceptid"], among(_OMOP_DETAILS))
    if "loinc" in headings and len(among(ORIGIN)) == len(ORIGIN):
        context = [*among([COMMENTS]), *(heading for heading in header if heading.startswith(CONTEXT_PREFIX))]
        return Layout("workbench", headings["loinc"], among(_OWN_DETAILS), context)
    return Layout()


def origin_positions(header: Sequence[str]) -> dict[str, int]:
    """Of what our own export says about each mapping: who made it, and whether it was doubted."""
    positions = {squeezed(heading): position for position, heading in enumerate(header)}
    return {name: positions[squeezed(name)] for name in _OWN_DETAILS if squeezed(name) in positions}
