"""The progress report of one site or of all, and its tables as files."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from django.db.models import TextChoices

from catalogs.errors import CatalogError
from catalogs.exports.formats import Download, table_download
from catalogs.models import Site
from catalogs.sites.tallies import site_progress
from mapping_workbench.accounts.models import User
from review.models import CountedSite
from review.progress.counting import (
    PANELS_SHOWN,
    RECENT_DAYS,
    TARGET_PERCENT,
    Coverage,
    SiteStanding,
    Work,
    added,
    count_site,
    most_open_first,
)
from review.progress.recounting import is_small, stored_counts


class By(TextChoices):
    SITE = "site"
    PANEL = "panel"
    PERSON = "person"


class SiteLine(NamedTuple):
    site: Site
    coverage: Coverage
    standing: SiteStanding


class PanelLine(NamedTuple):
    site: Site
    panel: str
    coverage: Coverage


class PersonLine(NamedTuple):
    person: User
    work: Work


class ProgressReport:
    """A small catalog is counted now. A large one's figures are those that a worker counted last."""

    def __init__(self, site: Site | None = None) -> None:
        self.site = site
        sites = [each for each in site_progress() if each.rows and site in (None, each.site)]
        self.is_live = is_small(sites)
        counts = {each.site.pk: count_site(each.site) for each in sites} if self.is_live else stored_counts(sites)
        self._counts: dict[Site, CountedSite] = {
            each.site: counts[each.site.pk] for each in sites if each.site.pk in counts
        }
        self.uncounted = [each.site for each in sites if each.site.pk not in counts]  # and so left out of every figure
        self.sites = [
            SiteLine(site, Coverage(*counted.summary["coverage"]), SiteStanding(*counted.summary["standing"]))
            for site, counted in self._counts.items()
        ]
        self.coverage = Coverage(*added(line.coverage for line in self.sites))
        self.standing = SiteStanding(*added(line.standing for line in self.sites))

    @property
    def counted_at(self) -> datetime | None:
        return min((counted.counted_at for counted in self._counts.values()), default=None)

    @property
    def panel_count(self) -> int:
        return sum(counted.summary["panel_count"] for counted in self._counts.values())

    def leading_panels(self) -> list[PanelLine]:
        """Those with the most results still open."""
        by_site = (_panels_in_order(site, counted) for site, counted in self._counts.items())
        merged = heapq.merge(*by_site, key=lambda line: most_open_first((line.panel, line.coverage)))
        return list(islice(merged, PANELS_SHOWN))

    def every_panel(self) -> Iterator[PanelLine]:
        for site, counted in self._counts.items():
            yield from _panel_lines(site, counted.panels)

    def people(self) -> list[PersonLine]:
        by_person = defaultdict(list)
        for counted in self._counts.values():
            for pk, work in counted.summary["people"]:
                by_person[pk].append(work)
        lines = [
            PersonLine(user, Work(*added(by_person[user.pk]))) for user in User.objects.filter(pk__in=list(by_person))
        ]
        return sorted(lines, key=lambda line: (-line.work.mappings, line.person.username))


def _panels_in_order(site: Site, counted: CountedSite) -> Iterator[PanelLine]:
    """Those after the summary's are read from the database only if they are asked for."""
    yield from _panel_lines(site, leading := counted.summary["panels"])
    if len(leading) < counted.summary["panel_count"]:
        yield from _panel_lines(site, counted.panels[len(leading) :])


def _panel_lines(site: Site, panels: list[tuple[str, list[int]]]) -> Iterator[PanelLine]:
    return (PanelLine(site, name, Coverage(*figures)) for name, figures in panels)


_COVERAGE_COLUMNS = (
    "rows",
    "done_rows",
    "open_rows",
    "percent_of_rows",
    "results",
    "done_results",
    "percent_of_results",
)
_STANDING_COLUMNS = (*SiteStanding._fields[:-1], f"rows_to_{TARGET_PERCENT}_percent")
_WORK_COLUMNS = tuple(f"last_{RECENT_DAYS}_days" if name == "recent" else name for name in Work._fields)


def report_download(site: Site | None, by: str, format: str) -> Download:
    report = ProgressReport(site)
    if report.uncounted:
        raise CatalogError(f"{report.uncounted[0]} is still being counted. Try again in a few minutes.")
    header: tuple[str, ...]
    rows: list[tuple[object, ...]]
    if by == By.PERSON:
        header = ("person", "mappings", *_WORK_COLUMNS)
        rows = [(person.username, work.mappings, *work) for person, work in report.people()]
    elif by == By.PANEL:
        header = ("site", "panel", *_COVERAGE_COLUMNS)
        rows = [(line.site.name, line.panel, *_cells(line.coverage)) for line in report.every_panel()]
    else:
        header = ("site", *_COVERAGE_COLUMNS, *_STANDING_COLUMNS)
        rows = [(line.site.name, *_cells(line.coverage), *_standing_cells(line)) for line in report.sites]
    when = report.counted_at and report.counted_at.isoformat(timespec="seconds")
    dated = ((*row, when) for row in rows)
    return table_download(
        f"progress by {by or By.SITE} {site or ''}", (*header, "counted_at"), dated, format, lambda: len(rows)
    )


def _cells(coverage: Coverage) -> tuple[int | float | None, ...]:
    rows, done_rows, results, done_results = coverage
    by_row, by_result = _percent(done_rows, rows), _percent(done_results, results)
    return rows, done_rows, coverage.open_rows, by_row, results, done_results, by_result


def _standing_cells(line: SiteLine) -> tuple[int | None, ...]:
    """With no result counts, a 0 would say that the target is reached."""
    *counts, rows_to_target = line.standing
    return *counts, rows_to_target if line.coverage.results else None


def _percent(part: int, whole: int) -> float | None:
    """Rounded down, as pages give it."""
    return 1000 * part // whole / 10 if whole else None
