"""What an export says of who made a mapping, when and how. Only an admin's word makes that more than a remark."""

import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from django.contrib.auth.hashers import make_password
from django.db import connection
from django.utils import timezone

from catalogs.files.errors import FileError
from catalogs.files.layouts import CONFLICT, DOUBT, ORIGIN
from catalogs.mappings.suspicion import Doubt
from catalogs.models import Trust
from catalogs.models.mappings import SHOWN_TRUSTS, SUSPECT
from mapping_workbench.accounts.models import User

MAX_ORIGIN_LENGTH = 200
MAX_REASON_LENGTH = 1_000
MAX_PEOPLE = 1_000

_USER_NAME = re.compile(r"[\w.@+-]{1,150}")
_CLOCKS_DIFFER = timedelta(days=1)
_EARLIEST = datetime(1970, 1, 1, tzinfo=UTC)


class Provenance(NamedTuple):
    trust: str
    decided_by: str
    decided_at: datetime
    approved_by: str
    approved_at: datetime | None


def origin_of(details: dict[str, str], *, is_restored: bool) -> dict[str, str]:
    """What the mapping's first file said of it. Unless this file's word is restored, it may be that first one."""
    origin = {name: details.get(f"original_{name}") for name in ORIGIN}
    if not is_restored:
        origin = {name: text or details.get(name) for name, text in origin.items()}
        if details.get("approved_by"):
            origin |= {name: details.get(name) for name in ("trust", "approved_by", "approved_at")}
    return {name: text[:MAX_ORIGIN_LENGTH] for name, text in origin.items() if text}


def doubt_of(details: dict[str, str]) -> Doubt | None:
    """A doubt is taken on anyone's word. Exports of version 0.1.0 tell of one only in their trust."""
    if details.get("suspicion") not in (CONFLICT, DOUBT) and details.get("trust") != SUSPECT:
        return None
    reason = details.get("suspicion_reason") or "The file that it came from calls it suspect."
    return Doubt(details.get("suspicion") == CONFLICT, reason[:MAX_REASON_LENGTH])


def provenance_of(details: dict[str, str]) -> Provenance:
    """Raises ValueError, with the reason, for what no workbench would have exported."""
    trust, decider, approver = (details.get(name, "") for name in ("trust", "decided_by", "approved_by"))
    if trust not in SHOWN_TRUSTS:
        raise ValueError(f"its trust is not one of {', '.join(SHOWN_TRUSTS)}")
    if (trust == Trust.APPROVED) != bool(approver) or approver.lower() == decider.lower():
        raise ValueError("its trust, decided_by and approved_by do not fit together")
    if not _USER_NAME.fullmatch(decider) or (approver and not _USER_NAME.fullmatch(approver)):
        raise ValueError("its decided_by or approved_by is not a user name")
    approved_at = _moment(details, "approved_at") if approver else None
    return Provenance(trust, decider, _moment(details, "decided_at"), approver, approved_at)


def _moment(details: dict[str, str], name: str) -> datetime:
    try:
        moment = datetime.fromisoformat(details.get(name, ""))
    except ValueError:
        raise ValueError(f"its {name} is not a time such as 2025-03-31T14:05:00+00:00") from None
    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    if not _EARLIEST < moment < timezone.now() + _CLOCKS_DIFFER:
        raise ValueError(f"its {name} is in the future, or before 1970")
    return moment


class People:
    """The accounts that a file's names stand for. A name that has none gets one that cannot sign in."""

    def __init__(self) -> None:
        self._ids: dict[str, int] = {}

    def stored(self, provenance: Provenance) -> tuple[object, ...]:
        """As the database holds it."""
        trust, decider, decided_at, approver, approved_at = provenance
        trust = Trust.IMPORTED if trust == SUSPECT else trust
        time = connection.ops.adapt_datetimefield_value
        return trust, self._id(decider), time(decided_at), self._id(approver) if approver else None, time(approved_at)

    def _id(self, name: str) -> int:
        if name not in self._ids:
            if len(self._ids) >= MAX_PEOPLE:
                raise FileError(f"It names over {MAX_PEOPLE:,} people as deciding or approving.")
            absent = {"username": name, "is_active": False, "password": make_password(None)}
            self._ids[name] = User.objects.get_or_create(username__iexact=name, defaults=absent)[0].pk
        return self._ids[name]
