"""Usagi's save file and its export for review: a line for each target, of which only some are decisions on a test."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from catalogs.files.codebook import Codebook
from catalogs.files.labels import EXCLUDED
from catalogs.files.layouts import squeezed

# Usagi's NARROWER is a target that says less than the source, which everywhere else is called broader.
_EQUIVALENCES = {"NARROWER": "broader", "WIDER": "inexact", "INEXACT": "inexact", "UNMATCHED": "inexact"}
_NUMBERS = ("conceptid", "targetconceptid", "statusseton")
_FORMATTED = re.compile(r"(\d+)[.,]0{1,2}|\d{1,3}(?:[.,'\s]\d{3})+")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Verdict(NamedTuple):
    label: str  # as a cell of a LOINC column
    details: dict[str, str]
    note: str = ""


class UsagiLines:
    """Reads one file's lines, a part at a time and in order."""

    def __init__(self, header: Sequence[str], codebook: Codebook, *, match_names: bool) -> None:
        self.names = list(map(squeezed, header))
        self.codebook, self.match_names = codebook, match_names
        self.name_matches = 0  # approved targets whose concept is unknown, but whose name is a LOINC term's
        self._previous: Sequence[str] = ()

    def counted_once(self, terms: Sequence[Sequence[str]], counts: list[str]) -> list[str]:
        """Each of a term's lines repeats its whole frequency."""
        before, self._previous = [self._previous, *terms], terms[-1]
        return ["" if term == other else count for term, other, count in zip(terms, before, counts, strict=False)]

    def verdicts(self, rows: Sequence[Sequence[str]]) -> list[Verdict]:
        lines = [dict(zip(self.names, cells, strict=True)) for cells in rows]
        for line in lines:
            line |= {name: _digits(line[name]) for name in _NUMBERS if name in line}
        targets = [line for line in lines if "targetconceptcode" not in line and _is_decision(line)]
        by_id = self.codebook.by_concept_id({line["conceptid"] for line in targets})
        unknown = [line.get("conceptname", "") for line in targets if line["conceptid"] not in by_id]
        by_name = self.codebook.by_long_name(set(unknown)) if unknown else {}
        self.name_matches += sum(name in by_name for name in unknown)
        return [_with_lost_time(self._verdict(line, by_id, by_name), line.get("statusseton", "")) for line in lines]

    def _verdict(self, line: dict[str, str], by_id: dict[str, str], by_name: dict[str, str]) -> Verdict:
        if not _is_decision(line):
            return Verdict("", {})
        made = {"decided_by": line.get("statussetby", ""), "decided_at": _moment(line.get("statusseton", ""))}
        details = {name: text for name, text in made.items() if text}
        equivalence = line.get("equivalence", "").upper()
        concept_id, name = line.get("conceptid", line.get("targetconceptid")), line.get("conceptname", "")
        if concept_id in ("0", ""):
            if equivalence == "UNMATCHED":
                return Verdict(EXCLUDED, details | {"exclusion_reason": "no_suitable_code"})
            return Verdict("", {}, "It was approved with no target and no reason, so it stays open.")
        details["equivalence"] = _EQUIVALENCES.get(equivalence, "exact")
        if "targetconceptcode" in line:
            if (vocabulary := line.get("targetvocabularyid", "LOINC")).upper() != "LOINC":
                return Verdict("", {}, f"Its target is from “{vocabulary[:40]}”, not from LOINC.")
            return Verdict(line["targetconceptcode"], details)
        if code := by_id.get(line["conceptid"]):
            return Verdict(code, details)
        if name in by_name and self.match_names:
            return Verdict(by_name[name], details, f"{by_name[name]} was found by its name, not by its concept id.")
        if name in by_name:
            return Verdict(
                "", {}, f"Its target has the name of {by_name[name]}, which is used only if you match names."
            )
        concept = f"{line['conceptid'][:20]} “{name[:100]}”"
        return Verdict("", {}, f"Concept {concept} needs Athena's CONCEPT.csv, or is not a LOINC term.")


def _digits(text: str) -> str:
    """A whole number, without the `.0` or the thousands' marks that a spreadsheet or a data frame gave it."""
    found = _FORMATTED.fullmatch(text)
    return text if not found else found[1] or re.sub(r"\D", "", text)


def _is_decision(line: dict[str, str]) -> bool:
    """Approved, and about the test itself rather than its unit or its value."""
    is_about_test = line.get("mappingtype", "").upper() in ("MAPS_TO", "EVENT", "")
    return is_about_test and line.get("mappingstatus", "APPROVED").upper() == "APPROVED"


def _with_lost_time(verdict: Verdict, milliseconds: str) -> Verdict:
    if not verdict.label or milliseconds in ("", "0") or "decided_at" in verdict.details:
        return verdict
    lost = f"Its time “{milliseconds[:40]}” was left out. Has a spreadsheet rounded it?"
    return verdict._replace(note=f"{verdict.note} {lost}".strip())


def _moment(milliseconds: str) -> str:
    if not milliseconds.isdecimal() or len(milliseconds) not in (12, 13):
        return ""
    return (_EPOCH + timedelta(milliseconds=int(milliseconds))).isoformat(timespec="seconds")
