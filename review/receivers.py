"""How review answers the other apps: it keeps its tables true, audits, and supplies its notes."""

from collections.abc import Sequence
from typing import Any

from django.db.models import F, Q, QuerySet
from django.dispatch import receiver

from catalogs import signals
from catalogs.mappings.site_changes import Twins
from catalogs.mappings.unaudited import Conflicts
from catalogs.models import Action, LoincRelease, MappingChange, Site, SourceTerm, Upload
from catalogs.terms.remarks import Remark
from catalogs.terms.search_index import merge_pending_entries
from mapping_workbench.accounts.models import User
from mapping_workbench.common.bulk import listed_ids, refresh_statistics
from mapping_workbench.jobs.models import ACTIVE_STATES, Job
from mapping_workbench.jobs.services import enqueue
from mapping_workbench.jobs.signals import starting, tidying
from predictions.engine.version import engine_version
from predictions.house_rules import erase_quoting
from predictions.schedule import CHANGE_LANES
from predictions.signals import (
    house_rules_changed,
    learning,
    many_rows_predicted,
    new_model_applied,
    predictions_stored,
)
from review.audit.early_checks import find_conflicts, unaudited_codes
from review.audit.findings import follow_approvals
from review.audit.inconsistencies import compare_groups_of
from review.audit.judge_cache import judge_cache
from review.audit.schedule import AUDIT, request_audit
from review.erasure import erase_reviews
from review.house_rules.offers import renew_offers, request_offers_after_decisions, withdraw_offers
from review.models import Finding, Note, QueuedRow, RuleOffer, Ruling, Sample, Switch
from review.progress.recounting import request_recount
from review.queue.table import requeue, rows_in_wrong_lane
from review.term_requests.matching import request_matching


@receiver(predictions_stored)
def requeue_predicted_rows(term_ids: Sequence[int], **_: Any) -> None:
    requeue(term_ids)


@receiver(many_rows_predicted)
def refresh_queue_statistics(**_: Any) -> None:
    refresh_statistics(QueuedRow)


@receiver(learning)
def check_lanes(**_: Any) -> None:
    if any(rows.exists() for rows in rows_in_wrong_lane()):
        enqueue(CHANGE_LANES, coalesce=True)


@receiver(learning)
def look_for_rules(**_: Any) -> None:
    request_offers_after_decisions()


@receiver(new_model_applied)
def look_at_offers_again(**_: Any) -> None:
    renew_offers()


@receiver(house_rules_changed)
def follow_changed_rules(site: Site, **_: Any) -> None:
    withdraw_offers(site)


@receiver(signals.upload_imported)
def audit_imported_mappings(upload: Upload, **_: Any) -> None:
    if upload.mapped_count:
        request_audit(upload.uploaded_by)


@receiver([signals.upload_imported, signals.upload_withdrawn])
def audit_redescribed_rows(upload: Upload, **_: Any) -> None:
    """Other traits or result values may raise a finding about a mapping that stays as it is, or clear one."""
    if (upload.has_traits or upload.kept.get("summary")) and SourceTerm.objects.in_upload(upload).mapped().exists():
        request_audit()


@receiver(signals.mappings_changed)
def follow_changed_mappings(action: Action, **_: Any) -> None:
    changed = action.changes.values("source_term")
    requeue(changed)
    if action.kind in (Action.Kind.APPROVE, Action.Kind.UNDO):
        follow_approvals(changed)
    if action.kind == Action.Kind.INHERIT or _brings_back_doubt(action):
        request_audit()
    compare_groups_of(changed)


def _brings_back_doubt(action: Action) -> bool:
    """Taking something back opens a finding again, unless an audit has since put another in its place."""
    if action.kind not in (Action.Kind.UNDO, Action.Kind.WITHDRAW):
        return False
    ruled = Ruling.objects.filter(change__action=action.undoes_id).values("change__source_term")
    doubted = action.changes.filter(Q(source_term__in=ruled) | Q(after__suspicion__isnull=False))
    return doubted.exclude(source_term__finding__mapping=F("after")).exists()


@receiver(signals.release_loaded)
def audit_with_new_release(previous: LoincRelease | None, **_: Any) -> None:
    if previous:
        Switch.objects.create(previous=previous)
    _audit_if_mapped()


@receiver([signals.release_prepared, signals.release_loaded])
def look_for_requested_terms(**_: Any) -> None:
    request_matching()


@receiver([signals.upload_imported, signals.upload_withdrawn])
def follow_uploaded_rows(upload: Upload, **_: Any) -> None:
    requeue(upload.rows.values("source_term"))
    compare_groups_of(upload.rows.values("source_term"))


@receiver(signals.remarks_wanted)
def supply_notes(source_term_ids: Sequence[int], **_: Any) -> list[Remark]:
    """All but skips, which are for their authors only."""
    notes = Note.objects.filter(rows__in=listed_ids(source_term_ids)).exclude(kind=Note.Kind.SKIP)
    fields = ("text", "author__username", "created_at", "answer", "resolved_by__username", "resolved_at")
    return [Remark(pk, Note.Kind(kind).label, *rest) for pk, kind, *rest in notes.values_list("rows", "kind", *fields)]


@receiver(signals.conflicts_wanted)
def check_codes(codes: dict[int, str], **_: Any) -> Conflicts:
    return find_conflicts(codes)


@receiver(signals.unaudited_conflicts_wanted)
def check_unaudited(terms: QuerySet[SourceTerm], **_: Any) -> Conflicts:
    return find_conflicts(unaudited_codes(terms))


@receiver(signals.site_changed)
def follow_changed_site(site: Site, merged: Site | None, twins: Sequence[Twins], **_: Any) -> None:
    if merged:
        Sample.objects.filter(site=merged).update(site=site)
        merged.rule_offers.exclude(declined_by=None).update(site=site)
        QueuedRow.objects.filter(site=merged).update(site=site)
        requeue(SourceTerm.with_hidden.filter(site=site).values("pk"))
    for staying, leaving in twins:
        staying.notes.add(*leaving.notes.all())
        Note.objects.filter(source_term=leaving).update(source_term=staying)
        leaving.lab_answers.update(source_term=staying)
        leaving.term_requests.update(source_term=staying)
    _audit_if_mapped()


@receiver([signals.profile_changed, house_rules_changed])
def audit_site_again(site: Site, **_: Any) -> None:
    if SourceTerm.objects.mapped().filter(site=site).exists():
        request_audit()


@receiver(signals.erasing_history)
def erase_with_upload(user: User, terms: QuerySet[SourceTerm], changes: QuerySet[MappingChange], **_: Any) -> None:
    erase_reviews(user, terms, changes)
    erase_quoting(RuleOffer.objects.all(), terms)
    _audit_if_mapped()  # the other rows were judged with their help


@receiver(starting)
def audit_with_new_engine(**_: Any) -> None:
    outdated = Finding.objects.of_mapped_rows().exclude(engine_version=engine_version())
    if not _is_auditing() and outdated.exists():
        request_audit()


@receiver(tidying)
def forget_ended_audit(**_: Any) -> None:
    """Only the worker that takes an audit's last part knows that it has ended."""
    if not _is_auditing():
        judge_cache.clear()


@receiver(tidying)
def tidy_queue_search_index(**_: Any) -> None:
    merge_pending_entries("queue_by_trigram")


@receiver(tidying)
def keep_progress_counted(**_: Any) -> None:
    request_recount()


def _is_auditing() -> bool:
    return Job.objects.filter(kind=AUDIT, state__in=ACTIVE_STATES).exists()


def _audit_if_mapped() -> None:
    if LoincRelease.current() and SourceTerm.objects.mapped().exists():
        request_audit()
