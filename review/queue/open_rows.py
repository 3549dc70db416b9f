"""The review queue: the rows that have no mapping yet."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db import connection
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, TextChoices, Value

from catalogs.models import SourceTerm
from catalogs.selectors import objects_for
from mapping_workbench.common.bulk import listed_ids
from mapping_workbench.common.counting import counted
from predictions.engine.records import Lane
from predictions.models import Prediction
from review.models import Assignment, QueuedRow
from review.queue.base import BY_VOLUME, MAX_GROUP, Advice, Mate, Queue, as_queued, doubt_about, editors
from review.queue.table import sort_key

MOST_COUNTED_WHEN_SIFTING = 1_000  # since most of the rows that are read do not match


class Sort(TextChoices):
    VOLUME = "", "Highest result count"
    LOW_VOLUME = "low-volume", "Lowest result count"
    CONFIDENCE = "confidence", "Highest confidence"
    LOW_CONFIDENCE = "low-confidence", "Lowest confidence"
    TERM = "term", "Term"
    PANEL = "panel", "Panel"
    SPECIMEN = "specimen", "Specimen"
    LOINC_CLASS = "class", "LOINC class"
    SITE = "site", "Site"
    UPLOAD = "upload", "Newest upload"
    LANE = "lane", "Lane"
    REASON = "reason", "Reason"


# Within a lane, and for SITE within a site, each is the order of one of QueuedRow's indexes, forwards or backwards.
_ORDER: dict[str, Sequence[str]] = {
    Sort.VOLUME: BY_VOLUME,
    Sort.LOW_VOLUME: ("volume", "-source_term_id"),
    Sort.CONFIDENCE: ("-confidence", *BY_VOLUME),
    Sort.LOW_CONFIDENCE: ("confidence", *BY_VOLUME),
    Sort.TERM: ("name", *BY_VOLUME),
    Sort.PANEL: ("panel", *BY_VOLUME),
    Sort.SPECIMEN: ("specimen", *BY_VOLUME),
    Sort.LOINC_CLASS: ("loinc_class", *BY_VOLUME),
    Sort.SITE: ("site__name", *BY_VOLUME),
    Sort.UPLOAD: ("-upload_id", *BY_VOLUME),
    Sort.LANE: ("lane", *BY_VOLUME),
    Sort.REASON: ("reason", *BY_VOLUME),
}


@dataclass(frozen=True)
class ReviewQueue(Queue):
    purpose = "review"
    holds_mappings = False

    panel: str = ""
    specimen: str = ""
    loinc_class: str = ""  # of the suggestion
    lane: str = ""
    reason: str = ""
    min_confidence: int | None = None  # percent
    max_confidence: int | None = None

    def advice(self) -> QuerySet:
        return Prediction.objects.all()

    def advice_on(self, term: SourceTerm, shown: int | None = None) -> Advice | None:
        return (term.predictions.filter(pk=shown) if shown else term.predictions.current()).first()

    def matching(self) -> QuerySet:
        texts = {"panel": self.panel, "specimen": self.specimen, "loinc_class": self.loinc_class}
        conditions: dict[str, Any] = {
            **{name: sort_key(Value(text)) for name, text in texts.items() if text},
            "source_term__assignment__assignee": self.assignee,
            "lane": self.lane,
            "reason": self.reason,
            # Pages round confidence down to a whole percent, so "at most 80" takes in 80.9.
            "sureness__gte": None if self.min_confidence is None else self.min_confidence / 100,
            "sureness__lt": None if self.max_confidence is None else (self.max_confidence + 1) / 100,
        }
        least = conditions["sureness__gte"]
        if self.lane and least and not QueuedRow.objects.filter(lane=self.lane, confidence__lt=least).exists():
            del conditions["sureness__gte"]  # the whole lane passes, but PostgreSQL would expect few, and sort them all
        if not self.lane and (self.site or any(texts.values())):
            conditions["lane__in"] = [lane.value for lane in Lane]  # their indexes start with the lane
        # Given the bare column, SQLite reads and sorts the whole range, instead of stopping at the order's first rows.
        sureness = F("confidence") + 0 if connection.vendor == "sqlite" else F("confidence")
        return self._filtered(self._open().alias(sureness=sureness), conditions).order_by(*_ORDER[self.sort])

    def still_offered(self, prediction_ids: Sequence[int]) -> QuerySet[Prediction]:
        """Those whose rows are still open and this person's to decide, whatever has been predicted since."""
        shown = Prediction.objects.of_open_rows().filter(pk__in=listed_ids(prediction_ids))
        return as_queued(shown).filter(self._offered)

    def first(self, rows: QuerySet, size: int) -> list[tuple[int, str]]:
        if not self.lane and self._few_found is None:  # only one lane has an index's order
            one, other = (_for_union(rows.filter(lane=lane).values("pk")[:size]) for lane in Lane)
            rows = QueuedRow.objects.filter(pk__in=one.union(other, all=True)).order_by(*_ORDER[self.sort])
        return super().first(rows, size)

    @property
    def most_counted(self) -> int | None:
        """A site's rows are read from an index of their own, so they are counted in full under any filter but words."""
        sifts = (self.panel, self.specimen, self.loinc_class, self.reason, self.min_confidence, self.max_confidence)
        return MOST_COUNTED_WHEN_SIFTING if self.q or (any(sifts) and not self.site) else None

    def lane_sizes(self) -> dict[str, int]:
        rows, most = self.matching(), self.most_counted
        if self._few_found is not None:  # each query would look them all up again
            sizes = dict(rows.order_by().values_list("lane").annotate(size=Count("*")))
            return {lane.value: sizes.get(lane, 0) for lane in Lane}
        return {lane.value: counted(rows.filter(lane=lane), most) if self.lane in ("", lane) else 0 for lane in Lane}

    def group(self, prediction: Advice) -> list[Mate]:
        """The other open rows that are the same test, whatever the filters, unless they were set aside."""
        if prediction.source_term.mapping_id:
            return []
        mates = self._open().filter(group_key=prediction.group_key).exclude(source_term=prediction.source_term_id)
        ids = list(mates.order_by(*BY_VOLUME).values_list("pk", flat=True)[: MAX_GROUP - 1])
        found = Prediction.objects.of_open_rows().select_related("source_term").defer("candidates", "votes")
        return [Mate(mate.source_term, mate, doubt_about(mate, prediction)) for mate in objects_for(ids, found)]

    def _searched(self) -> QuerySet:
        return QueuedRow.objects.values_list("source_term", flat=True)

    def _lines(self) -> QuerySet:
        return QueuedRow.objects.all()

    def _not_assigned_elsewhere(self) -> Q:
        # Rows of someone who has left, or may no longer edit, go back to everyone.
        theirs = Assignment.objects.filter(assignee__in=list(editors().exclude(pk=self.user.pk)))
        return ~Q(Exists(theirs.filter(source_term=OuterRef("source_term"))))


def _for_union(ids: QuerySet[Any, Any]) -> QuerySet[Any, Any]:
    """SQLite takes no LIMIT in a part of one."""
    if connection.features.supports_slicing_ordering_in_compound:
        return ids
    return QueuedRow.objects.filter(pk__in=ids).values("pk")
