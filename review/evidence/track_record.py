"""How suggestions of each confidence have come out at a site, when a person reviewed the row individually."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from django.db.models import Exists, F, OuterRef, Q

from catalogs.models import Action, MappingChange
from mapping_workbench.common.bulk import listed_ids
from review.models import Decision

CONFIDENCE_BANDS = {0.99: "99% and over", 0.9: "90 to 98%", 0.7: "70 to 89%", 0.5: "50 to 69%", 0.0: "Under 50%"}
LATEST_ACTIONS = 500  # each costs the grid four joins


class TrackRecord(NamedTuple):
    right: int
    checked: int


def band_of(confidence: float) -> str:
    return next(label for low, label in CONFIDENCE_BANDS.items() if confidence >= low)


def track_records(site_ids: Collection[int]) -> dict[tuple[int, str], TrackRecord]:
    """By site and band. A suggestion was right if it is the row's mapping today, so a correction counts against it."""
    is_undone = Exists(Action.objects.filter(undoes=OuterRef("pk")))
    latest = Action.objects.filter(~is_undone, kind=Action.Kind.DECIDE).values("pk")[:LATEST_ACTIONS]
    # Read first, since PostgreSQL takes each action for a large one, and would go through every decision.
    changes = list(MappingChange.objects.filter(action__in=latest).values_list("pk", flat=True))
    decisions = Decision.objects.filter(
        change__in=listed_ids(changes),
        change__source_term__site__in=listed_ids(list(site_ids)),
        change__source_term__is_visible=True,
        change__source_term__mapping__isnull=False,
        prediction__suggestion__gt="",
    ).annotate(is_right=Q(prediction__suggestion=F("change__source_term__mapping__code")))
    fields = ("change__action", "change__source_term__site", "prediction__group_key", "prediction__confidence")
    # Identical rows are right or wrong together, so a test counts once, by its earliest decision.
    by_test = {
        (site, test): ((site, band_of(confidence)), is_right)
        for _, site, test, confidence, is_right in sorted(decisions.values_list(*fields, "is_right"), reverse=True)
    }
    checked = Counter(key for key, _ in by_test.values())
    right = Counter(key for key, is_right in by_test.values() if is_right)
    return {key: TrackRecord(right[key], count) for key, count in checked.items()}
