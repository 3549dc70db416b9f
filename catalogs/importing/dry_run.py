"""What importing a file's first rows would do."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from catalogs.bulk import batches
from catalogs.files.reader import Record
from catalogs.importing.incoming_terms import gather_terms
from catalogs.importing.sites import SitesInFile
from catalogs.lookup import Relatives
from catalogs.models import SourceTerm
from mapping_workbench.accounts.models import User

SAMPLE_ROWS = 8


class Remark(NamedTuple):
    line: int  # the first that it is made on
    text: str
    repeats: int


class DryRun(NamedTuple):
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


def dry_run(records: Sequence[Record], user: User, *, is_partial: bool, restore_decisions: bool) -> DryRun:
    named = SitesInFile()
    named.add(records)
    sites = named.sites_for(user)
    incoming = gather_terms(records, restore_decisions=restore_decisions)
    stored = SourceTerm.objects.values_list("identity", flat=True)
    identities = (term.identity for term in incoming.terms)
    known = {identity for batch in batches(identities) for identity in stored.filter(identity__in=batch)}
    new = [term.key for term in incoming.terms if term.identity not in known]
    relatives = Relatives(new)
    rejections = [(record.line, f"Rejected. {record.rejection}") for record in incoming.rejected]
    notes = [(record.line, record.note) for record in records if record.note and not record.rejection]
    notes += [(term.records[0].line, term.note) for term in incoming.terms if term.note]
    restored = [term.provenance for term in incoming.terms if term.provenance]
    people = {name for each in restored for name in (each.decided_by, each.approved_by) if name}
    accounts = set(map(str.lower, User.objects.values_list("username", flat=True))) if people else set()
    return DryRun(
        rows=len(records),
        new=len(new),
        changed=sum(relatives.predecessor(key) is not None for key in new),
        known=len(records) - len(new) - len(rejections),
        gone=0 if is_partial else SourceTerm.objects.filter(site__name__in=sites).count() - len(known),
        rejected=len(rejections),
        coded=sum(term.target is not None for term in incoming.terms),
        sites=sites,
        people=[(name, name.lower() in accounts) for name in sorted(people)],
        sample=[term.records[0] for term in incoming.terms[:SAMPLE_ROWS]],
        remarks=[*_commonest(rejections), *_commonest(notes)][:SAMPLE_ROWS],
        remark_count=len(rejections) + len(notes),
        is_partial=is_partial,
    )


def _commonest(remarks: list[tuple[int, str]]) -> list[Remark]:
    first_lines = {text: line for line, text in sorted(remarks, reverse=True)}
    counts = Counter(text for _, text in sorted(remarks))
    return [Remark(first_lines[text], text, count - 1) for text, count in counts.most_common(SAMPLE_ROWS)]
