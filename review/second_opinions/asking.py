"""The job that asks a service, and starting, stopping and trying it."""

import time
from collections import Counter
from collections.abc import Iterable

from django.core.exceptions import PermissionDenied
from django.db import transaction

from catalogs.errors import CatalogError
from catalogs.models import Site
from catalogs.rights import editable_site_ids, is_limited, require_admin, require_edit_right
from catalogs.selectors import current_index
from mapping_workbench.accounts.models import User
from mapping_workbench.common.bulk import batches
from mapping_workbench.common.counting import count_of
from mapping_workbench.common.progress import Progress
from mapping_workbench.jobs.models import ACTIVE_STATES, Job
from mapping_workbench.jobs.registry import JobError
from mapping_workbench.jobs.services import enqueue
from predictions.engine.second_opinion.answers import NoAnswerError
from predictions.engine.second_opinion.questions import Question
from predictions.language_model.chat import Reply
from predictions.language_model.service import BusyError, Connection, ServiceError
from predictions.language_model.sitting import BUDGET_SPENT, TESTS_TOGETHER, Sitting
from predictions.models import LanguageModel
from predictions.second_opinions.schedule import ASK, request_weighing
from predictions.second_opinions.settings import count_tokens, end_asking, require_on, service_of, tokens_left
from review.second_opinions.answers import record_replies, unanswered_questions
from review.second_opinions.backlog import Backlog
from review.second_opinions.questions import made_up_question

SUBJECT = "second opinion"
WEIGH_EVERY = 15  # seconds, so that reviewers see answers soon and the predicting worker is mostly free
NO_BUDGET = "This month's budget is spent. An admin can raise it."
NOTHING_WAITING, ALL_KNOWN = "There is nothing to ask about.", "Earlier answers covered all of these rows."


def backlog_for(user: User, site: Site | None, *, of_findings: bool) -> Backlog:
    """What this person may have asked: one site's tests, or else those of every site that they may edit."""
    require_edit_right(user, [site.pk] if site else [])
    if of_findings and not user.can_approve:
        raise PermissionDenied("Only a QA reviewer or an admin may ask about findings.")
    return backlog_seen_by(user, site, of_findings=of_findings)


def backlog_seen_by(user: User, site: Site | None, *, of_findings: bool) -> Backlog:
    own = sorted(editable_site_ids(user)) if is_limited(user) else None
    return Backlog(LanguageModel.get().name, [site.pk] if site else own, of_findings)


def latest_asking() -> Job | None:
    return Job.objects.filter(subject=SUBJECT).first()


@transaction.atomic
def request_asking(*, user: User, site: Site | None = None, of_findings: bool = False) -> Job:
    backlog = backlog_for(user, site, of_findings=of_findings)
    LanguageModel.lock()  # so that a second click sees the first one's job
    service_of(chosen := require_on())
    if Job.objects.filter(kind=ASK, state__in=ACTIVE_STATES).exists():
        raise CatalogError("The model is being asked already. Wait for that to end, or stop it.")
    if not tokens_left(chosen):
        raise CatalogError(NO_BUDGET)
    return enqueue(ASK, user=user, subject=SUBJECT, site_ids=backlog.site_ids, of_findings=of_findings)


def may_stop(user: User, job: Job) -> bool:
    """Someone who is limited to some sites may stop only what is asked about those."""
    if not is_limited(user) or job.created_by_id == user.pk:
        return user.can_edit
    site_ids = job.arguments["site_ids"]
    return site_ids is not None and set(site_ids) <= editable_site_ids(user)


def stop_asking(*, user: User) -> None:
    require_edit_right(user)
    if not all(may_stop(user, job) for job in Job.objects.filter(kind=ASK, state__in=ACTIVE_STATES)):
        raise PermissionDenied("The model is being asked about sites that you may not edit, so you cannot stop it.")
    end_asking(f"{user} stopped it. The answers so far are kept.")


def ask(progress: Progress, site_ids: list[int] | None, *, of_findings: bool) -> str:
    try:
        service = service_of(chosen := require_on())
    except CatalogError as error:
        raise JobError(str(error)) from error
    if not (index := current_index()):
        raise JobError("Load a LOINC release first.")
    backlog = Backlog(chosen.name, site_ids, of_findings)
    if not (tests := backlog.most_urgent()):
        return NOTHING_WAITING
    run = _Run(progress, chosen.name, len(tests))
    try:
        with Sitting(service, tokens_left(chosen), run.keep, run.wait) as sitting:
            for together in batches(tests, TESTS_TOGETHER):
                tried: set[Question] = set()
                done_after = run.done + len(together)
                while not sitting.stopped and (
                    questions := [q for q in unanswered_questions(index, chosen, backlog, together) if q not in tried]
                ):
                    sitting.ask(questions)
                    tried.update(questions)
                if sitting.stopped:
                    break
                run.done = done_after
    finally:
        request_weighing()
    faults = [fault for fault in run.faults if fault not in sitting.stopped]  # said once
    spent = f" {summary(run.answered, faults)} It took {count_of(run.tokens, 'token')}." if run.tokens else ""
    if sitting.stopped == BUDGET_SPENT:
        return f"{spent} {NO_BUDGET}".lstrip()
    if sitting.stopped:
        raise JobError(f"{sitting.stopped} The workbench's own suggestions stand.{spent}")
    return spent.lstrip() or ALL_KNOWN


def summary(answered: int, faults: Iterable[str]) -> str:
    missed = (f" No answer to {count_of(count, 'question')}: {fault}" for fault, count in Counter(faults).most_common())
    return f"The model answered {count_of(answered, 'question')}.{''.join(missed)}"


class _Run:
    """Keeps one job's replies, and reports on it."""

    def __init__(self, progress: Progress, model_name: str, total: int) -> None:
        self._progress, self._model_name, self._total = progress, model_name, total
        self.done = self.answered = self.tokens = 0
        self.faults: list[str] = []
        self._weighed_at = time.monotonic()

    def keep(self, question: Question, reply: Reply) -> None:
        count_tokens(reply.tokens)
        answered, faults, _ = record_replies(self._model_name, [(question.id, reply)])
        self.done += not question.is_follow_up
        self.answered += answered
        self.faults += faults
        self.tokens += reply.tokens

    def wait(self, seconds: float) -> None:
        """Reporting is also how the job finds that it was stopped."""
        if time.monotonic() > self._weighed_at + WEIGH_EVERY:
            request_weighing()
            self._weighed_at = time.monotonic()
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            self._progress(f"The service is busy. Going on in {left:.0f} s.", self.done, self._total)
            time.sleep(min(left, 1))
        missed = f", and no answer to {count_of(len(self.faults), 'question')}" if self.faults else ""
        stage = f"Asking the model: {count_of(self.tokens, 'token')} so far{missed}."
        self._progress(stage, self.done, self._total)


def try_service(*, user: User) -> str:
    """Ask one made-up question, also while second opinions are off. Returns what to tell the admin."""
    require_admin(user)
    if not (chosen := LanguageModel.get()).address or not chosen.name:
        raise CatalogError("The test needs the service's address and a model.")
    question, connection = made_up_question(), Connection(service_of(chosen))
    started = time.monotonic()
    try:
        reply = connection.ask(question)
        count_tokens(reply.tokens)
        opinion = reply.opinion(question.codes)
    except (ServiceError, BusyError, NoAnswerError) as error:
        raise CatalogError(f"The test failed. {error}") from None
    finally:
        connection.close()
    verdict = "rightly" if opinion.choice == question.codes[1] else "wrongly, so expect little of this model"
    seconds = time.monotonic() - started
    return f"The service works. In {seconds:.1f} s it answered a made-up question about sodium {verdict}."
