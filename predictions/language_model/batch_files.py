"""Questions and answers as files in OpenAI's batch format, for a network with no way out."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO, Any

from catalogs.files.decoding import encoding_of, text_lines
from catalogs.files.errors import FileError
from predictions.engine.second_opinion.questions import Question
from predictions.language_model.chat import Reply, estimated_tokens, read_completion, request_body

MOST_QUESTIONS = 50_000  # in one file, as OpenAI allows


class AnswersFileError(Exception):
    """The message is for the user."""


def within_budget(questions: Iterable[Question], budget: float) -> Iterator[Question]:
    """As many of the first as one file and the budget have room for."""
    for question in islice(questions, MOST_QUESTIONS):
        if (budget := budget - estimated_tokens(question)) < 0:
            return
        yield question


def question_lines(questions: Iterable[Question], model: str) -> Iterator[str]:
    for question in questions:
        body = request_body(question, model)
        request = {"custom_id": question.id, "method": "POST", "url": "/v1/chat/completions", "body": body}
        yield json.dumps(request, separators=(",", ":")) + "\n"


def read_replies(file: IO[bytes]) -> dict[str, Reply]:
    """By the id of their question."""
    replies: dict[str, Reply] = {}
    try:
        for number, line in enumerate(text_lines(file, encoding_of(file)), 1):
            if line.strip():
                add_reply(replies, *_read_line(line, number))
            if len(replies) > 2 * MOST_QUESTIONS:  # each may have had a second question
                raise AnswersFileError(f"The file has more than {2 * MOST_QUESTIONS:,} answers.")
    except FileError as error:
        raise AnswersFileError("The file is not lines of text. Use the batch's output file as it came.") from error
    if not replies:
        raise AnswersFileError("The file is empty.")
    return replies


def add_reply(replies: dict[str, Reply], question_id: str, reply: Reply) -> None:
    """Of two replies to one question the later stands, unless it is a failure."""
    if not reply.fault or question_id not in replies:
        replies[question_id] = reply


def _read_line(line: str, number: int) -> tuple[str, Reply]:
    try:
        result: Any = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise AnswersFileError(f"Line {number:,} is not JSON. Use the batch's output file as it came.") from error
    match result:
        case {"custom_id": str(question_id), "response": {"status_code": int(status)}} if status != 200:
            return question_id, Reply(fault=f"The service turned the question down, with status {status}.")
        case {"custom_id": str(question_id), "response": {"body": completion}}:
            return question_id, read_completion(completion)
        case {"custom_id": str(question_id), "error": failure} if failure:
            return question_id, Reply(fault="The batch did not answer the question.")
        case {"custom_id": str(), "body": _}:
            raise AnswersFileError("This is a file of questions. Use the file that the batch gave back.")
    raise AnswersFileError(f"Line {number:,} is not a line of a batch's output: it needs a custom_id and a response.")
