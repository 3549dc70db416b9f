"""A batch command's second opinions: from a service, or through files of questions and answers."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from catalogs.files.reader import Record
from catalogs.loinc.index import LoincIndex
from mapping_workbench.common.bulk import batches
from mapping_workbench.common.progress import Progress
from mapping_workbench.folders import cache_folder
from predictions.engine.consultation import heed, is_worth_asking, urgency
from predictions.engine.reading.same_test import group_key
from predictions.engine.records import EXCLUDED, Prediction, Row
from predictions.engine.second_opinion.questions import (
    MOST_PANEL_MATES,
    NONE,
    NOT_A_TEST,
    Question,
    Subject,
    write_question,
)
from predictions.engine.second_opinion.weighing import STARTING_WEIGHT
from predictions.engine.suggester import Suggester
from predictions.language_model import batch_files
from predictions.language_model.chat import Reply, estimated_tokens
from predictions.language_model.context import is_personal
from predictions.language_model.reply_cache import ReplyCache
from predictions.language_model.rounds import RepliesTo, Result, consult
from predictions.language_model.service import DEFAULT_TIMEOUT, Service, ServiceError
from predictions.language_model.sitting import DEFAULT_BUDGET, TESTS_TOGETHER, Sitting
from predictions.management import output_files

KEY_VARIABLE = "WORKBENCH_LLM_KEY"  # not an argument, which others on the machine could read
COLUMNS = ("model_choice", "model_reason", "question_for_lab", "model_note")

Rounds = Callable[[Sequence[Subject], Sequence[Question], RepliesTo], list[Result]]


def add_arguments(parser: CommandParser) -> None:
    add = parser.add_argument_group("a language model's second opinion").add_argument
    add("--llm-address", metavar="URL", help=f"of an OpenAI-compatible service. Its key is read from {KEY_VARIABLE}")
    add("--llm-model", default="", metavar="NAME")
    add("--llm-budget", type=int, metavar="TOKENS", help=f"for this run; {DEFAULT_BUDGET:,} with a service")
    add("--llm-timeout", type=float, default=DEFAULT_TIMEOUT, metavar="SECONDS", help="for each answer")
    add(
        "--llm-weight",
        type=float,
        default=STARTING_WEIGHT,
        metavar="0..1",
        help="as the workbench's Model page gives it",
    )
    add("--llm-context", action="append", default=[], metavar="HEADING", help="a further column that may be sent")
    add("--laboratory", default="", metavar="TEXT", help="its kind and country, such as 'a rural clinic in Canada'")
    add("--questions", type=Path, metavar="FILE", help="write the unanswered questions, in OpenAI's batch format")
    add("--answers", type=Path, action="append", default=[], metavar="FILE", help="read that batch's output")


def wanted_by(options: Mapping[str, Any], header: Sequence[str], say: Callable[[str], None]) -> "SecondOpinions | None":
    if options["llm_address"] is not None or options["questions"] or options["answers"]:
        return SecondOpinions(options, header, say)
    if options["llm_model"]:
        raise CommandError("--llm-model needs --llm-address, or --questions.")
    return None


class SecondOpinions:
    """It checks the options as it is made, before the long work."""

    def __init__(self, options: Mapping[str, Any], header: Sequence[str], say: Callable[[str], None]) -> None:
        self._options, self._say = options, say
        if not 0 <= options["llm_weight"] <= 1:
            raise CommandError("--llm-weight must be from 0 to 1.")
        if not 0 < options["llm_timeout"] <= 3600 or (options["llm_budget"] or 0) < 0:
            raise CommandError("--llm-timeout must be up to 3600 seconds, and --llm-budget cannot be negative.")
        output_files.check_output(options["output"], options["answers"])
        if options["questions"]:
            if options["questions"].resolve() == options["output"].resolve():
                raise CommandError("--questions and --output must be different files.")
            others = [options["input"], options["loinc"], options["ranker"], *options["history"], *options["answers"]]
            output_files.check_output(options["questions"], filter(None, others))
            _refuse_to_replace_answers(options["questions"])
        self._context = {heading: _context_position(heading, header) for heading in options["llm_context"]}
        self._service = _service(options)
        self._given = _read_answers(options["answers"])
        self._put: set[str] = set()  # the ids of this run's questions

    def weigh(
        self,
        index: LoincIndex,
        suggester: Suggester,
        records: Mapping[Row, Record],
        predictions: dict[Row, Prediction],
        progress: Progress,
    ) -> tuple[dict[Row, Prediction], dict[Row, tuple[str, ...]]]:
        """The predictions with the opinions weighed in, and the cells of COLUMNS for the rows that were asked about."""
        tests = _tests_by_urgency(records, predictions)
        subjects = self._subjects([rows[0] for rows in tests], records, suggester)
        questions = [
            write_question(index, subject, [each.code for each in predictions[subject.row].candidates])
            for subject in subjects
        ]
        results = self._consult(partial(consult, index, suggester), subjects, questions, progress)
        weighed = dict(predictions)
        cells: dict[Row, tuple[str, ...]] = {}
        for rows, (opinion, fault, _) in zip(tests, results, strict=True):
            for row in rows:
                cells[row] = ("", "", "", fault)
                if opinion:
                    weighed[row], choice, objection = heed(
                        index, row, predictions[row], opinion.choice, self._options["llm_weight"]
                    )
                    named = {"": NONE, EXCLUDED: NOT_A_TEST}.get(choice, choice)
                    cells[row] = (named, opinion.reason, opinion.question, objection or fault)
        changed = sum(weighed[row].suggestion != predictions[row].suggestion for row in cells)
        answered = sum(bool(choice) for choice, *_ in cells.values())
        self._say(f"Rows with a second opinion: {answered:,}. Suggestions that it changed: {changed:,}.")
        return weighed, cells

    def _subjects(self, rows: Sequence[Row], records: Mapping[Row, Record], suggester: Suggester) -> list[Subject]:
        mates = _panel_mates(records)
        return [
            Subject(
                row,
                laboratory=self._options["laboratory"],
                language=self._options["language"],
                panel_mates=mates.get(row, ()),
                similar=tuple(similar),
                context=tuple((heading, records[row].cells[position]) for heading, position in self._context.items()),
            )
            for row, similar in zip(rows, suggester.similar_mappings(rows), strict=True)
        ]

    def _consult(
        self, rounds: Rounds, subjects: list[Subject], questions: list[Question], progress: Progress
    ) -> list[Result]:
        results = rounds(subjects, questions, self._from_files)
        if strangers := self._given.keys() - self._put:
            raise CommandError(
                f"{len(strangers):,} of the {len(self._given):,} answers are to other questions. Give the same files "
                "and options as when the questions were written, and the answers of every round."
            )
        if self._service:
            results = self._from_service(self._service, rounds, subjects, questions, progress)
        for fault, count in Counter(result.fault for result in results if result.fault).most_common():
            self._say(f"Questions without an answer: {count:,}. {fault}")
        unanswered = list(dict.fromkeys(result.unanswered for result in results if result.unanswered))
        if self._options["questions"]:
            self._write_questions(unanswered)
        elif follow_ups := sum(question.is_follow_up for question in unanswered):
            self._say(f"Second questions, after “none”: {follow_ups:,}. Add --questions FILE to write them.")
        return results

    def _from_files(self, questions: Sequence[Question]) -> Mapping[str, Reply]:
        self._put.update(question.id for question in questions)
        return self._given

    def _from_service(
        self,
        service: Service,
        rounds: Rounds,
        subjects: list[Subject],
        questions: list[Question],
        progress: Progress,
    ) -> list[Result]:
        cache = ReplyCache(cache_folder(), service.model)
        known = cache.replies | {key: reply for key, reply in self._given.items() if not reply.fault}
        budget = DEFAULT_BUDGET if self._options["llm_budget"] is None else self._options["llm_budget"]
        self._say(f"To ask: {_estimate([q for q in questions if q.id not in known])}. The budget is {budget:,}.")
        results: list[Result] = []
        with Sitting(service, budget, cache.keep) as sitting:

            def replies_to(some: Sequence[Question]) -> Mapping[str, Reply]:
                known.update(sitting.ask([question for question in some if question.id not in known]))
                return known

            for together in zip(batches(subjects, TESTS_TOGETHER), batches(questions, TESTS_TOGETHER), strict=True):
                if not sitting.stopped:
                    progress(f"Asking the language model ({sitting.tokens:,} tokens)", len(results), len(subjects))
                results += rounds(*together, replies_to)
        self._say(f"Tokens used: {sitting.tokens:,}.")
        if sitting.stopped:
            self._say(f"The asking stopped early, and the other rows keep the engine's suggestions. {sitting.stopped}")
        return results

    def _write_questions(self, unanswered: list[Question]) -> None:
        path, model = self._options["questions"], self._options["llm_model"]
        budget = None if self._service else self._options["llm_budget"]
        written = list(batch_files.within_budget(unanswered, math.inf if budget is None else budget))
        output_files.write_text(path, batch_files.question_lines(written, model))
        self._say(f"Wrote {path}: {_estimate(written)}.")
        if left := len(unanswered) - len(written):
            self._say(f"Questions past the budget, or past what one file may hold: {left:,}.")
        if written and not model:
            self._say("They name no model. If the service needs one, give --llm-model.")


def _service(options: Mapping[str, Any]) -> Service | None:
    if options["llm_address"] is None:
        return None
    if not options["llm_model"]:
        raise CommandError("--llm-address needs --llm-model.")
    key = os.environ.get(KEY_VARIABLE, "").strip()
    try:
        return Service(options["llm_address"], options["llm_model"], key, options["llm_timeout"])
    except ServiceError as error:
        raise CommandError(str(error)) from None


def _context_position(heading: str, header: Sequence[str]) -> int:
    if heading not in header:
        raise CommandError(f"--llm-context: the input has no column “{heading}”.")
    if is_personal(heading):
        raise CommandError(f"--llm-context: “{heading}” looks like comments or people's names, which are never sent.")
    return header.index(heading)


def _read_answers(paths: Iterable[Path]) -> dict[str, Reply]:
    replies: dict[str, Reply] = {}
    for path in paths:
        try:
            with path.open("rb") as file:
                for question_id, reply in batch_files.read_replies(file).items():
                    batch_files.add_reply(replies, question_id, reply)
        except OSError as error:
            raise CommandError(f"{path}: {error.strerror}.") from error
        except batch_files.AnswersFileError as error:
            raise CommandError(f"{path}: {error}") from error
    return replies


def _refuse_to_replace_answers(path: Path) -> None:
    """They were paid for, and the two options are easily mixed up."""
    with suppress(OSError, batch_files.AnswersFileError):
        if path.is_file():
            with path.open("rb") as file:
                batch_files.read_replies(file)
            raise CommandError(f"--questions would replace the answers in {path}. To read them, give --answers.")


def _tests_by_urgency(records: Mapping[Row, Record], predictions: Mapping[Row, Prediction]) -> list[list[Row]]:
    """The rows that are worth asking about, like rows together. The most urgent is first, among them and within."""
    urgencies = {
        row: urgency(record.result_count or 0, predictions[row].confidence)
        for row, record in records.items()
        if is_worth_asking(predictions[row])
    }
    tests = defaultdict(list)
    for row in sorted(urgencies, key=lambda row: -urgencies[row]):
        tests[group_key(row)].append(row)
    return sorted(tests.values(), key=lambda rows: -sum(urgencies[row] for row in rows))


def _panel_mates(records: Mapping[Row, Record]) -> dict[Row, tuple[Row, ...]]:
    """As on the review screen: the nearest in result count, or else in the file's order."""
    panels = defaultdict(list)
    for row in sorted(records, key=lambda row: records[row].result_count or 0):
        if row.panel:
            panels[row.site, row.panel].append(row)
    steps = [side * step for step in range(1, MOST_PANEL_MATES) for side in (1, -1)]
    return {
        row: tuple(rows[place + step] for step in steps if 0 <= place + step < len(rows))
        for rows in panels.values()
        for place, row in enumerate(rows)
    }


def _estimate(questions: Sequence[Question]) -> str:
    return f"{len(questions):,} questions, of about {sum(map(estimated_tokens, questions)):,} tokens with their answers"
