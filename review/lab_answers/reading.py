"""Reading a returned sign-off sheet or questions file. It stores the answers, and changes no mapping or note."""

import re
from collections import defaultdict
from collections.abc import Collection

from django.core.files import File
from django.db import transaction
from django.utils import timezone

from catalogs.errors import CatalogError
from catalogs.files.errors import FileError, SheetChoiceError
from catalogs.files.labels import read_labels
from catalogs.files.layouts import squeezed
from catalogs.files.limits import MAX_CELL_LENGTH
from catalogs.files.options import ReadOptions
from catalogs.files.table import Table
from catalogs.mappings.locks import lock_terms
from catalogs.models import EXCLUDED, LoincTerm
from catalogs.rights import editable_site_ids, require_edit_right
from mapping_workbench.accounts.models import User
from review.lab_answers import sheet
from review.lab_answers.matching import WITHDRAWN, Cells, QuestionLines, SheetLines, UnusableLineError
from review.lab_answers.preview import repeated_answers
from review.lab_answers.references import CODE, Reference
from review.models import LabAnswer, LabReply

MAX_FILE_MB = 20
NAMED_LINES = 10

_ROLES = {
    squeezed(heading): role
    for role, headings in {
        "reference": [sheet.REFERENCE],
        "proposed": [sheet.PROPOSED],
        "alternatives": [sheet.ALTERNATIVES],
        "verdict": [sheet.VERDICT],
        "better_code": [sheet.BETTER_CODE],
        "text": [sheet.ANSWER],
        "code": ["Local code", "code"],
        "term": ["Test", "term"],
        **{role: [role] for role in ("site", "kind", "unit", "panel", "specimen", "question")},
    }.items()
    for heading in headings
}
_ANSWER_ROLES = ("verdict", "better_code", "text")
_SHEET_NEEDS = {
    "reference": sheet.REFERENCE,
    "term": "Test",
    "verdict": sheet.VERDICT,
    "better_code": sheet.BETTER_CODE,
    "text": sheet.ANSWER,
}
_QUESTIONS_NEED = {role: role for role in ("site", "code", "term", "question")} | {"text": "answer"}
# An "x" is not among them: some mean a tick by it, and some a cross.
_VERDICTS = {
    **dict.fromkeys(("agree", "agreed", "agrees", "yes", "y", "ok", "correct", "✓", "✔"), LabAnswer.Verdict.AGREE),
    **dict.fromkeys(("disagree", "disagreed", "disagrees", "no", "n", "wrong"), LabAnswer.Verdict.DISAGREE),
}
_FILLERS = ("-", "–", "—", "n/a", "na", "none")


def read_reply(*, user: User, file: File) -> LabReply:
    """Raises CatalogError if the file holds no answer that this person can use."""
    require_edit_right(user)
    lines, faults = _read_lines(file)
    answered = {line: cells for line, cells in lines.items() if any(cells.get(role) for role in _ANSWER_ROLES)}
    if not answered:
        raise CatalogError("No line of this file has an answer. Is it the copy that the lab filled in and saved?")
    is_sheet = "reference" in next(iter(answered.values()))
    finder = (SheetLines if is_sheet else QuestionLines)(answered.values())
    codes = _better_codes({cells.get("better_code", "") for cells in answered.values()})
    editable = editable_site_ids(user)
    answers, unused = [], defaultdict(list)
    for line, cells in answered.items():
        try:
            if line in faults:
                raise UnusableLineError(faults[line])
            term, reference = finder.find(cells)
            if term.site_id not in editable:
                raise UnusableLineError("The row is of a site that you may not edit.")
            answers.append(_answer(line, term.pk, reference, cells, codes))
        except UnusableLineError as error:
            unused[str(error)].append(line)
    name = str(file.name).replace("\0", "")[-255:]
    return _store(
        LabReply(file_name=name, uploaded_by=user, unanswered_count=len(lines) - len(answered)), answers, unused
    )


def described_lines(unused: dict[str, list[int]]) -> list[str]:
    """Each reason for not using lines, after their numbers."""
    described = []
    for reason, lines in unused.items():
        more = f" and {len(lines) - NAMED_LINES:,} more" if len(lines) > NAMED_LINES else ""
        described.append(f"Line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:NAMED_LINES]))}{more}: {reason}")
    return described


@transaction.atomic
def _store(reply: LabReply, answers: list[LabAnswer], unused: defaultdict[str, list[int]]) -> LabReply:
    standing = lock_terms(answer.source_term_id for answer in answers)
    visible = {pk for pk, term in standing.items() if term.is_visible}
    for answer in answers:
        if answer.source_term_id not in visible:
            unused[WITHDRAWN].append(answer.line)
    if not visible:
        raise CatalogError(f"No answer in this file can be used. {' '.join(described_lines(unused))}")
    reply.unused_lines = unused
    reply.save()
    for answer in answers:
        answer.reply = reply
    LabAnswer.objects.bulk_create(answer for answer in answers if answer.source_term_id in visible)
    repeated_answers(list(visible)).update(recorded_at=timezone.now())
    return reply


def _read_lines(file: File) -> tuple[dict[int, Cells], dict[int, str]]:
    """The lines under the header and their faults, by number."""
    if file.size > MAX_FILE_MB * 2**20:
        raise CatalogError(f"The file is over {MAX_FILE_MB} MB, far more than a sign-off sheet. Delete any pictures.")
    try:
        table = Table(file, ReadOptions(), limit=sheet.MAX_LINES + 1)
    except SheetChoiceError as error:
        raise CatalogError("The workbook has several sheets of tests. Keep only the one with the answers.") from error
    except FileError as error:
        # The reader of uploads may ask for an option, which this page does not have.
        advice = " Open the file in a spreadsheet, and save it as .xlsx." if error.option else ""
        raise CatalogError(f"{error}{advice}") from error
    if table.row_count > sheet.MAX_LINES:
        raise CatalogError(f"The file has over {sheet.MAX_LINES:,} lines. Split it.")
    columns = _columns(table.header)
    return {line: {role: row[at] for role, at in columns.items()} for line, row in table.first.rows}, table.first.faults


def _columns(header: list[str]) -> dict[str, int]:
    """The position of each role. Columns of the lab's own are passed over."""
    columns = {_ROLES[key]: at for at, heading in enumerate(header) if (key := squeezed(heading)) in _ROLES}
    for heading in header:  # the table numbers a heading that comes twice
        if heading.endswith(" (2)") and _ROLES.get(squeezed(heading[:-4])) in _ANSWER_ROLES:
            raise CatalogError(f"The file has two columns “{heading[:-4]}”. Keep only the one with the answers.")
    is_sheet = bool(columns.keys() & {"reference", "proposed", "verdict"})
    if not is_sheet and "question" not in columns:
        raise CatalogError("This is neither a sign-off sheet nor a questions file, or its header line is missing.")
    for role, heading in (_SHEET_NEEDS if is_sheet else _QUESTIONS_NEED).items():
        if role not in columns:
            raise CatalogError(f"The file has no column “{heading}”. Put it back, under that heading.")
    return columns


def _better_codes(texts: Collection[str]) -> dict[str, str]:
    """The code that each text gives, if it gives just one: bare, turned into a date, or copied with its name."""

    def existing(codes: Collection[str]) -> set[str]:
        return set(LoincTerm.objects.current().filter(code__in=codes).values_list("code", flat=True))

    def bare(text: str) -> str:
        found = re.fullmatch(rf"(?:[A-C]: *|(?i:LOINC)[:# ]*)?({CODE})(?: +[A-Z][^?]*)?", text)
        return found[1] if found and len(re.findall(r"\d{3}-\d\b", text)) <= 1 else text

    labels = read_labels({bare(text) for text in texts}, na_is_excluded=False, existing=existing)
    return {text: code for text in texts if (code := labels[bare(text)][0]) != EXCLUDED}


def _answer(line: int, term_id: int, reference: Reference, cells: Cells, codes: dict[str, str]) -> LabAnswer:
    said, named, words = cells.get("verdict", ""), cells.get("better_code", ""), cells["text"]
    verdict: str = _VERDICTS.get(said.casefold().rstrip(".!"), "")
    if verdict == LabAnswer.Verdict.AGREE:  # some people leave no cell empty. But "None" may answer a question
        named = "" if named.casefold() in _FILLERS else named
        words = "" if words.casefold() in _FILLERS and not reference.question_ids else words
    lettered = dict(zip(sheet.LETTERS, reference.alternatives, strict=False))
    code = lettered.get(named.upper().rstrip(".:)"), codes.get(named, ""))
    if code and not said:
        verdict = LabAnswer.Verdict.AGREE if code == reference.proposed else LabAnswer.Verdict.DISAGREE
    agrees = verdict == LabAnswer.Verdict.AGREE
    # What contradicts itself, or judges nothing, proposes no code. The lab's own words are kept for a person to read.
    if (agrees and named and code != reference.proposed) or not (reference.proposed or code):
        verdict = ""
    if not verdict or code == reference.proposed:
        code, named = "", "" if verdict and agrees else named
    unread = [
        f"{heading}: “{cell}”."
        for heading, cell, is_read in ((sheet.VERDICT, said, verdict), (sheet.BETTER_CODE, named, code))
        if cell and not is_read
    ]
    if len(text := " ".join([words, *unread]).strip()) > MAX_CELL_LENGTH:
        raise UnusableLineError(f"The answer has over {MAX_CELL_LENGTH:,} characters. Shorten it.")
    return LabAnswer(
        line=line,
        source_term_id=term_id,
        proposed=reference.proposed,
        was_mapped=reference.was_mapped,
        question_ids=list(reference.question_ids),
        verdict=verdict,
        better_code=code,
        text=text,
    )
