"""The audit queue: the mappings that are in doubt."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Q, QuerySet, TextChoices

from catalogs.models import SourceTerm
from mapping_workbench.common.counting import counted
from review.models import Finding
from review.queue.base import BY_VOLUME, MAX_GROUP, Advice, Mate, Queue, as_queued, doubt_about


class AuditSort(TextChoices):
    PRIORITY = "", "Risk and result count"
    RISK = "risk", "Highest risk"
    VOLUME = "volume", "Highest result count"
    TERM = "term", "Term"


_ORDER: dict[str, str] = {
    AuditSort.PRIORITY: "-priority",
    AuditSort.RISK: "-risk",
    AuditSort.VOLUME: BY_VOLUME[0],
    AuditSort.TERM: "name",
}


@dataclass(frozen=True)
class AuditQueue(Queue):
    purpose = "audit"
    holds_mappings = True

    cause: str = ""
    min_risk: int | None = None  # percent

    def advice(self) -> QuerySet:
        return Finding.objects.all()

    def advice_on(self, term: SourceTerm, shown: int | None = None) -> Finding | None:
        finding = Finding.objects.filter(source_term=term).first() if term.mapping_id else None
        if finding:
            finding.source_term = term  # so that the two agree on whether it is still open
        return finding

    def matching(self) -> QuerySet:
        conditions = {"cause": self.cause, "risk__gte": None if self.min_risk is None else self.min_risk / 100}
        return self._filtered(self._open(), conditions).order_by(_ORDER[self.sort], *BY_VOLUME)

    def outside_groups(self, keys: QuerySet) -> Q:
        return ~Q(group_key__in=keys)

    def lane_sizes(self) -> dict[str, int]:
        return {"findings": counted(self.matching())}

    def group(self, prediction: Advice) -> list[Mate]:
        """Every other mapped row of the same test, doubted or not, so that an inconsistency is seen whole."""
        mates = self._members().filter(group_key=prediction.group_key).exclude(pk=prediction.source_term_id)
        mates = mates.select_related("source_term__mapping").defer("candidates", "explanation")
        largest = mates.order_by("-is_raised", *BY_VOLUME)[: MAX_GROUP - 1]
        return [Mate(mate.source_term, mate, _doubt(mate, prediction)) for mate in largest]

    def _searched(self) -> QuerySet:
        return SourceTerm.objects.mapped().values_list("pk", flat=True)

    def _open(self) -> QuerySet:
        return as_queued(Finding.objects.open()).filter(self._offered)

    def _members(self) -> QuerySet[Any]:
        return as_queued(Finding.objects.of_mapped_rows())


def _doubt(mate: Finding, leader: Advice) -> str:
    own, leading = mate.source_term.mapping, leader.source_term.mapping
    if own and leading and own.code != leading.code:
        return f"mapped to {own.code}"
    return doubt_about(mate, leader) if mate.is_open else "not in the queue"
