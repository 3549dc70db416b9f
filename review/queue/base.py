"""Which open rows a person is offered, and in what order."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from django.db import connection
from django.db.models import Exists, F, FilteredRelation, OuterRef, Q, QuerySet, TextChoices
from django.utils import timezone

from catalogs.models import Site, SourceTerm, Upload
from catalogs.models.sources import has_words
from catalogs.rights import editable_sites, is_limited
from catalogs.selectors import objects_for
from mapping_workbench.accounts.models import Role, User
from mapping_workbench.common.bulk import BATCH, listed_ids
from mapping_workbench.common.counting import counted
from predictions.engine.records import Lane, Reason
from predictions.models import Prediction, QueuedRow
from predictions.predicting.queueing import NAME
from review.models import Assignment, Claim, Finding, Note

MAX_GROUP = 100  # rows decided at once; the rest of a larger group comes up later
MOST_COUNTED_IN_SEARCH = 1_000  # since most of the rows that are read do not match

Advice = Prediction | Finding  # what the engine says of an open row, or of a mapped one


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


BY_VOLUME = ("-volume", "source_term_id")
# Within a lane, and for SITE within a site, each is the order of one of QueuedRow's indexes, forwards or backwards.
_ORDER: dict[str, Sequence[str]] = {
    Sort.VOLUME: BY_VOLUME,
    Sort.LOW_VOLUME: ("volume", "-source_term_id"),
    Sort.CONFIDENCE: ("-confidence", *BY_VOLUME),
    Sort.LOW_CONFIDENCE: ("confidence", *BY_VOLUME),
    Sort.TERM: ("name", *BY_VOLUME),
    Sort.SITE: ("site__name", *BY_VOLUME),
    Sort.UPLOAD: ("-upload_id", *BY_VOLUME),
    Sort.LANE: ("lane", *BY_VOLUME),
    Sort.REASON: ("reason", *BY_VOLUME),
}


class Entry(NamedTuple):
    """One line of the queue: a row, standing for its group."""

    term: SourceTerm
    prediction: Advice | None
    size: int = 1
    outcome: str = ""  # what was just done with it

    @property
    def is_decided(self) -> bool:
        return not self.prediction.is_open if isinstance(self.prediction, Finding) else bool(self.term.mapping_id)


class Mate(NamedTuple):
    """Another row of the group on screen."""

    term: SourceTerm
    prediction: Advice
    doubt: str  # why it may be another test after all, and so starts unticked; empty if there is no reason


@dataclass(frozen=True)
class Queue:
    """The open rows. The audit's queue offers mapped rows through the same methods, and so the same screen."""

    is_audit: ClassVar[bool] = False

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

    def advice(self) -> QuerySet:
        return Prediction.objects.all()

    def advice_on(self, term: SourceTerm, shown: int | None = None) -> Advice | None:
        """The row's current prediction, or the one that a page showed."""
        return (term.predictions.filter(pk=shown) if shown else term.predictions.current()).first()

    def outside_groups(self, keys: QuerySet) -> Q:
        """Leaving rows out by id lets a list be read from indexes alone."""
        return _not_among(self._lines().filter(group_key__in=keys), "source_term")

    def matching(self) -> QuerySet:
        """The open rows that pass the filters, in order. Each has its prediction's id."""
        conditions: dict[str, Any] = {
            "source_term__assignment__assignee": self.assignee,
            "lane": self.lane,
            "reason": self.reason,
            # Pages round confidence down to a whole percent, so "at most 80" takes in 80.9.
            "sureness__gte": None if self.min_confidence is None else self.min_confidence / 100,
            "sureness__lt": None if self.max_confidence is None else (self.max_confidence + 1) / 100,
        }
        # Given the bare column, SQLite reads and sorts the whole range, instead of stopping at the order's first rows.
        sureness = F("confidence") + 0 if connection.vendor == "sqlite" else F("confidence")
        return self._filtered(self._open().alias(sureness=sureness), conditions).order_by(*_ORDER[self.sort])

    def rows(self) -> QuerySet:
        """The matching rows, less those that a colleague has in hand."""
        return self.not_with_colleagues(self.matching())

    def still_offered(self, prediction_ids: Sequence[int]) -> QuerySet[Prediction]:
        """Those whose rows are still open and this person's to decide, whatever has been predicted since."""
        shown = Prediction.objects.of_open_rows().filter(pk__in=listed_ids(prediction_ids))
        return as_queued(shown).filter(self._offered)

    def first(self, rows: QuerySet, size: int) -> list[tuple[int, str]]:
        """The id and group of the first of these matching rows."""
        if not self.lane and not self.is_audit and self._few_found is None:  # only one lane has an index's order
            lines = QueuedRow.objects.values("pk")
            one, other = (lines.filter(pk__in=rows.filter(lane=lane).values("pk")[:size]) for lane in Lane)
            rows = QueuedRow.objects.filter(pk__in=one.union(other, all=True)).order_by(*_ORDER[self.sort])
        return list(rows.values_list("pk", "group_key")[:size])

    def lane_sizes(self) -> dict[str, int]:
        rows, most = self.matching(), MOST_COUNTED_IN_SEARCH if self.q else None
        return {lane.value: counted(rows.filter(lane=lane), most) if self.lane in ("", lane) else 0 for lane in Lane}

    def group(self, prediction: Advice) -> list[Mate]:
        """The other open rows that are the same test, whatever the filters, unless they were set aside."""
        mates = self._open().filter(group_key=prediction.group_key).exclude(source_term=prediction.source_term_id)
        ids = list(mates.order_by(*BY_VOLUME).values_list("pk", flat=True)[: MAX_GROUP - 1])
        found = Prediction.objects.of_open_rows().select_related("source_term").defer("candidates", "votes")
        return [Mate(mate.source_term, mate, doubt_about(mate, prediction)) for mate in objects_for(ids, found)]

    def count_open(self, ids: Iterable[int]) -> int:
        return self._open().filter(source_term__in=list(ids)).count()

    def still_open(self, advice_ids: list[int]) -> list[int]:
        found = set(self._open().filter(pk__in=advice_ids).values_list("pk", flat=True))
        return [pk for pk in advice_ids if pk in found]

    def first_free(self, ids: list[int]) -> int | None:
        """The first of these rows that has not been decided, set aside or given to a colleague since it was listed."""
        rows = self.not_with_colleagues(self._open().filter(source_term__in=ids))
        free = set(rows.values_list("source_term", flat=True))
        return next((pk for pk in ids if pk in free), None)

    def entries(self, prediction_ids: list[int]) -> list[Entry]:
        advice = self.advice().select_related("source_term__site")
        found = advice.defer("candidates").in_bulk(prediction_ids)
        groups = self._members().filter(group_key__in=[prediction.group_key for prediction in found.values()])
        sizes = Counter(groups.values_list("group_key", flat=True))
        return [Entry(found[pk].source_term, found[pk], sizes[found[pk].group_key] or 1) for pk in prediction_ids]

    def _lines(self) -> QuerySet:
        """Every row that may be in the queue, whoever looks."""
        return QueuedRow.objects.all()

    def _open(self) -> QuerySet:
        return self._lines().filter(self._offered)

    def _members(self) -> QuerySet[Any]:
        """The rows that count towards a group."""
        return self._open()

    def _filtered(self, rows: QuerySet[Any], conditions: dict[str, Any]) -> QuerySet[Any]:
        conditions = {"site": self.site, "volume__gte": self.min_volume, **conditions}
        rows = rows.filter(**{name: value for name, value in conditions.items() if value not in (None, "")})
        if self.upload:
            rows = rows.filter(Exists(self.upload.rows.filter(source_term=OuterRef("source_term"))))
        if self._few_found is None:
            return rows.filter(has_words(self.q))
        return rows.filter(source_term__in=listed_ids(self._few_found))

    @cached_property
    def _few_found(self) -> list[int] | None:
        """A rare word is looked for in every row, so that is done once for all of a page's queries."""
        if not self.q:
            return None
        terms = SourceTerm.objects.filter(mapping__isnull=not self.is_audit).matching(self.q)
        found = list(terms.values_list("pk", flat=True)[:BATCH])
        return found if len(found) < BATCH else None

    def not_with_colleagues(self, rows: QuerySet) -> QuerySet:
        theirs = live_claims().exclude(user=self.user).values("pk")
        return rows.filter(self.outside_groups(theirs)) if self.hands_out else rows

    @cached_property
    def _offered(self) -> Q:
        """Who a row is for, and whether it was set aside."""
        if self.show == Show.ALL:
            return Q()
        noted = Note.rows.through.objects.values("sourceterm")
        notes = Note.objects.unresolved().exclude(Q(kind=Note.Kind.SKIP) & ~Q(author=self.user))
        if self.show in Note.Kind.values:
            return Q(source_term__in=noted.filter(note__in=notes.filter(kind=self.show)))
        offered = _not_among(noted.filter(note__in=notes.exclude(kind=Note.Kind.COMMENT)), "sourceterm")
        if self.show == Show.MINE:
            return offered & Q(source_term__assignment__assignee=self.user)
        if self.assignee or not self.user.can_edit:
            return offered
        if not self.site and is_limited(self.user):
            offered &= Q(site__in=editable_sites(self.user))
        return offered & self._not_assigned_elsewhere()

    def _not_assigned_elsewhere(self) -> Q:
        # Rows of someone who has left, or may no longer edit, go back to everyone.
        theirs = Assignment.objects.filter(assignee__in=list(editors().exclude(pk=self.user.pk)))
        return ~Q(Exists(theirs.filter(source_term=OuterRef("source_term"))))


def as_queued(advice: QuerySet) -> QuerySet:
    """Give predictions or findings the names that a QueuedRow has for its source term's fields."""
    return advice.annotate(site=FilteredRelation("source_term__site")).alias(
        volume=F("source_term__count"),
        upload_id=F("source_term__upload"),
        name=NAME,
        search_text=F("source_term__search_text"),
    )


def _not_among(rows: QuerySet, field: str) -> Q:
    """SQLite is quick at NOT IN. PostgreSQL is not, and would sort the whole queue before it walked an index for it."""
    if connection.vendor == "sqlite":
        return ~Q(source_term__in=rows.values(field))
    return ~Q(Exists(rows.filter(**{field: OuterRef("source_term")})))


def is_unquestioned() -> Q:
    """For a query of predictions or queued rows: those with no open flag or question."""
    questions = Note.objects.unresolved().filter(kind__in=(Note.Kind.FLAG, Note.Kind.QUESTION))
    return _not_among(Note.rows.through.objects.filter(note__in=questions), "sourceterm")


def groups_of_rows(ids: Collection[int]) -> QuerySet:
    """Their groups in either queue. The two have no key in common."""
    audited = Finding.objects.filter(source_term__in=ids).values("group_key")
    return Prediction.objects.current().filter(source_term__in=ids).values("group_key").union(audited, all=True)


def editors() -> QuerySet[User]:
    return User.objects.filter(is_active=True).exclude(role=Role.VIEWER)


def live_claims() -> QuerySet[Claim]:
    return Claim.objects.filter(expires_at__gt=timezone.now())


def doubt_about(mate: Advice, leader: Advice) -> str:
    if isinstance(mate, Prediction) and mate.reason == Reason.LEFT_OUT:
        return "unticked in the ready lane"
    # One name under two local codes is often two tests, such as urine glucose by strip and by analyser.
    code, leading_code = mate.source_term.code, leader.source_term.code
    if code and leading_code:
        return "" if code == leading_code else "another local code"
    return "" if mate.suggestion == leader.suggestion else "another suggestion"
