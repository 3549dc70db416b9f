"""What the catalogs' announcements set off. These run inside a user's request, so the engine's work is only queued."""

from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver

from catalogs import signals
from catalogs.mappings.site_changes import Twins
from catalogs.models import Action, LoincRelease, Mapping, Site, SourceTerm, Upload
from catalogs.models.mappings import UNREVIEWED
from mapping_workbench.common.bulk import batches
from mapping_workbench.jobs.models import ACTIVE_STATES, Job, WorkerQueue
from mapping_workbench.jobs.services import enqueue
from mapping_workbench.jobs.signals import starting
from predictions.engine.version import engine_version
from predictions.erasure import erase_models
from predictions.house_rules import erase_quoting, merge_rules
from predictions.models import HouseRule, Prediction, Reweighing, UnlearnedAction
from predictions.predicting.warming_up import start_warming_up
from predictions.ready_lane.spot_checks import record_outcomes
from predictions.ready_lane.withholding import carry_over
from predictions.schedule import LEARN, MODEL_SUBJECT, PREDICT, request_applying_rules, request_training
from predictions.second_opinions.erasure import erase_opinions
from predictions.second_opinions.weights import record_opinion_outcomes
from predictions.signals import house_rules_changed


@receiver([signals.release_loaded, signals.site_changed])
def predict_and_train_again(**_: Any) -> None:
    if not LoincRelease.current():
        return
    if SourceTerm.objects.open().exists():
        enqueue(PREDICT, subject=MODEL_SUBJECT, coalesce=True)
    if SourceTerm.objects.mapped().exists():
        request_training()


@receiver(starting)
def get_engine_ready(queues: Sequence[str] = (), **_: Any) -> None:
    if WorkerQueue.PREDICT in queues:
        start_warming_up()


@receiver(starting)
def predict_with_new_engine(**_: Any) -> None:
    """An earlier engine's suggestions may be worse, and its group keys match no new row's."""
    outdated = Prediction.objects.current().of_open_rows().exclude(engine_version=engine_version())
    under_way = Job.objects.filter(kind=PREDICT, subject=MODEL_SUBJECT, state__in=ACTIVE_STATES)
    if not under_way.exists() and outdated.exists():
        enqueue(PREDICT, subject=MODEL_SUBJECT, coalesce=True)


@receiver(signals.site_changed)
def follow_merged_twins(twins: Sequence[Twins], **_: Any) -> None:
    for staying, leaving in twins:
        carry_over(from_term=leaving, to_term=staying)


@receiver(signals.site_changed)
def follow_merged_rules(site: Site, merged: Site | None, **_: Any) -> None:
    if merged:
        merge_rules(site=merged, into=site)


@receiver(house_rules_changed)
def apply_changed_rules(site: Site, **_: Any) -> None:
    if SourceTerm.objects.open().filter(site=site).exists():
        request_applying_rules(site.pk)


@receiver(signals.profile_changed)
def predict_site_again(site: Site, **_: Any) -> None:
    if SourceTerm.objects.open().filter(site=site).exists():
        enqueue(PREDICT, subject=f"site:{site.pk}", coalesce=True, site_id=site.pk)
    if SourceTerm.objects.mapped().filter(site=site).exists():
        request_training()


@receiver(signals.upload_imported)
def predict_new_rows(upload: Upload, **_: Any) -> None:
    if LoincRelease.current():  # otherwise the rows wait for a release
        enqueue(PREDICT, user=upload.uploaded_by, subject=upload.job_subject, coalesce=True, upload_id=upload.pk)


@receiver(signals.upload_withdrawn)
def forget_upload(**_: Any) -> None:
    if LoincRelease.current():
        request_training()


@receiver([signals.upload_imported, signals.upload_withdrawn])
def read_mapped_rows_again(upload: Upload, **_: Any) -> None:
    """A file may change the traits of rows whose mappings stay as they are."""
    if upload.has_traits:
        mapped = SourceTerm.objects.in_upload(upload).mapped().exclude(mapping__upload=upload)
        if mapping_ids := list(mapped.values_list("mapping", flat=True)):
            Reweighing.objects.create(mapping_ids=mapping_ids)


@receiver(signals.mappings_changed)
def learn_from_action(action: Action, **_: Any) -> None:
    record_outcomes(action)
    record_opinion_outcomes(action)
    UnlearnedAction.objects.create(action=action)
    enqueue(LEARN, coalesce=True)


@receiver(signals.suspicions_changed)
def learn_from_suspicions(mapping_ids: list[int], **_: Any) -> None:
    """Only a mapping that nobody has looked at weighs less for being doubted."""
    unreviewed = Mapping.with_past.filter(trust__in=UNREVIEWED).values_list("pk", flat=True)
    if reweighed := [pk for batch in batches(mapping_ids) for pk in unreviewed.filter(pk__in=batch)]:
        Reweighing.objects.create(mapping_ids=reweighed)
        request_training()


@receiver(signals.erasing_terms)
def erase_with_upload(upload: Upload, terms: QuerySet[SourceTerm], **_: Any) -> None:
    erase_models(upload, terms)
    erase_opinions(upload, terms)
    erase_quoting(HouseRule.objects.all(), terms)
    Prediction.objects.filter(source_term__in=terms).only("pk").delete()
