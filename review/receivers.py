"""What sets off the audit, and keeps its list of inconsistencies true."""

from typing import Any

from django.db.models import F
from django.dispatch import receiver

from catalogs import signals
from catalogs.models import Action, LoincRelease, SourceTerm, Upload
from review.models import Finding, Ruling, Switch
from review.qa.inconsistencies import compare_groups_of
from review.qa.schedule import request_audit


@receiver(signals.upload_imported)
def audit_imported_mappings(upload: Upload, **_: Any) -> None:
    if upload.mapped_count:
        request_audit(upload.uploaded_by)


@receiver(signals.mappings_changed)
def audit_after_late_undo(action: Action, **_: Any) -> None:
    """Undoing a ruling opens its finding again, unless an audit has since put another in its place."""
    if action.undoes_id:
        ruled = Ruling.objects.filter(change__action=action.undoes_id).values("change__source_term")
        if Finding.objects.filter(pk__in=ruled).exclude(source_term__mapping=F("mapping")).exists():
            request_audit()


@receiver(signals.release_loaded)
def audit_with_new_release(previous: LoincRelease | None, **_: Any) -> None:
    if previous:
        Switch.objects.create(previous=previous)
    if SourceTerm.objects.mapped().exists():
        request_audit()


@receiver(signals.mappings_changed)
def compare_changed_groups(action: Action, **_: Any) -> None:
    compare_groups_of(action.changes.values("source_term"))


@receiver([signals.upload_imported, signals.upload_withdrawn])
def compare_uploaded_groups(upload: Upload, **_: Any) -> None:
    compare_groups_of(upload.rows.values("source_term"))
