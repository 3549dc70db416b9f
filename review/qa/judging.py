"""Judging the stored mappings: by the engine, and by what LOINC has changed since each was made."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from catalogs.loinc.index import LoincIndex
from catalogs.models import ExclusionReason, LoincRelease, LoincTerm, SourceTerm, Trust
from mapping_workbench.common.arrays import Arrays
from predictions.engine import records
from predictions.engine.audit.auditor import Auditor
from predictions.engine.records import Example, Row
from predictions.engine.suggester import Suggester
from predictions.services.inputs import read_rows, shipped_ranker
from predictions.services.storing import shared_now
from review.evidence import options
from review.models import Cause, Ruling, Switch
from review.qa.releases import Change, CodeChange, code_changes, replacements

# A changed axis is often only a new spelling, so it is as likely harmless as not.
LEAST_RISK = {Change.REMOVED: 1.0, Change.DEPRECATED: 1.0, Change.DISCOURAGED: 0.8, Change.MEANING: 0.5}
NEW_CODE_FROM = 0.1  # the probability from which a new code is worth showing for a row that had none
MAPPING_FIELDS = ("id", "code", "trust", "upload", "exclusion_reason", "decided_at")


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


class Judge:
    """Today's mappings, ready to be judged a share at a time."""

    def __init__(self, index: LoincIndex) -> None:
        self.read_at = shared_now()
        self._index, self._release = index, LoincRelease.objects.get(digest=index.digest)
        subjects = list(_subjects(self._release))
        self._coded = [subject for subject in subjects if not subject.lacks_code]
        self._uncoded = [subject for subject in subjects if subject.lacks_code]
        self._examples = [subject.example for subject in self._coded]
        self.auditor = Auditor(index, self._examples, ranker=shipped_ranker())

    def share(self, fold: int, share: int, shares: int, adaptations: Arrays) -> Iterable[tuple[Subject, Judgement]]:
        subjects, judgements = [], {}
        for findings in self.auditor.judge(self.auditor.places(fold, share, shares), fold, adaptations):
            for place, found in findings.items():
                subjects.append(subject := self._coded[place])
                judgements[subject.source_term_id] = Judgement(
                    float(found.risk), Cause[found.cause.name], found.suggestion, found.explanation, found.candidates
                )
        for subject, change in _changed_codes(subjects, self._release):
            pk = subject.source_term_id
            judgements[pk] = _after_change(self._index, subject, change, judgements[pk])
        return zip(subjects, judgements.values(), strict=True)

    def uncoded(self) -> Iterable[tuple[Subject, Judgement]]:
        """The rows that were excluded for want of a suitable code."""
        older = [subject for subject in self._uncoded if subject.made_under]
        judgements = _second_look(self._index, self._release, older, self._examples)
        return ((subject, judgements.get(subject.source_term_id, Judgement())) for subject in self._uncoded)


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
    """LOINC's own replacement is proposed if it suits the row, and otherwise the likeliest code that does."""
    offered = replacements(index, subject.example.row, subject.example.label)
    words, suggestion = [change.words], judged.suggestion
    if offered and offered[0].conflicts:
        others = options(index, subject.example.row, [code for code, _ in judged.candidates])
        suggestion = next((option.term.code for option in others if not option.conflicts), "")
        words.append(f"LOINC replaces it with {offered[0].term.code}, which conflicts with this row.")
    elif offered:
        suggestion = offered[0].term.code
        words.append(f"LOINC replaces it with {suggestion}, and no check conflicts with that.")
    candidates: dict[str, float | None] = dict.fromkeys(option.term.code for option in offered)
    candidates.update(judged.candidates)
    risk = max(judged.risk, LEAST_RISK[change.kind])
    return Judgement(risk, Cause.RELEASE, suggestion, " ".join(words), list(candidates.items()))


def _second_look(
    index: LoincIndex, release: LoincRelease, subjects: list[Subject], history: list[Example]
) -> dict[int, Judgement]:
    """For rows that had no suitable code: a likely one that LOINC has gained since, and that no check objects to."""
    if not subjects:
        return {}
    rows: list[Row] = [subject.example.row for subject in subjects]
    predictions = Suggester(index, history, None, shipped_ranker()).suggest(rows)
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
