"""A simulated reviewer in the grid, with the mouse. It knows the label of a row that is on screen, and of no other."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from django.test import Client
from django.urls import reverse

from benchmarks.review.effort import SEARCH_ACTIONS, Effort
from catalogs.models import EXCLUDED, ExclusionReason, Site
from predictions.engine.house_rules.reach import Swap
from predictions.engine.house_rules.rule import Rule
from review.evidence.candidates import candidate_codes
from review.evidence.suggestion_table import Line
from review.forms.house_rules import rule_query
from review.templatetags.review_tags import seen

PREVIEWED = 12  # the rows of a preview that are read: one window of them
LOOKS_AHEAD = 8  # rows
MOST_ROUNDS = 3  # of questions
CLEAR_LEAD = 2  # how many more of the examples a rule must put right than wrong


class GridReviewer:
    def __init__(self, client: Client, site: Site, effort: Effort, finish_jobs: Callable[[], None]) -> None:
        self._client, self._site, self._effort, self._finish_jobs = client, site, effort, finish_jobs
        self._labels, self._actions = effort.labels, effort.actions

    def map_everything(self) -> None:
        for _ in range(MOST_ROUNDS):
            if not self._answer_questions():
                break
        self._actions["to move between pages"] += 1
        while "groups" in (page := self._client.get(reverse("review:grid")).context):
            if page.get("offers"):
                self._effort.screens += 1
                self._weigh_offer(page["offers"][0])
            else:
                self._accept([line for group in page["groups"] for line, _ in group.lines])

    def _answer_questions(self) -> bool:
        """Returns whether any answer fitted."""
        questions = self._client.get(reverse("house_rules:questions", args=[self._site.pk])).context["questions"]
        self._actions["to move between pages"] += 1
        self._effort.read("questions", len(questions))
        best = [max(question.answers, key=lambda answer: self._lead(answer.examples)) for question in questions]
        if rules := [answer.rule for answer in best if self._lead(answer.examples) >= CLEAR_LEAD]:
            self._actions["on house rules"] += len(rules)
            self._save(rules)
        return bool(rules)

    def _weigh_offer(self, offer: Any) -> None:
        url = f"{reverse('house_rules:rule', args=[self._site.pk])}?{rule_query(offer.rule)}"
        shown = self._client.get(url).context["page"][:PREVIEWED]
        self._effort.screens += 1
        self._actions["to move between pages"] += 2  # to the preview, and to the grid again
        if self._lead(shown) > 0:
            self._save([offer.rule])
        else:
            self._actions["on house rules"] += 1
            self._client.post(reverse("house_rules:decline", args=[offer.pk]))

    def _lead(self, swaps: Iterable[Swap]) -> int:
        labelled = ((self._labels[coded.id], before, after) for coded, before, after in swaps)
        return sum((after.code == label) - (before.code == label) for label, before, after in labelled)

    def _save(self, rules: Sequence[Rule]) -> None:
        fields = {f"rule-{number}": rule_query(rule) for number, rule in enumerate(rules)}
        self._client.post(reverse("house_rules:make", args=[self._site.pk]), fields)
        self._actions["on house rules"] += 1
        self._effort.screens += 1  # the site's rules, where it waits for the new suggestions
        self._finish_jobs()

    def _accept(self, lines: list[Line]) -> None:
        self._effort.read("rows", len(lines))
        for line in lines:
            self._effort.first_suggestions.setdefault(line.term.pk, line.prediction.suggestion)
        picks = self._change_wrong_codes(lines)
        self._actions["to tick and accept"] += 2  # "tick the rest" under the last row, and "accept"
        ticks = {
            "rows": [seen(line.term, line.prediction) for line in lines],
            **{f"pick-{pk}": ExclusionReason.NOT_A_TEST if code == EXCLUDED else code for pk, code in picks.items()},
        }
        response = self._client.post(reverse("review:grid_accept"), ticks, headers={"HX-Request": "true"})
        if response.status_code == 200 and "HX-Refresh" not in response:
            self._actions["to confirm a conflict"] += 1
            self._effort.dialogs += 1
            response = self._client.post(reverse("review:grid_accept"), ticks | {"confirmed": True})
        if "HX-Refresh" not in response:
            raise RuntimeError(f"The ticked rows were refused: {response.text}")
        # The page that comes back is drawn before anything is learned, so the reviewer waits and loads it again.
        self._finish_jobs()
        self._effort.screens += 1
        self._actions["to move between pages"] += 1

    def _change_wrong_codes(self, lines: list[Line]) -> dict[int, str]:
        picks: dict[int, str] = {}
        for place, line in enumerate(lines):
            label, suggestion = self._labels[line.term.pk], line.prediction.suggestion
            if picks.get(line.term.pk, suggestion) == label:
                continue
            above = lines[place - 1]
            self._choose(line, label, picks.get(above.term.pk, above.prediction.suggestion) if place else "")
            picks[line.term.pk] = label
            untouched = [other.term.pk for other in lines[place:] if other.prediction.suggestion == suggestion]
            like = [pk for pk in untouched if pk not in picks] if line.suggested else []
            # It judges by those just below. The others are changed too, and may need mending.
            in_view = {other.term.pk for other in lines[place:][:LOOKS_AHEAD]}
            visible = [self._labels[pk] for pk in like if pk in in_view]
            if visible.count(label) > visible.count(suggestion):
                self._actions["to change like rows"] += 1
                picks |= dict.fromkeys(like, label)
        return picks

    def _choose(self, line: Line, label: str, code_above: str) -> None:
        if any(alternative.term.code == label for alternative in line.alternatives):
            self._actions["on a runner-up"] += 1
            return
        if label == EXCLUDED:
            self._actions["to exclude"] += 1  # the row's "Not a test"
            return
        if label == code_above:
            self._actions["on the code above"] += 1
            return
        self._effort.dialogs += 1
        if label in candidate_codes(None, line.prediction):
            self._actions["on a listed candidate"] += 2
        else:
            self._actions["to search"] += SEARCH_ACTIONS
