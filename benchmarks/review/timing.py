"""The running product, workers and all, timed from Chromium with generated rows."""

import re
import shutil
import time
from collections.abc import Iterator
from statistics import median, quantiles

from django.conf import settings
from django.test import Client
from playwright.sync_api import Page, sync_playwright

from benchmarks.generated_rows import write_distinct_rows, write_history
from benchmarks.review.loading import load, running_product
from benchmarks.speed import DEFAULT_RELEASE, Figure
from catalogs.models import EXCLUDED, Site, SourceTerm, Upload
from mapping_workbench.accounts.models import User
from predictions.engine.records import Lane
from predictions.models import Prediction
from review.queue import Queue, Sort

KEYS = 120
READING_SECONDS = 0.5  # a row; the screen's aim of 1,000 rows an hour allows seven times that
BULK = 5_000
HISTORY = 5_000  # mapped rows: enough that the keys set off no retraining, which would redraw the lanes
READY = "body[data-state=ready]"
QUERIES = ("glucose", "hgb a1c", "potasium urine", "2160-0", "component:albumin system:csf", "ab igg", "vit d 25")

# From the key's own time stamp to the end of the frame that first shows the next row, and of the one that shows the
# server's answer. The row fetched ahead counts only if it is the one that the server then answers with.
STOPWATCH = """() => {
    window.laps = [];
    let pressed, ahead;
    const afterPaint = (then) => requestAnimationFrame(() => setTimeout(() => then(performance.now() - pressed)));
    window.addEventListener("keydown", (event) => ([pressed, ahead] = [event.timeStamp, null]), {capture: true});
    const preview = document.getElementById("preview");
    new MutationObserver(() => {
        const url = preview.dataset.url;
        if (preview.matches(".showing")) afterPaint((time) => (ahead = {url, time}));
    }).observe(preview, {attributeFilter: ["class"]});
    document.addEventListener("htmx:afterSwap", ({target}) => {
        if (target.id !== "row") return;
        const row = document.getElementById("decision").dataset.row;
        afterPaint((answered) => laps.push([ahead?.url.includes(`/${row}/`) ? ahead.time : answered, answered]));
    });
}"""
FETCH = """async (url) => {
    const started = performance.now();
    const response = await fetch(url);
    await response.text();
    if (!response.ok) throw new Error(`${url} answered ${response.status}`);
    return performance.now() - started;
}"""


def figures(user: User, rows: int) -> Iterator[Figure]:
    fill(user, rows)
    yield Figure("open rows", SourceTerm.objects.open().count(), "rows")
    yield from time_product(user)


def fill(user: User, rows: int) -> None:
    source = settings.DATA_DIR / "generated.csv"
    for write, size in ((write_history, HISTORY), (write_distinct_rows, rows)):
        write(source, DEFAULT_RELEASE, size)
        load(user, source.read_bytes(), is_history=write is write_history)
    # Generated rows say nothing true about lanes, so a third are declared ready: the surest, whatever their lane was.
    surest = Prediction.objects.current().exclude(suggestion__in=["", EXCLUDED]).order_by("-confidence")
    Prediction.objects.update(lane=Lane.TRIAGE)
    Prediction.objects.filter(pk__in=surest.values("pk")[: rows // 3]).update(lane=Lane.READY)


def time_product(user: User) -> list[Figure]:
    pages = _list_pages()
    volumes = list(
        Queue(user, lane=Lane.READY).matching().values_list("source_term__count", flat=True)[: BULK + 3 * KEYS]
    )
    bulk_volume = volumes[-1]  # a filter that takes in enough rows, even after the keys have decided some
    client = Client()
    client.force_login(user)
    cookie = client.cookies[settings.SESSION_COOKIE_NAME]
    with running_product() as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(base_url=url, viewport={"width": 1280, "height": 800})
        page.context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": url}])
        page.goto("/review/")
        return [*_time_search(page), *_time_pages(page, pages), *_time_keys(page), _time_bulk(page, bulk_volume)]


def _list_pages() -> list[str]:
    site, upload = Site.objects.latest("pk").pk, Upload.objects.latest("pk").pk
    filters = ["", f"site={site}", f"upload={upload}", "reason=conflict", "min_confidence=80", "q=glucose"]
    filters += [f"sort={sort}" for sort in Sort.values if sort]
    return [
        *(f"/review/{page}?{query}" for page in ("", "ready/") for query in filters),
        *("/review/?lane=triage", "/review/ready/?page=9999", "/review/assign/"),
        *("/review/inbox/", "/review/approvals/", "/review/activity/", "/review/activity/1/", "/"),
        *("/catalogs/source-terms/?q=glucose", "/catalogs/mappings/?upload=1&trust=imported"),
        *("/catalogs/loinc/?q=serum", f"/catalogs/uploads/{upload}/"),
        *(f"/catalogs/{name}/?page={number}" for name in ("source-terms", "mappings", "loinc") for number in (1, 9999)),
    ]


def _time_pages(page: Page, urls: list[str]) -> Iterator[Figure]:
    times = {url: median(page.evaluate(FETCH, url) for _ in range(3)) for url in urls}
    yield Figure(f"slowest of {len(urls)} list pages", max(times.values()), "ms", at_most=200)
    for url in sorted(times, key=times.__getitem__, reverse=True)[:3]:
        yield Figure(f"  {url}", times[url], "ms")
    yield Figure("  median page", median(times.values()), "ms")


def _time_search(page: Page) -> Iterator[Figure]:
    url = page.get_attribute("#decision", "data-search")
    typed = [query[:length] for query in QUERIES for length in range(1, len(query) + 1)]
    times = [page.evaluate(FETCH, f"{url}?query={text}") for text in typed]
    yield from _spread("search, each letter typed", times, at_most=50)


def _time_keys(page: Page) -> Iterator[Figure]:
    page.goto("/review/?lane=triage")
    page.evaluate(STOPWATCH)
    for number in range(KEYS):
        # Mostly decisions, as in real work.
        _press(page, "j" if number % 10 == 0 else "s" if number % 10 == 5 else "Enter")
        if page.is_visible("#confirm"):
            _press(page, "y")
    laps = page.evaluate("laps")
    if len(laps) < KEYS * 0.9:
        raise RuntimeError(f"Only {len(laps)} of {KEYS} keys brought another row.")
    yield from _spread("key to next row painted", [painted for painted, _ in laps], at_most=100)
    yield from _spread("key to answer painted", [answered for _, answered in laps])


def _press(page: Page, key: str) -> None:
    page.wait_for_selector(READY)
    page.keyboard.press(key)
    time.sleep(READING_SECONDS)
    page.wait_for_selector(READY)


def _time_bulk(page: Page, bulk_volume: int) -> Figure:
    page.goto(f"/review/ready/?min_volume={bulk_volume}")
    posted = page.evaluate(
        """async () => {
            const form = document.getElementById("accept-filter").form;
            const started = performance.now();
            const response = await fetch(form.action, {method: "POST", body: new FormData(form)});
            return {page: await response.text(), seconds: (performance.now() - started) / 1000};
        }"""
    )
    if not (accepted := re.search(r"Accepted ([\d,]+) rows", posted["page"])):
        raise RuntimeError("Nothing was accepted.")
    return Figure(f"accepting {accepted[1]} rows", posted["seconds"], "s", at_most=2)


def _spread(name: str, times: list[float], at_most: float | None = None) -> Iterator[Figure]:
    yield Figure(f"{name}, 95th pct", quantiles(times, n=20)[-1], "ms", at_most=at_most)
    yield Figure("  median", median(times), "ms")
