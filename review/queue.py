"""Which open rows a person is offered, and in what order."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import Count, Exists, FilteredRelation, OuterRef, Q, QuerySet, TextChoices
from django.utils import timezone

from catalogs.models import Site, SourceTerm, Upload
from catalogs.rights import editable_sites, is_limited
from mapping_workbench.accounts.models import Role, User
from predictions.models import Prediction
from review.models import Assignment, Claim, Note

MAX_GROUP = 100  # rows decided at once; the rest of a larger group comes up next


class Show(TextChoices):
    TO_DO = "", "My queue"
    MINE = "mine", "Assigned to me"
    SKIPPED = "skip", "Skipped by me"
    FLAGGED = "flag", "Flagged"
    ASKED = "question", "Waiting for the lab"
    ALL = "all", "Everyone's rows"


class Sort(TextChoices):
    VOLUME = "", "Highest volume"
    LOW_VOLUME = "low-volume", "Lowest volume"
    CONFIDENCE = "confidence", "Most confident"
    LOW_CONFIDENCE = "low-confidence", "Least confident"
    TERM = "term", "Term"
    SITE = "site", "Site"
    UPLOAD = "upload", "Newest upload"
    LANE = "lane", "Lane"
    REASON = "reason", "Reason"


_ORDER = {
    Sort.LOW_VOLUME: "count",
    Sort.CONFIDENCE: "-shown__confidence",
    Sort.LOW_CONFIDENCE: "shown__confidence",
    Sort.TERM: "term",
    Sort.SITE: "site__name",
    Sort.UPLOAD: "-upload_id",
    Sort.LANE: "shown__lane",
    Sort.REASON: "shown__reason",
}


class Entry(NamedTuple):
    """One line of the queue: a row, standing for its group."""

    term: SourceTerm
    prediction: Prediction | None
    size: int = 1
    outcome: str = ""  # what was just done with it


class Mate(NamedTuple):
    """Another row of the group on screen."""

    term: SourceTerm
    prediction: Prediction
    doubt: str  # why it may be another test after all, and so starts unticked; empty if there is no reason


@dataclass(frozen=True)
class Queue:
    user: User
    q: str = ""
    site: Site | None = None
    upload: Upload | None = None
    lane: str = ""
    reason: str = ""
    min_confidence: int | None = None  # percent
    max_confidence: int | None = None
    min_volume: int | None = None
    assignee: User | None = None
    show: str = Show.TO_DO
    sort: str = Sort.VOLUME

    @property
    def hands_out(self) -> bool:
        """Whether the rows are work for this person alone. Whoever only looks keeps nothing from anyone."""
        return self.user.can_edit and self.show != Show.ALL and self.assignee in (None, self.user)

    def matching(self, at: datetime | None = None) -> QuerySet[SourceTerm]:
        """The rows that pass the filters, in order, each joined as `shown` to its prediction now or at a past time."""
        conditions: dict[str, Any] = {
            "site": self.site,
            "assignment__assignee": self.assignee,
            "shown__lane": self.lane,
            "shown__reason": self.reason,
            # Pages round confidence down to a whole percent, so "at most 80" takes in 80.9.
            "shown__confidence__gte": None if self.min_confidence is None else self.min_confidence / 100,
            "shown__confidence__lt": None if self.max_confidence is None else (self.max_confidence + 1) / 100,
            "count__gte": self.min_volume,
        }
        terms = SourceTerm.objects.in_upload(self.upload) if self.upload else SourceTerm.objects.all()
        rows = _predicted(terms.open().matching(self.q), at).filter(self._offered)
        rows = rows.filter(**{lookup: value for lookup, value in conditions.items() if value not in (None, "")})
        first = [_ORDER[Sort(self.sort)]] if self.sort else []
        return rows.order_by(*first, "-count", "id")

    def rows(self, at: datetime | None = None) -> QuerySet[SourceTerm]:
        """The matching rows, less those that a colleague has in hand."""
        return self._not_with_colleagues(self.matching(at))

    def lane_sizes(self) -> dict[str, int]:
        return dict(self.matching().order_by().values_list("shown__lane").annotate(size=Count("*")))

    def group(self, prediction: Prediction) -> list[Mate]:
        """The other open rows that are the same test, whatever the filters, unless they were set aside."""
        mates = self._in_groups([prediction.group_key]).exclude(source_term=prediction.source_term_id)
        mates = mates.select_related("source_term").defer("candidates", "votes", "explanation")
        largest = mates.order_by("-source_term__count", "source_term")[: MAX_GROUP - 1]
        return [Mate(mate.source_term, mate, _doubt(mate, prediction)) for mate in largest]

    def first_free(self, ids: list[int]) -> int | None:
        """The first of these rows that has not been decided, set aside or given to a colleague since it was listed."""
        rows = _predicted(SourceTerm.objects.open().filter(self._offered, pk__in=ids), None)
        free = set(self._not_with_colleagues(rows).values_list("pk", flat=True)) if ids else set()
        return next((pk for pk in ids if pk in free), None)

    def entries(self, prediction_ids: list[int]) -> list[Entry]:
        found = Prediction.objects.select_related("source_term__site").in_bulk(prediction_ids)
        groups = self._in_groups([prediction.group_key for prediction in found.values()])
        sizes = dict(groups.values_list("group_key").annotate(size=Count("*")))
        return [Entry(found[pk].source_term, found[pk], sizes.get(found[pk].group_key, 1)) for pk in prediction_ids]

    def _not_with_colleagues(self, rows: QuerySet[SourceTerm]) -> QuerySet[SourceTerm]:
        theirs = live_claims().exclude(user=self.user).values("pk")
        return rows.exclude(shown__group_key__in=theirs) if self.hands_out else rows

    def _in_groups(self, keys: list[str]) -> QuerySet[Prediction]:
        predictions = Prediction.objects.current().filter(group_key__in=keys)
        members = SourceTerm.objects.open().filter(self._offered, pk__in=predictions.values("source_term"))
        return Prediction.objects.current().filter(source_term__in=members)

    @cached_property
    def _offered(self) -> Q:
        """Who a row is for, and whether it was set aside."""
        if self.show == Show.ALL:
            return Q()
        notes = Note.objects.unresolved().exclude(Q(kind=Note.Kind.SKIP) & ~Q(author=self.user))
        if self.show in Note.Kind.values:
            return Q(pk__in=notes.filter(kind=self.show).values("rows"))
        aside = Note.rows.through.objects.filter(note__in=notes.exclude(kind=Note.Kind.COMMENT))
        offered = ~Q(pk__in=aside.values("sourceterm"))
        if self.show == Show.MINE:
            return offered & Q(assignment__assignee=self.user)
        if self.assignee or not self.user.can_edit:
            return offered
        if not self.site and is_limited(self.user):
            offered &= Q(site__in=editable_sites(self.user))
        # Rows of someone who has left, or may no longer edit, go back to everyone.
        colleagues = [user for user in editors() if user != self.user]
        theirs = Assignment.objects.filter(assignee__in=colleagues, source_term=OuterRef("pk"))
        return offered & ~Q(Exists(theirs))


def editors() -> QuerySet[User]:
    return User.objects.filter(is_active=True).exclude(role=Role.VIEWER)


def live_claims() -> QuerySet[Claim]:
    return Claim.objects.filter(expires_at__gt=timezone.now())


def _doubt(mate: Prediction, leader: Prediction) -> str:
    # One name under two local codes is often two tests, such as urine glucose by strip and by analyser.
    code, leading_code = mate.source_term.code, leader.source_term.code
    if code and leading_code:
        return "" if code == leading_code else "another local code"
    return "" if mate.suggestion == leader.suggestion else "another suggestion"


def _predicted(terms: QuerySet[SourceTerm], at: datetime | None) -> QuerySet[SourceTerm]:
    current = Q(predictions__superseded_at__isnull=True)
    if at:
        current = Q(predictions__created_at__lte=at) & (current | Q(predictions__superseded_at__gt=at))
    return terms.alias(shown=FilteredRelation("predictions", condition=current)).filter(shown__isnull=False)
