"""Predicting open rows with the live model and today's mappings."""

from collections.abc import Sequence
from datetime import datetime

from django.db import transaction
from django.db.models import Exists, OuterRef

from catalogs.models import MappingChange, SourceTerm
from catalogs.selectors import ROW_FIELDS
from catalogs.terms.members import open_orders_holding
from mapping_workbench.common.bulk import batches
from mapping_workbench.jobs.plans import JobPart, Plan
from mapping_workbench.jobs.services import enqueue
from predictions.engine.reading.same_test import group_key
from predictions.engine.records import Row
from predictions.models import HouseRule, Prediction, UnlearnedAction
from predictions.predicting.engine_cache import engine_cache
from predictions.predicting.engine_inputs import require_index
from predictions.predicting.engine_rows import read_rows
from predictions.predicting.order_rows import with_stored_members
from predictions.predicting.runners_up import runner_up_conflicts
from predictions.predicting.storing import shared_now, store_predictions
from predictions.schedule import END_PREDICTING, PREDICT, PREDICT_PART, request_applying_rules
from predictions.second_opinions.heeding import with_opinions

PART_ROWS = 2_000  # a second or two, which is as long as a decision waits behind an upload
MOST_TO_COMPARE = 20_000  # more changes than these bear on most open rows


def plan_predictions(
    *, upload_id: int | None = None, site_id: int | None = None, term_ids: list[int] | None = None, preface: str = ""
) -> Plan:
    """For these rows, an upload's, a site's, or else every open one. Those of highest volume are ready first."""
    since = shared_now().isoformat()
    if term_ids is None:
        terms = SourceTerm.objects.open().by_volume()
        terms = terms.filter(site=site_id) if site_id else terms
        term_ids = list((terms.in_upload(upload_id) if upload_id else terms).values_list("pk", flat=True))
        if upload_id:  # its results may be the members of earlier orders
            orders = terms.orders().filter(site__uploads=upload_id).values_list("pk", flat=True)
            term_ids = list(dict.fromkeys([*term_ids, *orders]))
    parts = [JobPart(PREDICT_PART, {"term_ids": ids, "since": since}, len(ids)) for ids in batches(term_ids, PART_ROWS)]
    ending = JobPart(END_PREDICTING, {"count": len(term_ids), "preface": preface})
    return Plan([parts, [ending]], is_small=len(parts) <= 1)


def predict_rows(term_ids: Sequence[int], since: datetime) -> None:
    """Predict those that are still open, and that no other job has predicted since."""
    newer = Prediction.objects.current().filter(source_term=OuterRef("pk"), history_at__gte=since)
    terms = SourceTerm.objects.open().filter(~Exists(newer), pk__in=term_ids)
    if not terms.exists():
        return
    engine = engine_cache().engine(since)
    rows = with_stored_members({pk: row for row, (pk,) in read_rows(terms, "pk", volumes=engine.volumes)})
    rules = HouseRule.objects.in_force().filter(site__name__in={row.site for row in rows.values()})
    applied = set(rules.values_list("site", "pk"))
    alone = dict(zip(rows, engine.suggest(list(rows.values())), strict=True))
    index = require_index()
    predictions, opinions = with_opinions(index, rows, alone)
    store_predictions(
        term_ids=list(rows),
        predictions=list(predictions.values()),
        opinions=opinions,
        conflicts=runner_up_conflicts(index, rows, predictions),
        group_keys=[group_key(row) for row in rows.values()],
        version=engine.version,
        history_at=engine.history_at,
    )
    # The job that applies a rule which was made or ended meanwhile may have looked before these were stored.
    for site_id in {site_id for site_id, _ in applied ^ set(rules.values_list("site", "pk"))}:
        request_applying_rules(site_id)


def predict_like_rows() -> int:
    """Predict again the open rows that recent changes of mapping bear on. Beyond one part, another job takes over."""
    # The smallest first: a person's own choice says more about near names than one suggestion among thousands.
    sizes = dict(UnlearnedAction.objects.order_by("action__size").values_list("pk", "action__size"))
    since, is_sweeping = shared_now(), sum(sizes.values()) > MOST_TO_COMPARE
    term_ids = [] if is_sweeping or not sizes else _open_rows_affected(_changed_rows(list(sizes)))
    predict_rows(term_ids[:PART_ROWS], since)
    with transaction.atomic():
        if is_sweeping:
            enqueue(PREDICT)
        elif rest := term_ids[PART_ROWS:]:
            enqueue(PREDICT, term_ids=rest)
        for batch in batches(sizes):
            UnlearnedAction.objects.filter(pk__in=batch).delete()
    return len(term_ids[:PART_ROWS])


def _open_rows_affected(changed: list[Row]) -> list[int]:
    orders = open_orders_holding([(row.site, row.panel) for row in changed if not row.is_order])
    return list(dict.fromkeys([*engine_cache().open_rows_like(changed), *orders]))


def _changed_rows(action_ids: list[int]) -> list[Row]:
    changes = MappingChange.objects.order_by("action__size").values_list(*(f"source_term__{f}" for f in ROW_FIELDS))
    return [Row(*fields) for batch in batches(action_ids) for fields in changes.filter(action__in=batch)]
