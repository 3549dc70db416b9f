"""Which model is live."""

from django.db import transaction
from django.db.models import Q

from catalogs.errors import CatalogError
from catalogs.models import Action, LoincRelease
from mapping_workbench.accounts.models import User
from mapping_workbench.jobs.services import enqueue
from predictions.models import ModelVersion, Policy
from predictions.schedule import MODEL_SUBJECT, PREDICT, request_training

State = ModelVersion.State
FILES_KEPT = 3


def add_version(version: ModelVersion, *, passed: bool) -> None:
    """Save a newly trained version, which goes live if it passed its check."""
    with transaction.atomic():
        Policy.lock()
        if ModelVersion.objects.filter(state=State.LIVE, history_at__gt=version.history_at).exists():
            version.state, version.verdict = State.RETIRED, "A model that knew more mappings went live meanwhile."
        elif _knows_what_was_taken_back(version):
            version.state, version.verdict = State.RETIRED, "An upload was taken back while it was being trained."
            version.file.delete(save=False)
        elif passed:
            _retire_live()
            version.state = State.LIVE
        else:
            version.state = State.HELD_BACK
        version.save()
    for old in ModelVersion.objects.exclude(state=State.LIVE).exclude(file="")[FILES_KEPT:]:
        old.file.delete()


def may_overrule(version: ModelVersion) -> bool:
    return _is_newest_and_held_back(version) and not _why_unfit_today(version)


@transaction.atomic
def overrule(*, user: User, version: ModelVersion) -> None:
    """Make a held-back version live, as after a change of mapping policy."""
    Policy.lock()
    version.refresh_from_db()
    if not _is_newest_and_held_back(version):
        raise CatalogError("Only the newest model can be made live, and only when it was held back.")
    if reason := _why_unfit_today(version):
        raise CatalogError(reason)
    _make_live(user, version)


def why_unfit(version: ModelVersion, release_id: int | None, target_precision: float) -> str:
    """Why the version may not be live however well it scores, or nothing."""
    if _knows_what_was_taken_back(version):
        return f"{version} had learned from an upload that was taken back."
    if version.release_id != release_id:
        return f"{version} was trained for another LOINC release."
    if version.report["target_precision"] != target_precision:
        return f"{version} was trained for another target precision."
    return ""


def why_no_roll_back(version: ModelVersion) -> str:
    if version.state != State.RETIRED:
        return "Only a retired model can be rolled back to."
    if not version.file:
        return f"Only the last {FILES_KEPT} models besides the live one keep their files."
    return _why_unfit_today(version)


@transaction.atomic
def roll_back(*, user: User, version: ModelVersion) -> None:
    """Make a retired version live again. The next one that is trained is checked against it as usual."""
    Policy.lock()
    version.refresh_from_db()
    if reason := why_no_roll_back(version):
        raise CatalogError(reason)
    _make_live(user, version)


@transaction.atomic
def set_target_precision(*, user: User, target: float) -> None:
    """The ready lane's threshold is chosen in training, so a new target takes a new model."""
    Policy(pk=1, target_precision=target).save()
    if LoincRelease.current():
        request_training(user)


def _is_newest_and_held_back(version: ModelVersion) -> bool:
    return version.state == State.HELD_BACK and version == ModelVersion.objects.first()


def _knows_what_was_taken_back(version: ModelVersion) -> bool:
    taken_back = Q(kind__in=(Action.Kind.WITHDRAW, Action.Kind.ERASE)) | Q(undoes__kind=Action.Kind.IMPORT)
    return Action.objects.filter(taken_back, created_at__gt=version.history_at).exists()


def _why_unfit_today(version: ModelVersion) -> str:
    release = LoincRelease.current()
    return why_unfit(version, release.pk if release else None, Policy.get().target_precision)


def _make_live(user: User, version: ModelVersion) -> None:
    _retire_live()
    version.state, version.overruled_by = State.LIVE, user
    version.save()
    enqueue(PREDICT, user=user, subject=MODEL_SUBJECT, coalesce=True)


def _retire_live() -> None:
    ModelVersion.objects.filter(state=State.LIVE).update(state=State.RETIRED)
