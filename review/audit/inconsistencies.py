"""Keeping the list of groups whose rows have different codes. Finding them anew for each page would read every row."""

from django.db import transaction
from django.db.models import Count, F, Max, Min, Q, QuerySet, Sum

from mapping_workbench.common.bulk import BATCH
from review.models import Finding, Inconsistency

CODE = "source_term__mapping__code"


def compare_groups_of(rows: QuerySet) -> None:
    """After these source terms were mapped, reopened, hidden or shown."""
    if keys := list(Finding.objects.filter(source_term__in=rows).values_list("group_key", flat=True)[:BATCH]):
        _compare(Q(group_key__in=keys) if len(keys) < BATCH else Q())


def compare_all_groups() -> None:
    _compare(Q())


@transaction.atomic
def _compare(chosen: Q) -> None:
    groups = Finding.objects.of_mapped_rows().filter(chosen).values_list("group_key", "source_term__site")
    doubts = Count("pk", filter=Q(is_raised=True, source_term__mapping=F("mapping")))
    figures = groups.annotate(volume=Sum("source_term__count"), doubts=doubts).alias(low=Min(CODE), high=Max(CODE))
    found = [
        Inconsistency(group_key=key, site_id=site, volume=volume, is_doubted=doubted > 0)
        for key, site, volume, doubted in figures.exclude(low=F("high")).order_by("group_key")
    ]
    Inconsistency.objects.filter(chosen).delete()
    Inconsistency.objects.bulk_create(found, ignore_conflicts=True)  # a colleague may be deciding in the same group
