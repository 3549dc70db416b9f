"""The audit job: judge every mapping, raise the doubtful ones, and mark those as suspect."""

import json
import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from catalogs.bulk import batches, insert_rows
from catalogs.loinc.index import LoincIndex
from catalogs.models import ExclusionReason, LoincRelease, LoincTerm, Mapping, SourceTerm, Trust
from catalogs.progress import Progress
from predictions.engine import audit as engine
from predictions.engine import records
from predictions.engine.likeness import group_key
from predictions.engine.records import Example, Row
from predictions.engine.suggester import Suggester
from predictions.models import Policy
from predictions.services.inputs import read_rows, require_index, shipped_ranker
from predictions.services.schedule import request_training
from predictions.services.storing import short_hash
from review.evidence import options
from review.models import Cause, Finding, Ruling, Switch
from review.qa.releases import Change, CodeChange, code_changes, replacements

# A changed axis is often only a new spelling, so it is as likely harmless as not.
LEAST_RISK = {Change.REMOVED: 1.0, Change.DEPRECATED: 1.0, Change.DISCOURAGED: 0.8, Change.MEANING: 0.5}
NEW_CODE_FROM = 0.1  # the probability from which a new code is worth showing for a row that had none
MAPPING_FIELDS = ("id", "code", "trust", "upload", "exclusion_reason", "decided_at")
STORED = ("source_term_id", "mapping_id", "is_raised", "risk", "priority", "cause", "suggestion", "group_key")


class Subject(NamedTuple):
    """A mapping to judge."""

    source_term_id: int
    mapping_id: int
    volume: int
    example: Example
    lacks_code: bool  # excluded as "no suitable code"
    answered: str  # the gravest cause that a person has answered for it
    made_under: int | None  # the release that was current when a person last looked at it, unless it still is


class Judgement(NamedTuple):
    risk: float = 0.0
    cause: Cause = Cause.NONE
    suggestion: str = ""
    explanation: str = ""
    candidates: Sequence[tuple[str, float | None]] = ()


def audit_mappings(progress: Progress) -> tuple[int, int]:
    """Returns how many mappings were judged, and how many findings are open."""
    progress("Reading the mappings", 0, 0)
    started, index = timezone.now(), require_index()
    release = LoincRelease.objects.get(digest=index.digest)
    subjects = list(_subjects(release))
    coded = [subject for subject in subjects if not subject.lacks_code]
    examples = [subject.example for subject in coded]
    judgements = {
        subject.source_term_id: Judgement(
            float(found.risk), Cause[found.cause.name], found.suggestion, found.explanation, found.candidates
        )
        for subject, found in zip(
            coded, engine.audit(index, examples, ranker=shipped_ranker(), progress=progress), strict=True
        )
    }
    for subject, change in _changed_codes(coded, release):
        judgements[subject.source_term_id] = _after_change(index, subject, change, judgements[subject.source_term_id])
    uncoded = [subject for subject in subjects if subject.lacks_code and subject.made_under]
    judgements |= _second_look(index, release, uncoded, examples, progress)

    stored = 0
    for batch in batches(subjects):
        progress("Storing the findings", stored, len(subjects))
        _store([(subject, judgements.get(subject.source_term_id, Judgement())) for subject in batch], started)
        stored += len(batch)
    if _mark_suspects():
        request_training()
    return len(subjects), Finding.objects.open().count()


def _subjects(release: LoincRelease) -> Iterator[Subject]:
    """Oldest first, as the engine wants them."""
    switches = list(Switch.objects.values_list("created_at", "previous"))
    standing = Ruling.objects.filter(change__action__undone_by=None).order_by("pk")
    ruled = standing.values_list("change__source_term", "change__after__code", "answers", "change__action__created_at")
    rulings = {(pk, code): (answers, moment) for pk, code, answers, moment in ruled}
    fields = (f"mapping__{name}" for name in (*MAPPING_FIELDS, "corrected_specimen", "corrected_unit"))
    for row, values in read_rows(SourceTerm.objects.mapped().order_by("mapping_id"), "pk", "count", *fields):
        pk, volume, mapping_id, code, trust, upload, reason, decided_at, specimen, unit = values
        if trust == Trust.SUSPECT:  # or one audit's doubts would feed the next's
            trust = Trust.IMPORTED if upload else Trust.BULK
        answered, ruled_at = rulings.get((pk, code), (Cause.NONE, decided_at))
        place = bisect_right(switches, max(decided_at, ruled_at), key=lambda switch: switch[0])
        made_under = switches[place][1] if place < len(switches) and switches[place][1] != release.pk else None
        corrected = row._replace(specimen=specimen or row.specimen, unit=unit or row.unit)
        example = Example(corrected, code, records.Trust(trust))
        yield Subject(pk, mapping_id, volume, example, reason == ExclusionReason.NO_SUITABLE_CODE, answered, made_under)


def _changed_codes(subjects: Sequence[Subject], release: LoincRelease) -> Iterator[tuple[Subject, CodeChange]]:
    by_release: dict[int, list[Subject]] = defaultdict(list)
    for subject in subjects:
        if subject.made_under:
            by_release[subject.made_under].append(subject)
    for old, made in by_release.items():
        changes = code_changes((subject.example.label for subject in made), old, release)
        yield from ((subject, changes[subject.example.label]) for subject in made if subject.example.label in changes)


def _after_change(index: LoincIndex, subject: Subject, change: CodeChange, judged: Judgement) -> Judgement:
    """LOINC's own replacement is proposed if it suits the row, and otherwise whatever the models propose."""
    offered = replacements(index, subject.example.row, subject.example.label)
    words, suggestion = [change.words], judged.suggestion
    if offered and offered[0].conflicts:
        words.append(f"LOINC replaces it with {offered[0].term.code}, which conflicts with this row.")
    elif offered:
        suggestion = offered[0].term.code
        words.append(f"LOINC replaces it with {suggestion}, and no check conflicts with that.")
    candidates: dict[str, float | None] = dict.fromkeys(option.term.code for option in offered)
    candidates.update(judged.candidates)
    risk = max(judged.risk, LEAST_RISK[change.kind])
    return Judgement(risk, Cause.RELEASE, suggestion, " ".join(words), list(candidates.items()))


def _second_look(
    index: LoincIndex, release: LoincRelease, subjects: list[Subject], history: list[Example], progress: Progress
) -> dict[int, Judgement]:
    """For rows that had no suitable code: a likely one that LOINC has gained since, and that no check objects to."""
    if not subjects:
        return {}
    rows: list[Row] = [subject.example.row for subject in subjects]
    predictions = Suggester(index, history, None, shipped_ranker()).suggest(rows, progress)
    known = {
        old: set(LoincTerm.objects.filter(release=old).values_list("code", flat=True))
        for old in {subject.made_under or release.pk for subject in subjects}
    }
    judgements = {}
    for subject, prediction in zip(subjects, predictions, strict=True):
        chances, old_codes = dict(prediction.candidates), known[subject.made_under or release.pk]
        new = [code for code, chance in chances.items() if code not in old_codes and chance >= NEW_CODE_FROM]
        if suitable := [
            option.term.code for option in options(index, subject.example.row, new) if not option.conflicts
        ]:
            code, words = suitable[0], f"This row had no suitable code, and {suitable[0]} is new in {release}."
            judgements[subject.source_term_id] = Judgement(
                float(chances[code]), Cause.RELEASE, code, words, prediction.candidates
            )
    return judgements


def _store(judged: Sequence[tuple[Subject, Judgement]], started: datetime) -> None:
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
    if risk >= engine.SUSPECT_FROM and cause == Cause.NONE:
        cause = Cause.DISAGREEMENT
    is_raised = cause == Cause.RELEASE or (risk >= engine.SUSPECT_FROM and cause.is_graver_than(subject.answered))
    # The logarithm, or a slight doubt about one busy test would outrank every plain error in the rest.
    priority = risk * math.log10(10 + subject.volume)
    key = short_hash(f"audit|{group_key(subject.example.row)}")  # claimed apart from the same test's open rows
    chances = [(code, None if chance is None else round(float(chance), 4)) for code, chance in candidates]
    figures = (subject.source_term_id, subject.mapping_id, is_raised, risk, priority)
    return *figures, cause.value, suggestion, key, explanation, json.dumps(chances)


@transaction.atomic
def _mark_suspects() -> int:
    """Lower the trust of raised mappings that nobody has looked at singly, and restore the others'."""
    Policy.lock()
    raised = Finding.objects.filter(is_raised=True).exclude(cause=Cause.RELEASE, risk__lte=LEAST_RISK[Change.MEANING])
    doubted = Q(pk__in=raised.values("mapping"))
    changed = Mapping.with_past.filter(doubted, trust__in=[Trust.IMPORTED, Trust.BULK]).update(trust=Trust.SUSPECT)
    cleared = Mapping.objects.filter(~doubted, trust=Trust.SUSPECT)
    changed += cleared.filter(upload__isnull=False).update(trust=Trust.IMPORTED)
    return changed + cleared.update(trust=Trust.BULK)
