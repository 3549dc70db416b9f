"""The mapping catalog as a table to hand over. Its columns are those that an upload reads back."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice

from django.db.models import QuerySet

from catalogs.bulk import BATCH
from catalogs.models import SourceTerm
from catalogs.models.sources import AWAITING_APPROVAL
from catalogs.selectors import loinc_terms_by_code
from mapping_workbench.accounts.models import User

_STORED = {
    "site": "site__name",
    "code": "code",
    "term": "term",
    "unit": "unit",
    "panel": "panel",
    "specimen": "specimen",
    "count": "count",
    "loinc": "mapping__code",
    "equivalence": "mapping__equivalence",
    "exclusion_reason": "mapping__exclusion_reason",
    "corrected_specimen": "mapping__corrected_specimen",
    "corrected_unit": "mapping__corrected_unit",
    "trust": "mapping__trust",
    "decided_by": "mapping__decided_by",
    "decided_at": "mapping__decided_at",
    "approved_by": "mapping__approved_by",
    "approved_at": "mapping__approved_at",
}
_FROM_LOINC = {
    "loinc_name": "long_name",
    "loinc_version": "release__version",
    "loinc_copyright_notice": "copyright_notice",  # the licence requires it wherever a term has one
}
_NAME_AT = list(_STORED).index("loinc") + 1
HEADER = [*list(_STORED)[:_NAME_AT], "loinc_name", *list(_STORED)[_NAME_AT:], *list(_FROM_LOINC)[1:]]


def export_rows(terms: QuerySet[SourceTerm]) -> Iterator[list[object]]:
    """A row for each of these terms' mappings, but for those that await a required second approval."""
    released = terms.filter(mapping__isnull=False).exclude(AWAITING_APPROVAL).order_by("pk")
    rows = released.values_list(*_STORED.values()).iterator(BATCH)
    people = dict(User.objects.values_list("pk", "username"))
    loinc: dict[str, tuple[str, ...]] = {}
    while batch := [dict(zip(_STORED, row, strict=True)) for row in islice(rows, BATCH)]:
        loinc |= loinc_terms_by_code({row["loinc"] for row in batch} - loinc.keys(), *_FROM_LOINC.values())
        for row in batch:
            row.update(zip(_FROM_LOINC, loinc.get(row["loinc"], ()), strict=False))
            row["count"] = row["count"] or None
            row["decided_by"], row["approved_by"] = people.get(row["decided_by"]), people.get(row["approved_by"])
            row["decided_at"], row["approved_at"] = _timestamp(row["decided_at"]), _timestamp(row["approved_at"])
            yield [row.get(column) for column in HEADER]


def _timestamp(moment: datetime | None) -> str:
    return moment.astimezone(UTC).isoformat(timespec="seconds") if moment else ""
