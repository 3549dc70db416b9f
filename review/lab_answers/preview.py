"""What recording each answer would do, given how its row stands now."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from catalogs.mappings.targets import Target, code_faults
from catalogs.models import EXCLUDED, ExclusionReason
from catalogs.selectors import current_index
from mapping_workbench.common.bulk import listed_ids
from predictions.models import LeftOutRow
from review.evidence.candidates import mapping_conflicts
from review.models import LabAnswer, LabReply, Note


class Effect(NamedTuple):
    answer: LabAnswer
    target: Target | None  # what a tick maps the row to. None if it cannot be ticked
    obstacle: str  # why the lab's code cannot be taken from here
    conflicts: list[str]
    questions: list[Note]  # those that it answers, resolved or not
    is_recorded: bool  # from this file, or from one that said the same

    @property
    def current_code(self) -> str:
        mapping = self.answer.source_term.mapping
        return mapping.code if mapping else ""

    @property
    def is_objection(self) -> bool:
        """Whether the lab rejects the code that the row has, or might be given in bulk."""
        disagrees = self.answer.verdict == LabAnswer.Verdict.DISAGREE
        return disagrees and self.current_code in ("", self.answer.proposed)

    @property
    def is_plain_agreement(self) -> bool:
        """Whether there is nothing to read but the row and its code."""
        answer = self.answer
        agrees = answer.verdict == LabAnswer.Verdict.AGREE
        return agrees and self.target is not None and not (answer.text or self.questions or self.conflicts)


def visible_answers() -> QuerySet[LabAnswer]:
    return LabAnswer.objects.filter(source_term__is_visible=True)


def with_rows(answers: QuerySet[LabAnswer]) -> QuerySet[LabAnswer]:
    return answers.select_related("source_term__site", "source_term__mapping__decided_by")


def visible_replies() -> QuerySet[LabReply]:
    """A file goes out of sight with the last of its rows."""
    return LabReply.objects.filter(Exists(visible_answers().filter(reply=OuterRef("pk"))))


def with_counts(replies: QuerySet[LabReply]) -> QuerySet[LabReply]:
    visible = Q(answers__source_term__is_visible=True)
    return replies.select_related("uploaded_by").annotate(
        answer_count=Count("answers", filter=visible),
        waiting_count=Count("answers", filter=visible & Q(answers__recorded_at=None)),
    )


def effects_of(answers: Sequence[LabAnswer]) -> list[Effect]:
    """Of answers that were fetched `with_rows`."""
    term_ids, index = [answer.source_term_id for answer in answers], current_index()
    others, notes = _answers_by_row(term_ids), _notes_by_row(term_ids)
    left_out = set(LeftOutRow.objects.filter(pk__in=term_ids).values_list("pk", flat=True))
    faults = code_faults(answer.wanted_code for answer in answers if answer.wanted_code)

    effects = []
    for answer in answers:
        term, obstacle = answer.source_term, ""
        twins = [other for other in others[term.pk] if said_in(other) == said_in(answer)]
        if target := _new_target(answer):
            obstacle = (
                _changed_since(answer)
                or str(faults.get(target.code, ""))
                or _contradicted(answer, others[term.pk])
                or _set_aside(answer, notes[term.pk], {twin.flag_id for twin in twins})
                or ("It was unticked in the ready lane, so decide it in Review." if term.pk in left_out else "")
            )
        target = None if obstacle else target
        effects.append(
            Effect(
                answer,
                target,
                obstacle,
                conflicts=mapping_conflicts(index, term, target) if index and target else [],
                questions=[note for note in notes[term.pk] if note.pk in answer.question_ids],
                is_recorded=_is_recorded(answer, others[term.pk], notes[term.pk]),
            )
        )
    return effects


def said_in(answer: LabAnswer) -> tuple[object, ...]:
    """Equal for an answer that was sent twice."""
    return answer.source_term_id, answer.proposed, answer.verdict, answer.better_code, answer.text


def repeated_answers(term_ids: Sequence[int]) -> QuerySet[LabAnswer]:
    """These rows' waiting answers, in any file, that say only what is recorded already."""
    notes = _notes_by_row(term_ids)
    ids = [
        answer.pk
        for term_id, answers in _answers_by_row(term_ids).items()
        for answer in answers
        if not answer.recorded_at and _is_recorded(answer, answers, notes[term_id])
    ]
    return LabAnswer.objects.filter(pk__in=listed_ids(ids))


def _answers_by_row(term_ids: Sequence[int]) -> defaultdict[int, list[LabAnswer]]:
    answers = defaultdict(list)
    for answer in LabAnswer.objects.filter(source_term__in=listed_ids(term_ids)):
        answers[answer.source_term_id].append(answer)
    return answers


def _notes_by_row(term_ids: Sequence[int]) -> defaultdict[int, list[Note]]:
    """Their flags and questions."""
    notes = defaultdict(list)
    links = Note.rows.through.objects.filter(
        sourceterm__in=listed_ids(term_ids), note__kind__in=(Note.Kind.FLAG, Note.Kind.QUESTION)
    )
    for link in links.select_related("note").order_by("note"):
        notes[link.sourceterm_id].append(link.note)
    return notes


def _is_recorded(answer: LabAnswer, others: list[LabAnswer], notes: list[Note]) -> bool:
    """The same words, such as “Yes”, may also answer a question that was asked later."""
    waiting = {note.pk for note in notes if not note.resolved_at} & set(answer.question_ids)
    twins = (other for other in others if said_in(other) == said_in(answer))
    return any(twin.recorded_at and waiting <= set(twin.question_ids) for twin in twins)


def _new_target(answer: LabAnswer) -> Target | None:
    """None if the lab names no code, or the one that the row has."""
    code, mapping = answer.wanted_code, answer.source_term.mapping
    if not code or (mapping and mapping.code == code):
        return None
    if code == EXCLUDED:
        return Target(EXCLUDED, exclusion_reason=ExclusionReason.NOT_A_TEST)
    if mapping:
        return Target(code, corrected_specimen=mapping.corrected_specimen, corrected_unit=mapping.corrected_unit)
    return Target(code)


def _changed_since(answer: LabAnswer) -> str:
    """By the code, so that an approval, or a decision that was undone, leaves a sheet good."""
    mapping = answer.source_term.mapping
    if mapping is None:
        return "It was reopened after the sheet was made." if answer.was_mapped else ""
    if answer.was_mapped and mapping.code == answer.proposed:
        return ""
    deed = "excluded it" if mapping.is_excluded else f"mapped it to {mapping.code}"
    return f"{mapping.decided_by} {deed} after the sheet was made."


def _contradicted(answer: LabAnswer, others: list[LabAnswer]) -> str:
    """The lab may correct an answer that was recorded. Sending an old file again does not make it the latest."""
    first_sent = min((other.reply_id for other in others if said_in(other) == said_in(answer)), default=answer.reply_id)
    corrected = {said_in(other) for other in others if other.recorded_at and other.reply_id < first_sent}
    for other in others:
        rejects = other.verdict == LabAnswer.Verdict.DISAGREE and other.proposed == answer.wanted_code
        if (rejects or other.wanted_code not in ("", answer.wanted_code)) and said_in(other) not in corrected:
            place = f"Line {other.line}" if other.reply_id == answer.reply_id else "Another file"
            return f"{place} answers differently. {other}"
    return ""


def _set_aside(answer: LabAnswer, notes: list[Note], own_flags: set[int | None]) -> str:
    for note in notes:
        if not note.resolved_at and note.pk not in answer.question_ids and note.pk not in own_flags:
            return "It is flagged." if note.kind == Note.Kind.FLAG else "It waits for the answer to a later question."
    return ""
