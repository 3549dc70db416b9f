"""What a file's rows amount to in the source catalog. The preview and the import both judge them here."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from catalogs.bulk import batches
from catalogs.errors import DeprecatedCodeError
from catalogs.files.codebook import Codebook, sole_codes
from catalogs.files.errors import FileError
from catalogs.files.numbers import MAX_COUNT
from catalogs.files.reader import Record
from catalogs.lookup import TermKey
from catalogs.models import EXCLUDED, Equivalence, ExclusionReason, LoincRelease, LoincTerm, OmopConcept
from catalogs.provenance import Provenance, origin_of, provenance_of
from catalogs.rights import editable_sites, is_limited
from catalogs.targets import Target, code_faults
from catalogs.ucum import ucum_fault
from mapping_workbench.accounts.models import User

MAX_SITES = 500


@dataclass(slots=True)
class Entry:
    """A source term, and the file's rows that name it."""

    key: TermKey
    identity: str
    records: list[Record]
    target: Target | None = None
    origin: dict[str, str] | None = None
    provenance: Provenance | None = None  # to restore
    note: str = ""  # why its code, or something about it, is not used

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
    rejected: list[Record] = field(default_factory=list)


class Census:
    """The sites that a file's usable rows name, gathered a part at a time."""

    def __init__(self) -> None:
        self._sites: set[str] = set()
        self._first: Record | None = None

    def add(self, records: Sequence[Record]) -> None:
        self._first = self._first or records[0]
        self._sites |= {record.site for record in records if not record.rejection}
        if len(self._sites) > MAX_SITES + ("" in self._sites):
            raise FileError(
                f"The file names over {MAX_SITES} sites. Is the right column chosen as the site?", "columns"
            )

    def sites_for(self, user: User) -> list[str]:
        """Raises FileError if there is nothing to import, or a site that the user may not edit."""
        names = sorted(self._sites - {""})
        if self._first and not self._sites:
            raise FileError(f"No row can be used. Line {self._first.line:,}: {self._first.rejection}", "columns")
        if not names:
            raise FileError("The file does not say which site its rows are from. Name the site.", "site")
        if not user.can_edit or is_limited(user):
            editable = set(editable_sites(user).values_list("name", flat=True))
            if others := [name for name in names if name not in editable]:
                raise FileError(f"You may not edit the site “{others[0]}”. An admin can change that.", "site")
        return names


def _existing(codes: Collection[str]) -> set[str]:
    return set(LoincTerm.objects.current().filter(code__in=codes).values_list("code", flat=True))


def _by_concept_id(texts: Collection[str]) -> dict[str, str]:
    ids = (int(text) for text in texts if text.isdecimal() and len(text) < 19)
    concepts = OmopConcept.objects.values_list("concept_id", "code")
    return {str(concept): code for batch in batches(ids) for concept, code in concepts.filter(concept_id__in=batch)}


def _by_long_name(names: Collection[str]) -> dict[str, str]:
    terms = LoincTerm.objects.current().values_list("long_name", "code")
    return sole_codes(pair for batch in batches(names) for pair in terms.filter(long_name__in=batch))


CODEBOOK = Codebook(_existing, _by_concept_id, _by_long_name)


def key_of(record: Record) -> TermKey:
    return TermKey(record.site, record.code, record.term, record.unit, record.panel, record.specimen)


def take_in(records: Sequence[Record], *, restore_decisions: bool = False) -> Intake:
    """The records must include every row of each term that they name."""
    intake = Intake()
    entries: dict[TermKey, Entry] = {}
    for record in records:
        if record.rejection or not record.site:
            intake.rejected.append(record._replace(rejection=record.rejection or "It names no site."))
            continue
        key = key_of(record)
        if entry := entries.get(key):
            entry.records.append(record)
        else:
            entries[key] = Entry(key, key.identity, [record])
    intake.entries = list(entries.values())
    _settle_targets(intake.entries, restore_decisions)
    return intake


def _settle_targets(entries: list[Entry], restore_decisions: bool) -> None:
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
        elif label in faults and not (restore_decisions and isinstance(faults[label], DeprecatedCodeError)):
            entry.note = str(faults[label])
        elif target := _target(label, details) if details else plain[label]:
            entry.target = target
            if details:
                _settle_details(entry, target, details, restore_decisions)
            if label in faults:  # a decision may have been made before its code was deprecated
                entry.target, entry.note = entry.provenance and entry.target, f"{faults[label]} {entry.note}".strip()
        else:
            entry.note = f"{label} is not used: its equivalence is not one of {', '.join(Equivalence.values)}."


def _settle_details(entry: Entry, target: Target, details: dict[str, str], restore_decisions: bool) -> None:
    notes = []
    if fault := ucum_fault(target.corrected_unit):
        entry.target = target._replace(corrected_unit="")
        notes.append(f"Its corrected unit was left out. {fault}")
    if restore_decisions:
        try:
            entry.provenance = provenance_of(details)
        except ValueError as error:
            notes.append(f"{target.code} counts as imported, since {error}.")
    entry.origin = origin_of(details, is_restored=entry.provenance is not None)
    entry.note = " ".join(notes)


def _target(label: str, details: dict[str, str]) -> Target | None:
    if label == EXCLUDED:
        reason = details.get("exclusion_reason", "")
        return Target(EXCLUDED, "", reason if reason in ExclusionReason.values else "")
    equivalence = details.get("equivalence", Equivalence.EXACT.value)
    if equivalence not in Equivalence.values:
        return None
    return Target(label, equivalence, "", details.get("corrected_specimen", ""), details.get("corrected_unit", ""))
