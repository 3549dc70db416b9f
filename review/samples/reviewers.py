"""Who judges a sample, and what becomes of it when one of them leaves."""

from django.db import transaction

from catalogs.errors import CatalogError
from catalogs.models import Site
from catalogs.rights import editable_sites, require_edit_right
from mapping_workbench.accounts.models import User
from review.models import Handover, Sample


def require_fit_reviewers(reviewers: list[User], site_ids: set[int]) -> None:
    for reviewer in reviewers:
        if barred := Site.objects.filter(pk__in=site_ids).exclude(pk__in=editable_sites(reviewer)).first():
            raise CatalogError(f"{reviewer} may not edit the site “{barred}”, and so cannot judge its rows.")


@transaction.atomic
def replace_reviewer(*, user: User, sample: Sample, leaver: User, successor: User) -> None:
    """The successor takes over the leaver's verdicts, and goes on from there."""
    sample = _lock_unfinished(user, sample)
    if not (seat := sample.seat_of(leaver.pk)):
        raise CatalogError(f"{leaver} is no longer a reviewer of this sample. Nothing was changed.")
    if sample.seat_of(successor.pk):
        raise CatalogError(f"{successor} is already a reviewer of this sample. Choose someone else.")
    if sample.handovers.filter(leaver=successor).exclude(seat=seat).exists():
        raise CatalogError(f"{successor} has seen the other reviewer's verdicts. Choose someone else.")
    require_fit_reviewers([successor], sample.site_ids())
    judged = sample.items.exclude(**{seat: ""}).count()
    Handover.objects.create(sample=sample, seat=seat, leaver=leaver, successor=successor, judged=judged, made_by=user)
    setattr(sample, f"{seat}_reviewer", successor)
    sample.save()


@transaction.atomic
def cancel_sample(*, user: User, sample: Sample) -> None:
    """It stays on the list, so that nobody can quietly draw again until a sample comes out well."""
    sample = _lock_unfinished(user, sample)
    sample.stage, sample.cancelled_by = Sample.Stage.CANCELLED, user
    sample.save()


def _lock_unfinished(user: User, sample: Sample) -> Sample:
    require_edit_right(user, sample.site_ids())
    sample = Sample.objects.select_for_update().get(pk=sample.pk)
    if sample.has_ended:
        raise CatalogError(f"{sample} is already {sample.get_stage_display().lower()}. Nothing was changed.")
    return sample
