"""What importing a file's first rows would do."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from catalogs.bulk import batches
from catalogs.files.reader import Record
from catalogs.intake import Census, take_in
from catalogs.lookup import Relatives
from catalogs.models import SourceTerm
from mapping_workbench.accounts.models import User

SAMPLE_ROWS = 8


class Remark(NamedTuple):
    line: int  # the first that it is made on
    text: str
    repeats: int


class Forecast(NamedTuple):
    rows: int
    new: int
    changed: int  # of the new rows, those whose local code is mapped with another unit or specimen
    known: int
    gone: int  # the sites' terms that these rows lack
    rejected: int
    coded: int
    sites: list[str]
    people: list[tuple[str, bool]]  # in whose names decisions would be restored, and whether each has an account
    sample: list[Record]
    remarks: list[Remark]
    remark_count: int
    is_partial: bool


def forecast(records: Sequence[Record], user: User, *, is_partial: bool, restore_decisions: bool) -> Forecast:
    census = Census()
    census.add(records)
    sites = census.sites_for(user)
    intake = take_in(records, restore_decisions=restore_decisions)
    stored = SourceTerm.objects.values_list("identity", flat=True)
    identities = (entry.identity for entry in intake.entries)
    known = {identity for batch in batches(identities) for identity in stored.filter(identity__in=batch)}
    new = [entry.key for entry in intake.entries if entry.identity not in known]
    relatives = Relatives(new)
    rejections = [(record.line, f"Rejected. {record.rejection}") for record in intake.rejected]
    notes = [(record.line, record.note) for record in records if record.note and not record.rejection]
    notes += [(entry.records[0].line, entry.note) for entry in intake.entries if entry.note]
    restored = [entry.provenance for entry in intake.entries if entry.provenance]
    people = {name for each in restored for name in (each.decided_by, each.approved_by) if name}
    accounts = set(map(str.lower, User.objects.values_list("username", flat=True))) if people else set()
    return Forecast(
        rows=len(records),
        new=len(new),
        changed=sum(relatives.predecessor(key) is not None for key in new),
        known=len(records) - len(new) - len(rejections),
        gone=0 if is_partial else SourceTerm.objects.filter(site__name__in=sites).count() - len(known),
        rejected=len(rejections),
        coded=sum(entry.target is not None for entry in intake.entries),
        sites=sites,
        people=[(name, name.lower() in accounts) for name in sorted(people)],
        sample=[entry.records[0] for entry in intake.entries[:SAMPLE_ROWS]],
        remarks=[*_commonest(rejections), *_commonest(notes)][:SAMPLE_ROWS],
        remark_count=len(rejections) + len(notes),
        is_partial=is_partial,
    )


def _commonest(remarks: list[tuple[int, str]]) -> list[Remark]:
    first_lines = {text: line for line, text in sorted(remarks, reverse=True)}
    counts = Counter(text for _, text in sorted(remarks))
    return [Remark(first_lines[text], text, count - 1) for text, count in counts.most_common(SAMPLE_ROWS)]
