"""Storing the audit's judgements, and marking the doubted mappings as suspect."""

import json
import math
from collections.abc import Iterable
from datetime import datetime

from django.db import transaction
from django.db.models import Q

from catalogs.bulk import batches, insert_rows
from catalogs.models import Mapping, Trust
from predictions.engine.audit.auditor import SUSPECT_FROM
from predictions.engine.reading.same_test import group_key
from predictions.models import Policy
from predictions.services.storing import short_hash
from review.models import Cause, Finding
from review.qa.judging import LEAST_RISK, Judgement, Subject
from review.qa.releases import Change

STORED = ("source_term_id", "mapping_id", "is_raised", "risk", "priority", "cause", "suggestion", "group_key")


def store_findings(judged: Iterable[tuple[Subject, Judgement]], started: datetime) -> None:
    for batch in batches(judged):
        _store(batch, started)


def _store(judged: list[tuple[Subject, Judgement]], started: datetime) -> None:
    rows = {subject.source_term_id: _as_stored(subject, judgement) for subject, judgement in judged}
    with transaction.atomic():
        Policy.lock()
        old = Finding.objects.filter(pk__in=list(rows))
        for pk in old.filter(audited_at__gt=started).values_list("pk", flat=True):  # a later audit overtook this one
            del rows[pk]
        old.filter(audited_at__lte=started).delete()
        insert_rows(Finding, (*STORED, "explanation", "candidates"), rows.values(), audited_at=started)


def _as_stored(subject: Subject, judgement: Judgement) -> tuple[object, ...]:
    risk, cause, suggestion, explanation, candidates = judgement
    if risk >= SUSPECT_FROM and cause == Cause.NONE:
        cause = Cause.DISAGREEMENT
    is_raised = cause == Cause.RELEASE or (risk >= SUSPECT_FROM and cause.is_graver_than(subject.answered))
    # The logarithm, or a slight doubt about one busy test would outrank every plain error in the rest.
    priority = risk * math.log10(10 + subject.volume)
    key = short_hash(f"audit|{group_key(subject.example.row)}")  # claimed apart from the same test's open rows
    chances = [(code, None if chance is None else round(float(chance), 4)) for code, chance in candidates]
    figures = (subject.source_term_id, subject.mapping_id, is_raised, risk, priority)
    return *figures, cause.value, suggestion, key, explanation, json.dumps(chances)


@transaction.atomic
def mark_suspects() -> int:
    """Lower the trust of raised mappings that nobody has looked at singly, and restore the others'."""
    Policy.lock()
    raised = Finding.objects.filter(is_raised=True).exclude(cause=Cause.RELEASE, risk__lte=LEAST_RISK[Change.MEANING])
    doubted = Q(pk__in=raised.values("mapping"))
    changed = Mapping.with_past.filter(doubted, trust__in=[Trust.IMPORTED, Trust.BULK]).update(trust=Trust.SUSPECT)
    cleared = Mapping.objects.filter(~doubted, trust=Trust.SUSPECT)
    changed += cleared.filter(upload__isnull=False).update(trust=Trust.IMPORTED)
    return changed + cleared.update(trust=Trust.BULK)
