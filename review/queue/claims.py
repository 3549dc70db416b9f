"""Handing out work, so that two people are not given the same row.

A claim only steers the queue. What keeps a decision from being overwritten is the source term's version.
"""

from collections.abc import Collection
from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from mapping_workbench.accounts.models import User
from mapping_workbench.common.bulk import batches, insert_rows
from review.models import Claim
from review.queue.base import Entry, Queue, groups_of_rows, live_claims

LEASE = timedelta(minutes=10)
FRESH = LEASE * 0.8  # a claim with this long to run is not renewed
BATCH = 30  # groups
WINDOW = 300  # rows read to find a batch of groups
ATTEMPTS = 20


def hand_out(queue: Queue, *, besides: Collection[int] = ()) -> list[Entry]:
    """The next groups of the queue that nobody has in hand, now claimed. `besides` are rows already on the page."""
    if queue.user.can_edit:
        release(queue.user, keeping=besides)  # finished groups go now, which spares each decision a write
    rows = queue.matching()
    if queue.hands_out:
        rows = rows.filter(queue.outside_groups(live_claims().values("pk")))
    if besides:
        rows = rows.filter(queue.outside_groups(groups_of_rows(besides)))
    for _ in range(ATTEMPTS):
        leaders: dict[str, int] = {}
        for pk, key in queue.first(rows, WINDOW):
            leaders.setdefault(key, pk)
        if not leaders:
            break
        for wanted in batches(leaders, BATCH):  # colleagues who ask at the same moment each get the next
            won = claim(queue.user, wanted) if queue.hands_out else set(wanted)
            # A colleague may have claimed, decided and given back a group since the window was read.
            if ids := queue.still_open([leaders[key] for key in wanted if key in won]):
                return queue.entries(ids)
    return []


@transaction.atomic
def claim(user: User, group_keys: Collection[str]) -> set[str]:
    """Take those of the groups that are free, and renew the rest of this person's. Returns the ones now theirs."""
    now = timezone.now()
    Claim.objects.filter(expires_at__lte=now).delete()
    Claim.objects.filter(user=user).update(expires_at=now + LEASE)
    _take_free(user, group_keys)
    return set(Claim.objects.filter(user=user).values_list("pk", flat=True)).intersection(group_keys)


def claim_only(queue: Queue, group_keys: Collection[str]) -> None:
    """For a page that lists these groups. They take the place of those that the person had."""
    if queue.hands_out:
        with transaction.atomic():
            Claim.objects.filter(Q(user=queue.user) | Q(expires_at__lte=timezone.now())).delete()
            _take_free(queue.user, group_keys)


def _take_free(user: User, group_keys: Collection[str]) -> None:
    keys = [(key,) for key in sorted(set(group_keys))]
    insert_rows(Claim, ["group_key"], keys, ignore_conflicts=True, user=user, expires_at=timezone.now() + LEASE)


def hold(queue: Queue, group_key: str) -> User | None:
    """Keep the group on screen claimed. Returns the colleague who has it instead, if any."""
    held = live_claims().select_related("user").filter(pk=group_key).first()
    if held and held.user != queue.user:
        return held.user
    # Most steps find a fresh claim, and so need not wait for the database's write lock.
    if queue.hands_out and (not held or held.expires_at < timezone.now() + FRESH):
        claim(queue.user, [group_key])
    return None


def renew(user: User) -> None:
    """Keep what this person has in hand, since they are still at work on it."""
    if Claim.objects.filter(user=user, expires_at__lt=timezone.now() + FRESH).exists():
        Claim.objects.filter(user=user).update(expires_at=timezone.now() + LEASE)


def release(user: User, *, keeping: Collection[int] = ()) -> None:
    """Give back this person's groups, but for those of some rows."""
    theirs = Claim.objects.filter(user=user)
    (theirs.exclude(pk__in=groups_of_rows(keeping)) if keeping else theirs).delete()


def release_rows(user: User, ids: Collection[int]) -> None:
    Claim.objects.filter(user=user, pk__in=groups_of_rows(ids)).delete()
