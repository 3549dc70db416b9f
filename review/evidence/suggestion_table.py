"""Open rows with their suggestions, a line each, for the grid and for downloads. No check is run again."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from operator import attrgetter, eq
from typing import NamedTuple

from django.db.models import F

from catalogs.exports.formats import Download, table_download
from catalogs.loinc.index import LoincIndex, Term
from catalogs.models import SourceTerm
from catalogs.selectors import current_index, objects_for
from mapping_workbench.common.bulk import batches
from predictions.engine.records import Reason
from predictions.models import Prediction
from predictions.predicting.runners_up import runners_up
from review.evidence.candidates import AXES
from review.evidence.second_opinion import ShownOpinion, opinion_in
from review.queue.base import Queue

_OF_TERM = ("site", "code", "term", "unit", "panel", "specimen", "count")
COLUMNS = (
    *_OF_TERM,
    *("suggestion", "suggestion_name", "suggestion_class", "confidence", "conflict"),
    *("runner_up", "runner_up_name", "runner_up_differs_in"),
    "house_rules",
    "kind",
)
SHORT_PANEL = 100  # characters: as many as the filter compares
SHORT_NAME = 40  # characters: about a line of the runners-up
_WORDING = {"property": "[{}]", "time": "timing {}", "system": "in {}", "scale": "scale {}", "method": "by {}"}
_SHOWN = (
    *("suggestion", "confidence", "reason", "explanation", "candidates", "runner_up_conflicts"),
    *("house_rules", "before_rules", "opinion"),
    *(f"source_term__{name}" for name in (*_OF_TERM, "kind", "version")),
)
_BESIDES_SCALE = attrgetter(*(axis for axis in AXES if axis != "scale"))
_NAMED_PROPERTY = re.compile(r"\[(.+?)\]")


class Alternative(NamedTuple):
    term: Term
    differences: list[tuple[str, str]]  # each axis on which it differs from the suggestion, and what it has there
    conflict: str  # with the row
    suggested_name: str
    has_twin: bool  # another runner-up, which differs from it only in its scale

    @property
    def summary(self) -> str:
        """What differs, worded as in a long name. Another analyte goes by its name."""
        differences = dict(self.differences)
        if not differences or "component" in differences:
            return _shortened(self.term.long_name, self.suggested_name)
        if len(differences) > 1 and not self.has_twin:
            differences.pop("scale", None)  # it follows from the others
        if "property" in differences and (named := _NAMED_PROPERTY.search(self.term.long_name)):
            differences["property"] = named[1]
        return " ".join(_WORDING[axis].format(value) if value else f"no {axis}" for axis, value in differences.items())

    @property
    def description(self) -> str:
        axes = ", ".join(axis for axis, _ in self.differences)
        named = f"{self.term.code} {self.term.long_name}" + (f". Differs in {axes}" if axes else "")
        return f"{named}. Conflicts with the row: {self.conflict}" if self.conflict else named


def _shortened(name: str, beside: str) -> str:
    """A long name, with an ellipsis for the start and the end that it shares with the one beside it."""
    if len(name) <= SHORT_NAME:
        return name
    words, others = name.split(), beside.split()
    start = _shared(words, others)
    end = _shared(words[start:][::-1], others[start:][::-1])
    # One shared word stays on each side, to show where the difference is, even if that is a word left out.
    if end > 2:
        words[1 - end :] = ["…"]
    if start > 2:
        words[: start - 1] = ["…"]
    return " ".join(words)


def _shared(words: list[str], others: list[str]) -> int:
    """How many words both start with."""
    return sum(takewhile(bool, map(eq, words, others)))


class Line(NamedTuple):
    term: SourceTerm
    prediction: Prediction
    suggested: Term | None  # None for an exclusion, or with no candidate
    alternatives: list[Alternative]  # the runner-up first
    opinion: ShownOpinion | None
    site: str
    is_left_out: bool

    @property
    def conflict(self) -> str:
        return self.prediction.explanation if self.prediction.reason == Reason.CONFLICT else ""

    @property
    def changing_rules(self) -> str:
        """The house rules without which it would have another suggestion."""
        before = self.prediction.before_rules
        return "" if before and before[0][0] == self.prediction.suggestion else " ".join(self.prediction.house_rules)

    @property
    def volume(self) -> str:
        return f"{self.term.count:,}" if self.term.count else ""

    @property
    def short_panel(self) -> str:
        panel = self.term.panel
        return panel if len(panel) <= SHORT_PANEL else f"{panel[: SHORT_PANEL - 1]}…"

    @property
    def loinc_class(self) -> str:
        return self.suggested.loinc_class if self.suggested else ""


def lines_for(index: LoincIndex | None, prediction_ids: Sequence[int]) -> list[Line]:
    """A row that was decided a moment ago is left out, or it would be listed with its new version."""
    if index is None:
        return []
    found = Prediction.objects.of_open_rows().select_related("source_term").only(*_SHOWN)
    found = found.annotate(site=F("source_term__site__name"), left_out=F("source_term__left_out"))
    lines = []
    for each in objects_for(prediction_ids, found):
        suggested = index.term(each.suggestion)
        alternatives, opinion = list(_alternatives(index, each, suggested)), opinion_in(index, each)
        lines.append(Line(each.source_term, each, suggested, alternatives, opinion, each.site, bool(each.left_out)))
    return lines


def _alternatives(index: LoincIndex, prediction: Prediction, suggested: Term | None) -> Iterator[Alternative]:
    conflicts, name = prediction.runner_up_conflicts or {}, suggested.long_name if suggested else ""
    terms = list(filter(None, map(index.term, runners_up(prediction.suggestion, prediction.candidates))))
    unscaled = list(map(_BESIDES_SCALE, terms))
    for term in terms:
        axes = [axis for axis in AXES if suggested and getattr(term, axis) != getattr(suggested, axis)]
        differences = [(axis, getattr(term, axis)) for axis in axes]
        yield Alternative(
            term, differences, conflicts.get(term.code, ""), name, unscaled.count(_BESIDES_SCALE(term)) > 1
        )


def suggestions_download(queue: Queue, format: str) -> Download:
    """Every row that passes the queue's filters, in its order, whoever has it in hand."""
    ids, index = list(queue.matching().values_list("pk", flat=True)), current_index()

    def rows() -> Iterator[tuple[object, ...]]:
        for batch in batches(ids):
            yield from map(_cells, lines_for(index, batch))

    return table_download("suggestions", COLUMNS, rows(), format, lambda: len(ids))


def _cells(line: Line) -> tuple[object, ...]:
    term, prediction, suggested, alternatives, *_ = line
    runner_up, differences = alternatives[0][:2] if alternatives else (None, [])
    return (
        *(line.site, term.code, term.term, term.unit, term.panel, term.specimen, term.count or None),
        *(prediction.suggestion, suggested.long_name if suggested else "", line.loinc_class),
        *(round(prediction.confidence, 4), line.conflict),
        *((runner_up.code, runner_up.long_name) if runner_up else ("", "")),
        ", ".join(axis for axis, _ in differences),
        " ".join(prediction.house_rules),
        term.kind,
    )
