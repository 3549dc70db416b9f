"""A question as a request in OpenAI's Chat Completions format, and the reply to one."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from predictions.engine.second_opinion.answers import NoAnswerError, SecondOpinion, answer_schema, read_answer
from predictions.engine.second_opinion.questions import INSTRUCTIONS, Question

LETTERS_PER_TOKEN = 3  # fewer than in prose: LOINC's names are full of rare words and brackets
USUAL_ANSWER_TOKENS = 70
MOST_ANSWER_TOKENS = 2_000  # leaves room for a model that reasons first


class Reply(NamedTuple):
    text: str = ""
    tokens: int = 0  # as the service counted them, or 0 if it did not
    fault: str = ""  # why there is no text

    def opinion(self, codes: Sequence[str]) -> SecondOpinion:
        if self.fault:
            raise NoAnswerError(self.fault)
        return read_answer(self.text, codes)


def request_body(question: Question, model: str, *, is_local: bool = False) -> dict[str, Any]:
    """A small local model may write on without end unless its schema stops it. Some hosted services refuse that."""
    schema = {"name": "second_opinion", "strict": True, "schema": answer_schema(question.codes, is_bounded=is_local)}
    return {
        "model": model,
        "messages": [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": question.text}],
        "response_format": {"type": "json_schema", "json_schema": schema},
        "max_completion_tokens": MOST_ANSWER_TOKENS,
    }


def estimated_tokens(question: Question) -> int:
    return (len(INSTRUCTIONS) + len(question.text)) // LETTERS_PER_TOKEN + USUAL_ANSWER_TOKENS


def read_completion(completion: Any) -> Reply:
    """`completion` is whatever JSON came back."""
    match completion:
        case {"usage": {"total_tokens": int(count) | float(count)}} if 0 < count < 2**31:
            tokens = round(count)  # a file that went through a data frame has 500.0
        case _:
            tokens = 0
    match completion:
        case {"choices": [{"finish_reason": "content_filter"}, *_]}:
            return Reply("", tokens, "The service's content filter withheld the answer.")
        case {"choices": [{"message": {"refusal": str(refusal)}}, *_]} if refusal:
            return Reply("", tokens, "The model refused to answer.")
        case {"choices": [{"finish_reason": "length"}, *_]}:
            return Reply("", tokens, "The model's reply was too long, and was cut off.")
        case {"choices": [{"message": {"content": str(text)}}, *_]}:
            return Reply(text, tokens)
    return Reply("", tokens, "The service's reply held no answer.")
