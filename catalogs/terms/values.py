"""A source term's count, result values, context and traits: what its standing uploads say, each updating the last."""

import json
from typing import Any, NamedTuple

from django.db.models import QuerySet

from catalogs.models import SourceTerm, Upload, UploadRow
from mapping_workbench.common.bulk import BATCH, batches, listed_ids, update_rows

_encoded = json.JSONEncoder(separators=(",", ":")).encode

StoredValues = tuple[int | None, str, str, str | None]


class TermValues(NamedTuple):
    result_count: int | None
    summary: dict[str, float]
    context: dict[str, str]
    traits: dict[str, str]

    def updated_by(self, later: "TermValues") -> "TermValues":
        """What the later file leaves blank stays as it was."""
        count = self.result_count if later.result_count is None else later.result_count
        return TermValues(
            count, later.summary or self.summary, self.context | later.context, self.traits | later.traits
        )

    def stored(self) -> StoredValues:
        """As the database holds them."""
        return (
            self.result_count,
            as_json(self.summary),
            as_json(self.context),
            as_json(self.traits) if self.traits else None,
        )


VALUE_COLUMNS = ("count", "summary", "context", "traits")
NO_VALUES = TermValues(0, {}, {}, {})


def refresh_values(terms: QuerySet[SourceTerm]) -> None:
    """Work the values out anew, after an upload has left or come back. The caller has locked the terms."""
    for ids in batches(list(terms.values_list("pk", flat=True))):
        due = _said_by_uploads(ids)
        current = SourceTerm.with_hidden.filter(pk__in=listed_ids(ids)).values_list("pk", *VALUE_COLUMNS)
        changes = [(*due[pk].stored(), pk) for pk, *values in current if due[pk] != _read(*values)]
        update_rows(SourceTerm, VALUE_COLUMNS, changes)


def _said_by_uploads(ids: list[int]) -> dict[int, TermValues]:
    said = dict.fromkeys(ids, NO_VALUES)
    rows = UploadRow.objects.filter(source_term__in=listed_ids(ids), upload__state=Upload.State.IMPORTED)
    # Rows are numbered in the order of their imports, which uploads need not be.
    for pk, *values in rows.order_by("pk").values_list("source_term", *VALUE_COLUMNS).iterator(BATCH):
        said[pk] = said[pk].updated_by(_read(*values))
    return said


def _read(count: int | None, *others: dict[str, Any] | None) -> TermValues:
    return TermValues(count, *(values or {} for values in others))


def as_json(values: dict[str, Any] | None) -> str:
    return _encoded(values) if values else "{}"
