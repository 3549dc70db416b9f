"""How often a model has helped and hurt at each site, and the weight that follows."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import QuerySet

from catalogs.models import Action, Site, SourceTerm
from mapping_workbench.common.bulk import batches
from mapping_workbench.jobs.services import enqueue
from predictions.engine.records import Lane
from predictions.engine.second_opinion.weighing import JudgedOpinion, fit_weight, outcome_of
from predictions.models import LanguageModel, OpinionOutcome, Prediction, RowOpinion
from predictions.schedule import PREDICT
from predictions.second_opinions.schedule import request_weighing

LATEST = 500  # decisions that count at each site


class ModelRecord(NamedTuple):
    decided: int
    helped: int
    hurt: int
    weight: float


def record_at(site_id: int, model_name: str) -> ModelRecord:
    latest = _outcomes(model_name).filter(source_term__site=site_id).order_by("-pk")[:LATEST]
    outcomes = [JudgedOpinion(*fields) for fields in latest.values_list(*JudgedOpinion._fields)]
    helped, hurt = sum(each.helped for each in outcomes), sum(each.hurt for each in outcomes)
    return ModelRecord(len(outcomes), helped, hurt, fit_weight(outcomes))


def records_by_site(model_name: str) -> list[tuple[Site, ModelRecord]]:
    sites = Site.objects.filter(pk__in=_outcomes(model_name).values("source_term__site"))
    return [(site, record_at(site.pk, model_name)) for site in sites]


def record_opinion_outcomes(action: Action) -> None:
    """An outcome follows its row's mapping. Only a row that someone looked at, in Review or in the grid, has one."""
    if not RowOpinion.objects.exists():
        return
    changed = action.changes.values("source_term")
    withdrawn, _ = OpinionOutcome.objects.filter(source_term__in=changed).delete()
    decided = Prediction.objects.current().filter(
        source_term__in=changed,
        opinion__isnull=False,
        lane=Lane.TRIAGE,
        source_term__mapping__isnull=False,
        source_term__mapping__upload=None,
        source_term__mapping__inherited_from=None,
    )
    fields = ("group_key", "source_term", "opinion", "source_term__mapping__code")
    # Like rows were asked about once, so they count once.
    by_test = {key: rest for key, *rest in decided.order_by("source_term").values_list(*fields)}
    counted = _counted_tests(by_test)
    outcomes = [_outcome(*rest) for key, rest in by_test.items() if key not in counted and not rest[1]["objection"]]
    OpinionOutcome.objects.bulk_create(outcomes)
    if outcomes or withdrawn:
        request_weighing()


def predict_outdated_rows() -> int:
    """Queue the open rows whose opinion is new, has another weight by now, or has ceased to count."""
    # Read before the transaction, which keeps decisions waiting. Whoever changes any of this asks for another weighing.
    chosen, outdated = LanguageModel.get(), defaultdict(list)
    weight_at = cache(lambda site_id: record_at(site_id, chosen.name).weight)
    of_open_rows = RowOpinion.objects.filter(source_term__mapping=None, source_term__is_visible=True).order_by("pk")
    for pk, site_id, model_name, weighed_at in of_open_rows.values_list(
        "pk", "source_term__site", "model_name", "weight"
    ):
        weight = weight_at(site_id) if chosen.is_on and model_name == chosen.name else None
        if weight != weighed_at:
            outdated[weight].append(pk)
    if term_ids := list(chain(*outdated.values())):
        with transaction.atomic():
            LanguageModel.lock()
            for weight, ids in outdated.items():
                for batch in batches(ids):
                    RowOpinion.objects.filter(pk__in=batch).update(weight=weight)
            enqueue(PREDICT, term_ids=term_ids)
    return len(term_ids)


def _outcomes(model_name: str) -> QuerySet[OpinionOutcome]:
    return OpinionOutcome.objects.filter(model_name=model_name, source_term__is_visible=True)


def _counted_tests(group_keys: Iterable[str]) -> set[str]:
    with_outcome = SourceTerm.with_hidden.filter(pk__in=OpinionOutcome.objects.values("source_term"))
    counted = Prediction.objects.current().filter(source_term__in=with_outcome).values_list("group_key", flat=True)
    return {key for batch in batches(group_keys) for key in counted.filter(group_key__in=batch)}


def _outcome(term_id: int, opinion: dict[str, Any], decided: str) -> OpinionOutcome:
    outcome = outcome_of(
        opinion["suggestion_alone"], opinion["chances_alone"], opinion["choice"], decided, opinion["siblings"]
    )
    return OpinionOutcome(source_term_id=term_id, model_name=opinion["model"], **outcome._asdict())
