"""How far each site is mapped. Workers keep a tally, and a site that has changed since is counted on the spot."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Sum
from django.dispatch import receiver

from catalogs import signals
from catalogs.bulk import batches
from catalogs.models import Action, Site, SiteChange, SiteTally, SourceTerm, Upload


class SiteProgress(NamedTuple):
    site: Site
    rows: int = 0
    mapped_rows: int = 0
    volume: int = 0
    mapped_volume: int = 0

    @property
    def open_rows(self) -> int:
        return self.rows - self.mapped_rows


def site_progress() -> list[SiteProgress]:
    sites, figures = list(Site.objects.all()), dict(_true_tallies().values_list("site", "figures"))
    figures |= _count([site.pk for site in sites if site.pk not in figures])
    return [SiteProgress(site, *figures[site.pk]) for site in sites]


def update_tallies() -> None:
    outdated = Site.objects.exclude(pk__in=_true_tallies().values("site")).order_by()
    if not outdated.exists():
        return
    with transaction.atomic():
        sites = list(outdated.select_for_update(no_key=True, skip_locked=True).values_list("pk", flat=True))
        # Read before counting, so that a change which is committed meanwhile still stands afterwards.
        changes = list(SiteChange.objects.filter(site__in=sites).values_list("pk", flat=True))
        SiteTally.objects.filter(site__in=sites).delete()
        SiteTally.objects.bulk_create(SiteTally(site_id=pk, figures=figures) for pk, figures in _count(sites).items())
        for batch in batches(changes):
            SiteChange.objects.filter(pk__in=batch).delete()


@receiver(signals.mappings_changed)
def note_changed_mappings(action: Action, **_: Any) -> None:
    _note(action.changes.values_list("source_term__site", flat=True).distinct())


@receiver([signals.upload_imported, signals.upload_withdrawn])
def note_changed_rows(upload: Upload, **_: Any) -> None:
    _note(upload.sites.values_list("pk", flat=True))


def _note(site_ids: Iterable[int]) -> None:
    SiteChange.objects.bulk_create(SiteChange(site_id=pk) for pk in site_ids)


def _true_tallies() -> QuerySet[SiteTally]:
    return SiteTally.objects.filter(~Exists(SiteChange.objects.filter(site=OuterRef("site"))))


def _count(site_ids: list[int]) -> dict[int, list[int]]:
    terms = SourceTerm.objects.filter(site__in=site_ids).values_list("site")
    mapped_volume = Sum("count", filter=Q(mapping__isnull=False), default=0)
    totals = terms.annotate(rows=Count("*"), mapped=Count("mapping"), volume=Sum("count"), mapped_volume=mapped_volume)
    return {pk: [] for pk in site_ids} | {pk: figures for pk, *figures in totals}
