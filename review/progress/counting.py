"""Counting one site's progress. It reads every row of the site, so pages do it only for small ones."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple

from django.db.models import Count, F, Max, Q, Sum
from django.utils import timezone

from catalogs.files.kinds import RESULT
from catalogs.models import EXCLUDED, MappingChange, Site, SourceTerm, Trust
from review.deciding.notes import open_questions
from review.models import CountedSite

TARGET_PERCENT = 95
RECENT_DAYS = 7
PANELS_SHOWN = 100
PANELS_IN_SUMMARY = 10  # since the report reads every site's summary, and few sites have more among those shown

_IS_DONE = Q(mapping__isnull=False)
_IS_RESULT = Q(kind=RESULT)  # an order's count is of requests, whose results other rows count


class Coverage(NamedTuple):
    """Of a site or a panel. A row is done when it is mapped or excluded."""

    rows: int = 0
    done_rows: int = 0
    results: int = 0
    done_results: int = 0

    @property
    def open_rows(self) -> int:
        return self.rows - self.done_rows

    @property
    def open_results(self) -> int:
        return self.results - self.done_results


class SiteStanding(NamedTuple):
    """What else a manager asks about a site."""

    excluded: int = 0
    awaiting_approval: int = 0
    suspect: int = 0
    with_the_lab: int = 0
    rows_to_target: int = 0  # the fewest open rows whose results bring the site to TARGET_PERCENT


class Work(NamedTuple):
    """One person's share of today's mappings. The first four are by trust, and add up to `mappings`."""

    reviewed: int = 0
    in_bulk: int = 0
    imported: int = 0
    since_approved: int = 0
    recent: int = 0  # of those that were not imported
    results: int = 0
    approvals: int = 0  # of other people's

    @property
    def mappings(self) -> int:
        return self.reviewed + self.in_bulk + self.imported + self.since_approved


def count_site(site: Site) -> CountedSite:
    """Not saved."""
    counted_at, last_change = timezone.now(), latest_change()
    terms = SourceTerm.objects.filter(site=site)
    by_panel = terms.values_list("panel").annotate(
        rows=Count("*"),
        done_rows=Count("mapping"),
        results=Sum("count", filter=_IS_RESULT, default=0),
        done_results=Sum("count", filter=_IS_RESULT & _IS_DONE, default=0),
    )
    panels = sorted(((name, Coverage(*map(int, figures))) for name, *figures in by_panel), key=most_open_first)
    whole = Coverage(*added(figures for _, figures in panels))
    people, mapped = _count_mappings(site)
    standing = SiteStanding(
        excluded=mapped["excluded"],
        awaiting_approval=mapped["unapproved"] if site.needs_approval else 0,
        suspect=mapped["suspect"],
        with_the_lab=open_questions().filter(sourceterm__site=site).values("sourceterm").distinct().count(),
        rows_to_target=_rows_to_target(site, whole),
    )
    summary = {
        "coverage": whole,
        "standing": standing,
        "people": list(people.items()),
        "panels": panels[:PANELS_IN_SUMMARY],
        "panel_count": len(panels),
    }
    return CountedSite(site=site, counted_at=counted_at, last_change=last_change, summary=summary, panels=panels)


def latest_change() -> int:
    return MappingChange.objects.aggregate(latest=Max("pk"))["latest"] or 0


def most_open_first(panel: tuple[str, Coverage]) -> tuple[int, int, int, str]:
    name, figures = panel
    return -figures.open_results, -figures.open_rows, -figures.results, name


def added(lines: Iterable[Iterable[int]]) -> list[int]:
    return [sum(column) for column in zip(*lines, strict=True)]


def _count_mappings(site: Site) -> tuple[dict[int, Work], Counter[str]]:
    """Each person's work, by id, and the site's mappings of each kind."""
    since = timezone.now() - timedelta(days=RECENT_DAYS)
    groups = (
        SourceTerm.objects.filter(_IS_DONE, site=site)
        .values(author=F("mapping__decided_by"), approver=F("mapping__approved_by"), trust=F("mapping__trust"))
        .annotate(
            rows=Count("*"),
            results=Sum("count", filter=_IS_RESULT, default=0),
            recent=Count("pk", filter=Q(mapping__decided_at__gte=since)),
            excluded=Count("pk", filter=Q(mapping__code=EXCLUDED)),
            suspect=Count("mapping__suspicion"),
        )
    )
    column_of = {
        Trust.SINGLE: "reviewed",
        Trust.BULK: "in_bulk",
        Trust.IMPORTED: "imported",
        Trust.APPROVED: "since_approved",
    }
    people: defaultdict[int, Counter[str]] = defaultdict(Counter)
    mapped: Counter[str] = Counter()
    for group in groups:
        work = people[group["author"]]
        work[column_of[group["trust"]]] += group["rows"]
        work["results"] += int(group["results"])
        work["recent"] += 0 if group["trust"] == Trust.IMPORTED else group["recent"]
        if group["approver"]:
            people[group["approver"]]["approvals"] += group["rows"]
        else:
            mapped["unapproved"] += group["rows"]
        mapped.update(excluded=group["excluded"], suspect=group["suspect"])
    return {pk: Work(**work) for pk, work in people.items()}, mapped


def _rows_to_target(site: Site, whole: Coverage) -> int:
    """Taking the open rows with the most results first."""
    missing = _divided_up(TARGET_PERCENT * whole.results, 100) - whole.done_results
    open_rows, needed = SourceTerm.objects.open().filter(_IS_RESULT, site=site, count__gt=0), 0
    for count, rows in open_rows.values_list("count").annotate(rows=Count("*")).order_by("-count"):
        if missing <= 0:
            break
        needed += min(rows, _divided_up(missing, count))
        missing -= rows * count
    return needed


def _divided_up(amount: int, divisor: int) -> int:
    return -(-amount // divisor)
