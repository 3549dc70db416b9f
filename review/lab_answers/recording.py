"""Recording the lab's answers as notes on their rows, and mapping the rows that a person ticked."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from catalogs.errors import CatalogError
from catalogs.mappings.deciding import Choice, Written, set_mappings
from catalogs.mappings.locks import lock_terms
from catalogs.models import Action, MappingChange
from catalogs.rights import may_take_back, require_edit_right
from mapping_workbench.accounts.models import User
from review.deciding.ticked_rows import MAX_TICKED, ConflictingTicksError
from review.lab_answers.preview import Effect, effects_of, repeated_answers, said_in, visible_answers, with_rows
from review.models import Decision, LabAnswer, LabReply, Note

ACCEPTANCE = "Accepted the lab's codes"


class Taken(NamedTuple):
    """An answer whose code a person takes."""

    answer_id: int
    version: int  # of its source term, as that person saw it
    confirmed: bool = False  # whether they saw that a check conflicts


class Recorded(NamedTuple):
    written: Written  # its `skipped` are the ticked rows that could not be mapped
    answers: int
    flagged: int


@transaction.atomic
def record_answers(
    *, user: User, reply: LabReply, answer_ids: Collection[int], taken: Sequence[Taken] = ()
) -> Recorded:
    """Record these answers, each once however often it is sent. Only the `taken` change a mapping, in one action."""
    ticks = {tick.answer_id: tick for tick in taken}
    if not 0 < len(ids := {*answer_ids, *ticks}) <= MAX_TICKED:
        raise CatalogError(f"Record from 1 to {MAX_TICKED} answers at a time. Nothing was saved.")
    chosen = reply.answers.filter(pk__in=ids)
    terms = lock_terms(chosen.values_list("source_term", flat=True))
    require_edit_right(user, (term.site_id for term in terms.values()))
    if chosen.count() < len(ids):
        raise CatalogError("These are not this file's answers, or it was discarded. Nothing was saved.")
    effects = effects_of(list(with_rows(visible_answers().filter(pk__in=ids))))
    written = _map(user, [effect for effect in effects if effect.answer.pk in ticks], ticks)
    fresh = {said_in(effect.answer): effect for effect in effects if not effect.is_recorded}.values()
    flagged = _write_notes(user, list(fresh), mapped=written.change_ids)
    chosen.filter(recorded_at=None, source_term__is_visible=True).update(recorded_at=timezone.now())
    repeated_answers(list(terms)).update(recorded_at=timezone.now())
    return Recorded(written, len(fresh), flagged)


@transaction.atomic
def discard_reply(*, user: User, reply: LabReply) -> None:
    """Drop the answers that were not recorded, and the file's entry if that is all of them."""
    if not may_take_back(user, reply.uploaded_by_id):
        raise PermissionDenied("Only its uploader, a QA reviewer or an admin may discard a file of answers.")
    terms = lock_terms(reply.answers.values_list("source_term", flat=True))
    require_edit_right(user, (term.site_id for term in terms.values()))
    reply.answers.filter(recorded_at=None).delete()
    LabReply.objects.filter(pk=reply.pk, answers=None).delete()


def latest_acceptance(user: User, term_ids: Sequence[int]) -> Action | None:
    """This person's latest action that gave any of these rows the lab's code, if they still have it."""
    standing = MappingChange.objects.filter(source_term__in=term_ids, source_term__mapping=F("after"))
    return Action.objects.filter(pk__in=standing.values("action"), user=user, description=ACCEPTANCE).first()


def _map(user: User, ticked: list[Effect], ticks: dict[int, Taken]) -> Written:
    choices = {
        effect.answer.source_term_id: (effect, Choice(effect.answer.source_term_id, tick.version, effect.target))
        for effect in ticked
        if effect.target and (tick := ticks[effect.answer.pk]).version == effect.answer.source_term.version
    }
    if unseen := {
        effect.answer.source_term: (choice.target.code, effect.conflicts)
        for effect, choice in choices.values()
        if effect.conflicts and not ticks[effect.answer.pk].confirmed
    }:
        raise ConflictingTicksError(unseen)
    written = set_mappings(
        user=user, choices=[choice for _, choice in choices.values()], bulk=True, description=ACCEPTANCE
    )
    Decision.objects.bulk_create(
        Decision(
            change_id=written.change_ids[pk], outcome=_outcome(effect.answer), overruled="\n".join(effect.conflicts)
        )
        for pk, (effect, _) in choices.items()
    )
    # A flag that asked someone to look at the lab's better code has had its answer.
    own_flags = LabAnswer.objects.filter(source_term__in=list(choices)).values("flag")
    Note.objects.unresolved().filter(pk__in=own_flags).update(
        answer="Took the lab's code.", resolved_by=user, resolved_at=timezone.now()
    )
    return written._replace(skipped=sorted({effect.answer.source_term_id for effect in ticked} - choices.keys()))


def _outcome(answer: LabAnswer) -> Decision.Outcome:
    return Decision.Outcome.ACCEPTED if answer.verdict == LabAnswer.Verdict.AGREE else Decision.Outcome.SEARCHED


def _write_notes(user: User, effects: list[Effect], mapped: Collection[int]) -> int:
    """Returns how many rows were flagged."""
    answered: defaultdict[int, dict[int, str]] = defaultdict(dict)  # by question, and then by row
    notes: list[tuple[LabAnswer, Note]] = []
    for effect in effects:
        answer, term_id = effect.answer, effect.answer.source_term_id
        waiting = [note for note in effect.questions if not note.resolved_at and term_id not in answered[note.pk]]
        for question in waiting:
            answered[question.pk][term_id] = str(answer)
        note = Note(kind=Note.Kind.COMMENT, text=str(answer), source_term_id=term_id, author=user)
        if effect.is_objection and term_id not in mapped:
            note.kind = Note.Kind.FLAG
        elif waiting:
            continue
        elif term_id in mapped or not (answer.text or effect.obstacle):  # nothing is left for the inbox
            note.resolved_by, note.resolved_at = user, note.created_at
        notes.append((answer, note))
    Note.objects.bulk_create(note for _, note in notes)
    Note.rows.through.objects.bulk_create(
        Note.rows.through(note_id=note.pk, sourceterm_id=note.source_term_id) for _, note in notes
    )
    flags = [LabAnswer(pk=answer.pk, flag=note) for answer, note in notes if note.kind == Note.Kind.FLAG]
    LabAnswer.objects.bulk_update(flags, ["flag"])
    for question in Note.objects.select_for_update(no_key=True).filter(pk__in=list(answered)):
        _answer_question(user, question, answered[question.pk])
    return len(flags)


def _answer_question(user: User, question: Note, answers: dict[int, str]) -> None:
    """A question about several rows is split, so that each gets its own answer and the unanswered go on waiting."""
    rows_by_answer = defaultdict(list)
    for term_id, text in answers.items():
        rows_by_answer[text].append(term_id)
    left = set(question.rows.values_list("pk", flat=True))
    asked = {field: getattr(question, field) for field in ("kind", "text", "author_id", "created_at")}
    for text, term_ids in rows_by_answer.items():
        resolution = {"answer": text, "resolved_by": user, "resolved_at": timezone.now()}
        left -= set(term_ids)
        if not left and Note.objects.unresolved().filter(pk=question.pk).update(**resolution):
            return
        Note.objects.create(source_term_id=term_ids[0], **asked, **resolution).rows.add(*term_ids)
        if left:
            question.rows.remove(*term_ids)
            if question.source_term_id not in left:
                question.source_term_id = min(left)
                question.save(update_fields=["source_term"])
