"""Downloading questions and uploading their answers, for a network with no way out."""

from collections.abc import Iterator
from itertools import chain
from typing import IO

from catalogs.errors import CatalogError
from catalogs.exports.formats import Download
from catalogs.loinc.index import LoincIndex
from catalogs.models import Site
from catalogs.rights import require_edit_right
from catalogs.selectors import current_index
from mapping_workbench.accounts.models import User
from mapping_workbench.common.bulk import batches
from mapping_workbench.common.counting import count_of
from predictions.engine.second_opinion.questions import Question
from predictions.language_model import batch_files
from predictions.language_model.sitting import TESTS_TOGETHER
from predictions.models import AskedQuestion, LanguageModel, RowOpinion
from predictions.second_opinions.schedule import request_weighing
from predictions.second_opinions.settings import count_tokens, require_on, tokens_left
from review.second_opinions.answers import record_replies, unanswered_questions
from review.second_opinions.asking import ALL_KNOWN, NO_BUDGET, NOTHING_WAITING, backlog_for, summary
from review.second_opinions.backlog import Backlog

MOST_DOWNLOADED = 2_000  # questions, which take about 15 seconds to write


def questions_download(*, user: User, site: Site | None = None, of_findings: bool = False) -> Download:
    """The most urgent unanswered questions that the month's budget has room for."""
    backlog, chosen = backlog_for(user, site, of_findings=of_findings), require_on()
    if not (index := current_index()) or not (tests := backlog.most_urgent(MOST_DOWNLOADED)):
        raise CatalogError(NOTHING_WAITING)
    questions = batch_files.within_budget(_questions(index, chosen, backlog, tests), tokens_left(chosen))
    if not (first := next(questions, None)):
        raise CatalogError(NO_BUDGET if backlog.size() else ALL_KNOWN)
    lines = batch_files.question_lines(chain([first], questions), chosen.name)
    return Download("questions.jsonl", "application/jsonl", (line.encode() for line in lines))


def _questions(index: LoincIndex, chosen: LanguageModel, backlog: Backlog, tests: list[str]) -> Iterator[Question]:
    written: set[str] = set()  # a batch refuses an id that comes twice
    try:
        for together in batches(tests, TESTS_TOGETHER):
            for question in unanswered_questions(index, chosen, backlog, together):
                if question.id not in written:
                    written.add(question.id)
                    yield question
    finally:
        request_weighing()  # some rows may have been given earlier answers


def upload_answers(*, user: User, file: IO[bytes]) -> str:
    """Returns what to tell the person. A file that is uploaded again changes nothing."""
    require_edit_right(user)
    chosen = require_on()
    try:
        replies = batch_files.read_replies(file)
    except batch_files.AnswersFileError as error:
        raise CatalogError(f"{error} Nothing was saved.") from error
    asked = AskedQuestion.objects.filter(model_name=chosen.name).values_list("question_id", "source_term__site")
    known = [pair for batch in batches(replies) for pair in asked.filter(question_id__in=batch)]
    if not known:
        raise CatalogError(
            f"These are answers to other questions than those downloaded here for {chosen.name}. Nothing was saved."
        )
    require_edit_right(user, [site_id for _, site_id in known])
    ids = sorted({question_id for question_id, _ in known})
    answered, faults, tokens = record_replies(chosen.name, [(key, replies[key]) for key in ids])
    count_tokens(tokens)
    request_weighing()
    report = [summary(answered, faults)] if answered or faults else []
    if repeated := len(ids) - answered - len(faults):
        report.append(f"Already here: {count_of(repeated, 'answer')}.")
    if refused := len(replies) - len(ids):
        report.append(f"Refused, as being to other questions: {count_of(refused, 'answer')}.")
    if RowOpinion.objects.filter(model_name=chosen.name, source_term__mapping=None).exclude(search="").exists():
        report.append("Where it said “none of these”, a second question is now waiting. Download the questions again.")
    return " ".join(report)
