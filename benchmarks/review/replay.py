"""LabCorp's monthly split, reviewed through the product's own views by someone who knows the labels.

Opening a group to split it, and confirming a conflict, are counted as actions too. The models learn nothing from the
decisions while the replay runs.
"""

import csv
import io
import runpy
from collections import Counter
from collections.abc import Iterator
from typing import Any

from django.test import Client
from django.test.utils import setup_test_environment
from django.urls import reverse

from benchmarks.review.loading import load
from benchmarks.speed import DEFAULT_RELEASE, Figure
from catalogs.models import EXCLUDED, ExclusionReason, SourceTerm, Upload
from mapping_workbench.accounts.models import User
from review.templatetags.review_tags import seen

SHARED = DEFAULT_RELEASE.parents[2]
COLUMNS = ["site", "term", "unit", "panel", "specimen"]  # no local codes: they would give away which rows repeat a test
SEARCH_ACTIONS = 3


def figures(user: User, seed: int) -> Iterator[Figure]:
    tasks = runpy.run_path(str(SHARED / "bench" / "score.py"))
    history, new = tasks["split_monthly"](tasks["read"](SHARED / "data" / "sites" / "labcorp.csv"), seed)
    _upload(user, history, [*COLUMNS, "loinc"])
    rows = _upload(user, new, COLUMNS).rows.order_by("line").values_list("source_term", flat=True)
    labels = {pk: row["loinc"] for pk, row in zip(rows, new, strict=True) if pk}

    setup_test_environment()  # for each page's context, which stands in for the reviewer's eyes
    client = Client()
    client.force_login(user)
    actions: Counter[str] = Counter()
    ready = _accept_ready_lane(client, actions)
    _decide_triage(client, labels, actions)

    mapped = dict(SourceTerm.objects.mapped().values_list("pk", "mapping__code"))
    wrong = sum(mapped.get(pk) != label for pk, label in labels.items())
    yield Figure(f"replay of {len(labels):,} rows", 1000 * actions.total() / len(labels), "/1,000", at_most=600)
    for kind, count in actions.most_common():
        yield Figure(f"  actions {kind}", 1000 * count / len(labels), "/1,000")
    yield Figure("  rows accepted unseen", 100 * ready / len(labels), "%")
    yield Figure("  mappings wrong", 100 * wrong / len(labels), "%", at_most=1)


def _upload(user: User, rows: list[dict[str, str]], columns: list[str]) -> Upload:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)
    return load(user, text.getvalue().encode(), is_history="loinc" in columns)


def _accept_ready_lane(client: Client, actions: Counter[str]) -> int:
    accepted = 0
    while page := client.get(reverse("review:ready")).context["rows"]:
        client.post(reverse("review:accept_page"), {"rows": [seen(shown.source_term, shown) for shown, _ in page]})
        actions["on the ready lane"] += 1
        accepted += len(page)
    return accepted


def _decide_triage(client: Client, labels: dict[int, str], actions: Counter[str]) -> None:
    screen = client.get(reverse("review:screen")).context
    ahead = [entry.term.pk for entry in screen["entries"]]
    while "prediction" in screen and "options" in screen:
        label = labels[screen["term"].pk]
        if label == EXCLUDED:
            actions["to exclude"] += 1
        elif any(option.term.code == label for option in screen["options"]):
            actions["on a listed candidate"] += 1
        else:
            actions["to search"] += SEARCH_ACTIONS
        decision = {
            "rows": _rows_to_decide(screen, labels, actions),
            "pick": ExclusionReason.NOT_A_TEST if label == EXCLUDED else label,
            "group": ",".join(str(mate.term.pk) for mate in screen["mates"]),
            "ahead": ",".join(map(str, ahead)),
            "listed": ",".join(map(str, ahead)),
        }
        response = client.post(reverse("review:decide"), decision, headers={"HX-Request": "true"})
        if "HX-Retarget" in response:
            actions["to confirm a conflict"] += 1
            response = client.post(reverse("review:decide"), decision | {"confirmed": True})
        if response.status_code != 200:
            raise RuntimeError(f"A decision was refused: {response.text}")
        screen = response.context[0]
        ahead += [entry.term.pk for entry in screen["added"]]
        ahead = [pk for pk in ahead if "term" not in screen or pk != screen["term"].pk]


def _rows_to_decide(screen: Any, labels: dict[int, str], actions: Counter[str]) -> list[str]:
    term, mates = screen["term"], screen["mates"]
    alike = [mate for mate in mates if labels[mate.term.pk] == labels[term.pk]]
    if toggles := sum(bool(mate.doubt) == (mate in alike) for mate in mates):
        # One key takes only this row, and one the whole group. Otherwise it is opened, and rows are ticked one by one.
        from_one_key = min(len(alike), len(mates) - len(alike))
        actions["to split a group"] += min(1 + toggles, 2 + from_one_key) if from_one_key else 1
    return [seen(term, screen["prediction"]), *(seen(mate.term, mate.prediction) for mate in alike)]
