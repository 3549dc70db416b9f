"""Simulated reviewers, who post to the running product what the review screen posts."""

import re
import time
import urllib.request
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from statistics import quantiles
from urllib.error import HTTPError
from urllib.parse import urlencode

from django.db.models import Max

from benchmarks.review.loading import session_cookie
from benchmarks.speed import Figure
from catalogs.models import LoincTerm, MappingChange, SourceTerm
from mapping_workbench.accounts.models import Role, User

CONTEST_EVERY = 5  # steps, all go for one and the same row
CSRF_TOKEN = "x" * 32


class Reviewer:
    """Each gives a code that nobody else does, so that an overwritten decision shows."""

    def __init__(self, url: str, number: int, code: str) -> None:
        self.user = User.objects.create(username=f"reviewer{number}", role=Role.TERMINOLOGIST)
        self.acknowledged: list[tuple[int, int, str]] = []
        self.faults: Counter[str] = Counter()
        self.seconds: list[float] = []
        self._url, self._code = url, code
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        cookies = "{}={}; csrftoken={}".format(*session_cookie(self.user), CSRF_TOKEN)
        self._opener.addheaders = [("Cookie", cookies), ("X-CSRFToken", CSRF_TOKEN), ("HX-Request", "true")]

    def work(self, contested: list[int], goes_on: Callable[[int], bool], pause: float) -> None:
        page = self._ask("/review/?lane=triage")[1]
        ahead, step = _listed(page), 0
        while goes_on(step):
            if not (shown := re.search(r'name="rows" value="((\d+),[\d,]+)"', page)):
                self.faults["no row"] += 1
                return
            ahead = [row for row in ahead if row != shown[2]]
            if step % CONTEST_EVERY == 0 and step // CONTEST_EVERY < len(contested):
                status, answer = self._decide(f"{contested[step // CONTEST_EVERY]},0", shown[2], ahead)
                self.faults["failed"] += status not in (HTTPStatus.OK, HTTPStatus.CONFLICT)
                ahead += [row for row in _listed(answer) if row not in (*ahead, shown[2]) and int(row) not in contested]
            status, page = self._decide(shown[1], shown[2], ahead)
            if status != HTTPStatus.OK:
                self.faults["handed the same row" if status == HTTPStatus.CONFLICT else "failed"] += 1
                page, ahead = self._ask("/review/?lane=triage")[1], []
            ahead += [row for row in _listed(page) if row not in (*ahead, shown[2])]
            step += 1
            time.sleep(pause)

    def _decide(self, row: str, on_screen: str, ahead: list[str]) -> tuple[int, str]:
        place = {"ahead": ",".join(ahead), "listed": ",".join([on_screen, *ahead])}
        started = time.perf_counter()
        answer = self._ask("/review/decide/?lane=triage", place | {"rows": row, "pick": self._code, "confirmed": "1"})
        self.seconds.append(time.perf_counter() - started)
        if answer[0] == HTTPStatus.OK:
            self.acknowledged.append((int(row.partition(",")[0]), self.user.pk, self._code))
        return answer

    def _ask(self, path: str, form: dict[str, str] | None = None) -> tuple[int, str]:
        try:
            with self._opener.open(self._url + path, urlencode(form).encode() if form else None) as response:
                return response.status, response.read().decode()
        except HTTPError as error:
            return error.code, ""


def _listed(page: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r'<li data-row="(\d+)" data-size="\d+">', page)))


def crowd(url: str, size: int, goes_on: Callable[[int], bool], pause: float = 0) -> Iterator[Figure]:
    """Let them work side by side, and then compare what they were told with what the database holds."""
    codes = LoincTerm.objects.filter(status=LoincTerm.Status.ACTIVE).values_list("code", flat=True)[:size]
    reviewers = [Reviewer(url, number, code) for number, code in enumerate(codes)]
    # From the far end of the queue, which none of them is handed.
    contested = list(
        SourceTerm.objects.open().filter(version=0).by_volume().reverse().values_list("pk", flat=True)[:50]
    )
    before = MappingChange.objects.aggregate(last=Max("pk", default=0))["last"]
    started = time.perf_counter()
    with ThreadPoolExecutor(size) as pool:
        list(pool.map(lambda reviewer: reviewer.work(contested, goes_on, pause), reviewers))
    seconds = time.perf_counter() - started

    told = Counter(decision for reviewer in reviewers for decision in reviewer.acknowledged)
    changes = MappingChange.objects.filter(pk__gt=before, decision__isnull=False)
    recorded = Counter(changes.values_list("source_term", "action__user", "after__code"))
    terms = SourceTerm.objects.filter(pk__in=[row for row, _, _ in told])
    standing = Counter(terms.values_list("pk", "mapping__decided_by", "mapping__code"))
    faults = sum((reviewer.faults for reviewer in reviewers), Counter[str]())
    waits = [wait for reviewer in reviewers for wait in reviewer.seconds]
    yield Figure(f"{size} reviewers at once decided", told.total(), "rows", at_least=size)
    yield Figure("  lost", ((told - standing) | (told - recorded)).total(), "", at_most=0)
    yield Figure("  doubled, or saved unacknowledged", (recorded - (told & standing)).total(), "", at_most=0)
    yield Figure("  rows handed to two", faults.pop("handed the same row", 0), "", at_most=0)
    yield Figure("  left without a row", faults.pop("no row", 0), "", at_most=0)
    yield Figure("  requests that failed", faults.total(), "", at_most=0)
    yield Figure("  answered", len(waits) / seconds, "a second")
    yield Figure("  answer, 95th pct", 1000 * quantiles(waits, n=20)[-1], "ms")
    yield Figure("  slowest answer", 1000 * max(waits), "ms")
