"""An import's rows in the database: stored out of sight a batch at a time, and then published in one step."""

import json
from collections import Counter
from collections.abc import Sequence
from json.encoder import encode_basestring
from typing import Any

from django.db.models import Max, Q
from django.utils import timezone

from catalogs.bulk import insert_rows, listed, update_rows
from catalogs.errors import CatalogError
from catalogs.files.grouping import Spool
from catalogs.files.reader import Record
from catalogs.importing.incoming_terms import IncomingTerm
from catalogs.importing.provenance import People
from catalogs.lookup import Relative, Relatives
from catalogs.mappings.history import has_target_of, record_selected
from catalogs.mappings.locks import hold_all
from catalogs.mappings.suspicion import restore_suspicions
from catalogs.models import Action, Mapping, Site, SourceTerm, Trust, Upload, UploadRow
from catalogs.models.mappings import SUSPECT
from catalogs.signals import upload_imported
from catalogs.targets import Target

NEW, KNOWN, REJECTED = (outcome.value for outcome in UploadRow.Outcome)
_TEXT_COLUMNS = ("code", "term", "unit", "panel", "specimen")
_TERM_COLUMNS = ("identity", "site_id", *_TEXT_COLUMNS, "search_text", "count", "summary", "context", "predecessor_id")
_MAPPING_COLUMNS = ("source_term_id", *Target._fields, "origin")
_PROVENANCE_COLUMNS = ("trust", "decided_by_id", "decided_at", "approved_by_id", "approved_at")
_ROW_COLUMNS = ("line", "outcome", "source_term_id", "note", "cells")

_encoded = json.JSONEncoder(separators=(",", ":")).encode


class Staging:
    def __init__(self, upload: Upload, site_ids: dict[str, int], updates: Spool) -> None:
        self.upload, self.site_ids = upload, site_ids
        self.updates = updates  # of terms that exist, held back until the last step
        self.now = timezone.now()
        self.outcomes: Counter[str] = Counter()
        self.changed = 0
        self.people = People()

    def add(self, entries: Sequence[IncomingTerm]) -> None:
        # Another import for these sites may be about to add the same terms.
        list(Site.objects.select_for_update(no_key=True).filter(pk__in=self.site_ids.values()).order_by("pk"))
        terms = SourceTerm.with_hidden.filter(identity__in=listed([entry.identity for entry in entries]))
        fields = ("pk", "identity", "is_visible", "count", "summary", "context")
        of_mapping = ("mapping__code", "mapping__upload", "mapping__trust")
        existing = {term["identity"]: term for term in terms.values(*fields, *of_mapping)}
        mapped = {identity for identity, term in existing.items() if term["mapping__code"]}
        relatives = Relatives(entry.key for entry in entries if entry.identity not in mapped)
        new = [self._term_row(entry, relatives) for entry in entries if entry.identity not in existing]
        latest = SourceTerm.with_hidden.aggregate(pk=Max("pk", default=0))["pk"]
        insert_rows(SourceTerm, _TERM_COLUMNS, new, upload=self.upload, is_visible=False)
        ids = {identity: term["pk"] for identity, term in existing.items()}
        ids.update(SourceTerm.with_hidden.filter(pk__gt=latest).values_list("identity", "pk"))

        rows, updates, imported, inherited, restored = [], [], [], [], []
        for entry in entries:
            first, term_id, outcome, note = entry.records[0], ids[entry.identity], NEW, entry.note
            if term := existing.get(entry.identity):
                updates += _update(entry, term)
                outcome = KNOWN if term["is_visible"] else NEW
                is_replaceable = term["mapping__upload"] and term["mapping__trust"] == Trust.IMPORTED
                decided = None if is_replaceable else term["mapping__code"]
                if entry.target and decided and decided != entry.target.code:
                    note = f"{entry.target.code} is not used: a person has decided on {decided}."
            if outcome == NEW and (predecessor := relatives.predecessor(entry.key)):
                self.changed += 1
                note = f"{note} {_what_changed(entry, predecessor)}"
            if entry.target and entry.provenance:
                provenance = self.people.stored(entry.provenance)
                restored.append((term_id, *entry.target, _as_json(entry.origin), *provenance))
            elif entry.target:
                imported.append((term_id, *entry.target, _as_json(entry.origin)))
            elif entry.identity not in mapped and not entry.note and (ancestor := relatives.ancestor(entry.key)):
                inherited.append((term_id, *ancestor.target, "{}", ancestor.pk))
                note = f"It inherits {ancestor.target.code} from the same test under another panel or name."
            rows.append((first.line, outcome, term_id, f"{first.note} {note.strip()}".strip(), _as_list(first.cells)))
            rows += [(repeat.line, KNOWN, term_id, repeat.note, _as_list(repeat.cells)) for repeat in entry.records[1:]]
        self._add_rows(rows)
        self.updates.add(updates)
        made = {"upload": self.upload, "decided_by": self.upload.uploaded_by, "decided_at": self.now}
        insert_rows(Mapping, _MAPPING_COLUMNS, imported, trust=Trust.IMPORTED, **made)
        insert_rows(Mapping, (*_MAPPING_COLUMNS, "inherited_from_id"), inherited, trust=Trust.IMPORTED, **made)
        insert_rows(Mapping, (*_MAPPING_COLUMNS, *_PROVENANCE_COLUMNS), restored, upload=self.upload)
        suspects = (entry for entry in entries if entry.provenance and entry.provenance.trust == SUSPECT)
        restore_suspicions(self.upload, [ids[entry.identity] for entry in suspects])

    def reject(self, records: Sequence[Record]) -> None:
        self._add_rows([(record.line, REJECTED, None, record.rejection, _as_list(record.cells)) for record in records])

    def publish(self) -> None:
        upload = self.upload
        if upload.rows.count() != self.outcomes.total():
            raise CatalogError("Another worker has started this import again.")
        hold_all(SourceTerm.with_hidden.in_upload(upload))
        upload.mapped_count = self._publish_mappings()
        for updates in self.updates:
            update_rows(SourceTerm, ("count", "summary", "context"), updates)
        SourceTerm.with_hidden.in_upload(upload).filter(is_visible=False).update(is_visible=True)
        upload.state, upload.changed_count = Upload.State.IMPORTED, self.changed
        upload.new_count, upload.known_count = self.outcomes[NEW], self.outcomes[KNOWN]
        upload.rejected_count = self.outcomes[REJECTED]
        upload.save()
        upload_imported.send(Upload, upload=upload)

    def _publish_mappings(self) -> int:
        """A file's code fills an open row or replaces an earlier file's. It never replaces a person's decision."""
        staged = Mapping.with_past.filter(upload=self.upload)
        # A restored decision also came from a file, but is a person's.
        replaceable = Q(source_term__mapping__upload__isnull=False, source_term__mapping__trust=Trust.IMPORTED)
        says_more = Q(inherited_from=None) & (~has_target_of("source_term__mapping") | ~Q(trust=Trust.IMPORTED))
        used = staged.filter(Q(source_term__mapping=None) | (replaceable & says_more))
        # What it would inherit may have been corrected while the file was being stored.
        used = used.filter(Q(inherited_from=None) | has_target_of("inherited_from__mapping"))
        if not used.exists():
            return 0
        action = Action(kind=Action.Kind.IMPORT, user=self.upload.uploaded_by, upload=self.upload)
        is_restored = self.upload.options.get("restore_decisions")
        deed = "Restored the decisions and approvals" if is_restored else "Imported the codes"
        action.description = f"{deed} in {self.upload}"
        record_selected(action, used, is_visible=True)  # PostgreSQL copies a whole row for each update
        return action.changes.filter(after__isnull=False).count()

    def _add_rows(self, rows: Sequence[tuple[int, str, int | None, str, str]]) -> None:
        self.outcomes.update(row[1] for row in rows)
        insert_rows(UploadRow, _ROW_COLUMNS, rows, upload=self.upload)

    def _term_row(self, entry: IncomingTerm, relatives: Relatives) -> tuple[object, ...]:
        site, *texts = entry.key
        results = (entry.result_count or 0, _as_json(entry.summary), _as_json(entry.context))
        predecessor = relatives.predecessor(entry.key)
        searched = " ".join(texts).casefold()
        return (entry.identity, self.site_ids[site], *texts, searched, *results, predecessor and predecessor.pk)


def _update(entry: IncomingTerm, term: dict[str, Any]) -> list[tuple[int, str, str, int]]:
    """What the file leaves blank stays as it was."""
    count = term["count"] if entry.result_count is None else entry.result_count
    summary, context = entry.summary or term["summary"], term["context"] | entry.context
    if (count, summary, context) == (term["count"], term["summary"], term["context"]):
        return []
    return [(count, _as_json(summary), _as_json(context), term["pk"])]


def _what_changed(entry: IncomingTerm, predecessor: Relative) -> str:
    pairs = {"unit": (predecessor.unit, entry.key.unit), "specimen": (predecessor.specimen, entry.key.specimen)}
    before = [f"the {name} “{old[:40]}”" if old else f"no {name}" for name, (old, new) in pairs.items() if old != new]
    return f"Its local code was mapped to {predecessor.target.code} with {' and '.join(before)}."


def _as_list(cells: list[str]) -> str:
    """JSON, in a third of the time that the encoder takes to set itself up for each row."""
    return f"[{','.join(map(encode_basestring, cells))}]"


def _as_json(values: dict[str, Any] | None) -> str:
    return _encoded(values) if values else "{}"
