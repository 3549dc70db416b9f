"""Keeping the queue's table true. It has one line for each visible, open row that has a prediction.

The lines are a copy, because no index can span two tables. Whatever changes a row's mapping, visibility, volume or
prediction holds the row's lock and calls `requeue` before it commits, so the copy is never out of date.
"""

from collections.abc import Sequence

from django.db.models import Exists, F, OuterRef, QuerySet, Subquery, TextField, Value
from django.db.models.expressions import Combinable
from django.db.models.functions import Coalesce, Left, Upper

from catalogs.models import LoincTerm
from mapping_workbench.common.bulk import insert_selected
from predictions.engine.records import Lane, Reason
from predictions.models import LeftOutRow, Prediction
from predictions.ready_lane.spot_checks import current_verdicts
from predictions.ready_lane.withholding import IS_LEFT_OUT
from review.models import QueuedRow


def sort_key(text: Combinable | str) -> Left:
    """How the table holds a text: in capitals, and short enough for an index."""
    return Left(Upper(text), 100)


NAME = sort_key("source_term__term")
_CLASS = Subquery(LoincTerm.objects.current().filter(code=OuterRef("suggestion")).values("loinc_class"))
_COLUMNS: dict[str, Combinable] = {
    "prediction_id": F("pk"),
    "source_term_id": F("source_term"),
    "site_id": F("source_term__site"),
    "upload_id": F("source_term__upload"),
    "volume": F("source_term__count"),
    "name": NAME,
    "panel": sort_key("source_term__panel"),
    "specimen": sort_key("source_term__specimen"),
    "loinc_class": sort_key(Coalesce(_CLASS, Value(""), output_field=TextField())),
    "search_text": F("source_term__search_text"),
    **{field: F(field) for field in ("lane", "reason", "confidence", "group_key")},
}


def requeue(terms: QuerySet | Sequence[int]) -> None:
    """Rewrite only the lines that differ. Those are of rows that the caller has changed, and so has locked."""
    due = Prediction.objects.current().of_open_rows()
    is_true = Exists(due.filter(pk=OuterRef("pk"), source_term__count=OuterRef("volume")))
    QueuedRow.objects.filter(~is_true, source_term__in=terms).delete()
    missing = due.filter(~Exists(QueuedRow.objects.filter(pk=OuterRef("pk"))), source_term__in=terms)
    insert_selected(QueuedRow, list(_COLUMNS), missing.values_list(*_COLUMNS.values()))


def rows_in_wrong_lane() -> list[QuerySet[QueuedRow]]:
    """Those to predict again, since a row was left out or let in, or the floor moved. Each query has an index."""
    below_floors, left_out = current_verdicts().below_floors(), LeftOutRow.objects.values("pk")
    ready, triage = (QueuedRow.objects.filter(lane=lane) for lane in (Lane.READY, Lane.TRIAGE))
    return [
        ready.filter(source_term__in=left_out),
        *map(ready.filter, below_floors),
        triage.filter(~IS_LEFT_OUT, reason=Reason.LEFT_OUT),
        triage.filter(*(~below for below in below_floors), reason=Reason.REFUTED),
    ]
