"""What a file's rows amount to in the source catalog. The preview and the import both judge them here."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from catalogs.files.errors import FileError
from catalogs.files.numbers import MAX_COUNT
from catalogs.files.reader import Record
from catalogs.models import EXCLUDED, Equivalence, ExclusionReason, LoincRelease
from catalogs.rights import editable_sites, is_limited
from catalogs.targets import Target, code_faults
from mapping_workbench.accounts.models import User

MAX_SITES = 500


@dataclass(slots=True)
class Entry:
    """A source term, and the file's rows that name it."""

    identity: str
    records: list[Record]
    target: Target | None = None
    note: str = ""  # why its code is not used

    @property
    def result_count(self) -> int | None:
        counts = [record.result_count for record in self.records if record.result_count is not None]
        return min(sum(counts), MAX_COUNT) if counts else None

    @property
    def summary(self) -> dict[str, float]:
        """Summaries cannot be added up, so the row with the most results speaks for all."""
        if len(self.records) == 1:
            return self.records[0].summary
        return max(self.records, key=lambda record: (bool(record.summary), record.result_count or 0)).summary

    @property
    def context(self) -> dict[str, str]:
        return {name: text for record in reversed(self.records) for name, text in record.context.items()}


@dataclass
class Intake:
    entries: list[Entry] = field(default_factory=list)
    rejected: list[tuple[int, str]] = field(default_factory=list)  # line and reason
    sites: set[str] = field(default_factory=set)


def take_in(records: Sequence[Record], user: User) -> Intake:
    intake = Intake()
    entries: dict[tuple[str, ...], Entry] = {}
    for record in records:
        if record.rejection or not record.site:
            intake.rejected.append((record.line, record.rejection or "It names no site."))
        elif (key := (record.site, record.code, record.term, record.unit, record.panel, record.specimen)) in entries:
            entries[key].records.append(record)
        else:
            entries[key] = Entry(hashlib.blake2b("\0".join(key).encode(), digest_size=16).hexdigest(), [record])
    intake.entries, intake.sites = list(entries.values()), {key[0] for key in entries}
    if not entries and any(not record.rejection for record in records):
        raise FileError("The file does not say which site its rows are from. Name the site.", "site")
    if not entries:
        raise FileError(f"No row can be used. Line {records[0].line:,}: {records[0].rejection}", "columns")
    _check_sites(intake.sites, user)
    _settle_targets(intake.entries)
    return intake


def _check_sites(names: set[str], user: User) -> None:
    if len(names) > MAX_SITES:
        raise FileError(f"The file names over {MAX_SITES} sites. Is the right column chosen as the site?", "columns")
    if not user.can_edit or is_limited(user):
        others = sorted(names - set(editable_sites(user).values_list("name", flat=True)))
        if others:
            raise FileError(f"You may not edit the site “{others[0]}”. An admin can change that.", "site")


def _settle_targets(entries: list[Entry]) -> None:
    labels = {record.label for entry in entries for record in entry.records} - {""}
    faults = code_faults(labels) if labels and LoincRelease.current() else {}
    plain = {label: _target(label, {}) for label in labels}
    for entry in entries if labels else ():
        labelled = [record for record in entry.records if record.label]
        if not labelled:
            continue
        label, details = labelled[0].label, labelled[0].details
        if other := next((record for record in labelled if record.label != label), None):
            entry.note = (
                f"Line {other.line:,} gives the same term {other.label} instead of {label}, so neither is used."
            )
        elif label in faults:
            entry.note = str(faults[label])
        elif target := _target(label, details) if details else plain[label]:
            entry.target = target
        else:
            entry.note = f"{label} is not used: its equivalence is not one of {', '.join(Equivalence.values)}."


def _target(label: str, details: dict[str, str]) -> Target | None:
    if label == EXCLUDED:
        reason = details.get("exclusion_reason", "")
        return Target(EXCLUDED, "", reason if reason in ExclusionReason.values else "")
    equivalence = details.get("equivalence", Equivalence.EXACT.value)
    if equivalence not in Equivalence.values:
        return None
    return Target(label, equivalence, "", details.get("corrected_specimen", ""), details.get("corrected_unit", ""))
