"""What the review queue and the audit queue share, which lets one screen draw both."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from django.db import connection
from django.db.models import Exists, F, FilteredRelation, OuterRef, Q, QuerySet, TextChoices
from django.utils import timezone

from catalogs.files.kinds import ORDER
from catalogs.models import Site, SourceTerm, Upload
from catalogs.models.sources import has_trigram, has_words
from catalogs.rights import editable_sites, is_limited
from mapping_workbench.accounts.models import Role, User
from mapping_workbench.common.bulk import BATCH, listed_ids
from predictions.engine.reading.result_form import result_scale
from predictions.engine.records import Reason
from predictions.models import Prediction
from review.models import Claim, Finding, Note
from review.queue.table import NAME

MAX_GROUP = 100  # rows decided at once; the rest of a larger group comes up later
MOST_LISTED = 1_000  # more rows are found sooner by a search index than by a list of their ids
BY_VOLUME = ("-volume", "source_term_id")

Advice = Prediction | Finding  # what the engine says of an open row, or of a mapped one


class Show(TextChoices):
    TO_DO = "", "My queue"
    MINE = "mine", "Assigned to me"
    SKIPPED = "skip", "Skipped by me"
    FLAGGED = "flag", "Flagged"
    ASKED = "question", "Waiting for the lab"
    ALL = "all", "Everyone's rows"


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
class Queue(ABC):
    """The rows that a person is offered, under their filters."""

    purpose: ClassVar[str]  # completes "12 to …" on the screen
    holds_mappings: ClassVar[bool]  # its rows have a code to show, and to keep

    user: User
    q: str = ""
    site: Site | None = None
    upload: Upload | None = None
    kind: str = ""
    min_volume: int | None = None
    assignee: User | None = None
    show: str = Show.TO_DO
    sort: str = ""

    @abstractmethod
    def advice(self) -> QuerySet: ...

    @abstractmethod
    def advice_on(self, term: SourceTerm, shown: int | None = None) -> Advice | None:
        """The row's current advice, or the one that a page showed."""

    @abstractmethod
    def matching(self) -> QuerySet:
        """The undecided rows that pass the filters, in order. Each has its advice's id."""

    @abstractmethod
    def lane_sizes(self) -> dict[str, int]: ...

    @abstractmethod
    def group(self, prediction: Advice) -> list[Mate]: ...

    @abstractmethod
    def _searched(self) -> QuerySet:
        """The ids of the source terms that may be in the queue, from a table that has their `search_text`."""

    def _lines(self) -> QuerySet:
        """Every row that may be in the queue, whoever looks."""
        return self.advice()

    def _open(self) -> QuerySet:
        """The undecided rows that are offered to this person."""
        return self._offered_lines.all()

    @cached_property
    def _offered_lines(self) -> QuerySet:
        """Built once, since its subqueries take longer to build than to run."""
        return self._lines().filter(self._offered)

    @property
    def hands_out(self) -> bool:
        """Whether the rows are work for this person alone. Whoever only looks keeps nothing from anyone."""
        return self.user.can_edit and self.show != Show.ALL and self.assignee in (None, self.user)

    def outside_groups(self, keys: QuerySet) -> Q:
        """Leaving rows out by id lets a list be read from indexes alone."""
        return _not_among(self._lines().filter(group_key__in=keys), "source_term")

    def rows(self) -> QuerySet:
        """The matching rows, less those that a colleague has in hand."""
        return self.not_with_colleagues(self.matching())

    def first(self, rows: QuerySet, size: int) -> list[tuple[int, str]]:
        """The id and group of the first of these matching rows."""
        return list(rows.values_list("pk", "group_key")[:size])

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

    def _members(self) -> QuerySet[Any]:
        """The rows that count towards a group."""
        return self._open()

    def _filtered(self, rows: QuerySet[Any], conditions: dict[str, Any]) -> QuerySet[Any]:
        conditions = {"site": self.site, "volume__gte": self.min_volume, **conditions}
        rows = rows.filter(**{name: value for name, value in conditions.items() if value not in (None, "")})
        if self.upload:
            rows = rows.filter(Exists(self.upload.rows.filter(source_term=OuterRef("source_term"))))
        if self.kind:  # orders are the few, and have an index of their own
            orders = SourceTerm.with_hidden.filter(kind=ORDER)
            rows = rows.filter(Q(source_term__in=orders) if self.kind == ORDER else _not_among(orders, "pk"))
        found, is_indexed = self._few_found, connection.vendor == "postgresql" and has_trigram(self.q)
        if found is None or (is_indexed and len(found) > MOST_LISTED):
            return rows.filter(has_words(self.q))
        return rows.filter(source_term__in=listed_ids(found))

    @cached_property
    def _few_found(self) -> list[int] | None:
        """A rare word is looked for in every row, so that is done once for all of a page's queries."""
        if not self.q:
            return None
        found = list(self._searched().filter(has_words(self.q))[:BATCH])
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
        return Q()  # only an open row has an assignment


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
    if len({_result_scale(each.source_term) for each in (mate, leader)} - {0}) > 1:
        return "another kind of result"
    # One name under two local codes is often two tests, such as urine glucose by strip and by analyser.
    code, leading_code = mate.source_term.code, leader.source_term.code
    if code and leading_code:
        return "" if code == leading_code else "another local code"
    return "" if mate.suggestion == leader.suggestion else "another suggestion"


def _result_scale(term: SourceTerm) -> int:
    return result_scale(*((term.traits or {}).get(role, "") for role in ("result_type", "answers", "reference_range")))
