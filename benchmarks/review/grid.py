"""The grid, timed in Chromium from the start of the navigation until its rows are painted."""

from collections.abc import Iterator
from statistics import median
from urllib.parse import urlencode

from django.db.models import Count
from playwright.sync_api import Page

from benchmarks.speed import Figure
from review.deciding.ticked_rows import MAX_TICKED
from review.models import QueuedRow
from review.queue.open_rows import Sort
from review.views.grid import GROUPINGS

SLOWEST_GRID = 200  # ms

# The end of the first frame after the page is whole and its scripts have run.
STOPWATCH = """window.painted = new Promise((resolve) => addEventListener("DOMContentLoaded", () =>
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now())))))"""


def grid_pages() -> list[str]:
    """Every sort and grouping, every filter, and each grouping under the filters that people combine with it."""
    narrowing = [{name: _commonest(name)} for name in ("site", "panel", "specimen", "loinc_class")]
    narrowing.append({"min_confidence": 70, "max_confidence": 89})
    others = [{"q": "glucose"}, {"q": "serum"}, {"upload": _commonest("upload")}, {"min_volume": 100}, {"page": 10}]
    others += [{"lane": "ready"}, {"reason": "conflict"}, {"kind": "result"}, {"kind": "order"}, {"show": "all"}]
    queries = [*({"sort": sort} for sort in Sort.values), *narrowing, *others]
    queries += [narrowed | {"sort": sort} for sort in GROUPINGS for narrowed in narrowing]
    return [f"/review/grid/?{urlencode(query)}" for query in queries]


def time_grid(page: Page) -> Iterator[Figure]:
    page.add_init_script(STOPWATCH)
    times, sizes = {}, {}
    for url in grid_pages():
        times[url] = median(_time_painting(page, url) for _ in range(3))
        sizes[url] = page.locator("tr[data-row]").count()
    full = [times[url] for url in times if sizes[url] == MAX_TICKED]
    yield Figure(f"slowest of {len(times)} grids, painted", max(times.values()), "ms", at_most=SLOWEST_GRID)
    for place, url in enumerate(sorted(times, key=times.__getitem__, reverse=True)):
        if place < 3 or times[url] > SLOWEST_GRID:
            yield Figure(f"  {url}, {sizes[url]} rows", times[url], "ms")
    yield Figure(f"  grids of {MAX_TICKED} rows", len(full), "", at_least=len(Sort))
    yield Figure("  their median", median(full or [0]), "ms")


def _time_painting(page: Page, url: str) -> float:
    if not (response := page.goto(url)) or not response.ok:
        raise RuntimeError(f"{url} was not served.")
    painted = float(page.evaluate("painted"))
    if not page.locator(".status-bar").count():  # its status is sent before its rows are read
        raise RuntimeError(f"{url} was cut short.")
    return painted


def _commonest(field: str) -> object:
    values = QueuedRow.objects.values_list(field, flat=True).alias(rows=Count("*")).order_by("-rows")
    return next(filter(None, values[:2]), "")
