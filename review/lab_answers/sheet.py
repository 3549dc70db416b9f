"""The sign-off sheet: a site's rows with their proposed codes, for the laboratory to agree or disagree with."""

from collections import defaultdict
from collections.abc import Iterator

from django.db.models import QuerySet, TextChoices, Value
from django.db.models.lookups import Exact

from catalogs.errors import CatalogError
from catalogs.exports.formats import Download, download_as
from catalogs.exports.selection import doubt_remarks
from catalogs.files.xlsx_writer import FormColumn, form_chunks
from catalogs.loinc import NOTICE
from catalogs.models import EXCLUDED, Equivalence, Site, SourceTerm
from catalogs.selectors import loinc_terms_by_code
from mapping_workbench.common.bulk import listed_ids
from predictions.models import Prediction
from review.deciding.notes import open_questions
from review.lab_answers.references import Reference
from review.models import Finding
from review.queue.table import sort_key

MAX_LINES = 10_000
LETTERS = ("A", "B", "C")  # of the alternatives

PROPOSED, ALTERNATIVES = "Proposed code", "Alternatives"
VERDICT, BETTER_CODE, ANSWER, REFERENCE = "Agree or disagree", "Better code", "Answer", "Reference"
COLUMNS = (
    FormColumn("Panel", 14),
    FormColumn("Local code", 12),
    FormColumn("Test", 22),
    FormColumn("Kind", 7),
    FormColumn("Unit", 9),
    FormColumn("Specimen", 11),
    FormColumn(PROPOSED, 32),
    FormColumn(ALTERNATIVES, 52),
    FormColumn("Question", 22),
    FormColumn(VERDICT, 18, is_input=True, choices=("Agree", "Disagree")),
    FormColumn(BETTER_CODE, 14, is_input=True, choices=LETTERS),
    FormColumn(ANSWER, 30, is_input=True),
    FormColumn("Site", 12),
    FormColumn(REFERENCE, 12, wraps=False),
)


class Rows(TextChoices):
    OPEN = "open", "Open rows, with their suggestions"
    QUESTIONS = "questions", "Rows that wait for the lab's answer"
    MAPPED = "mapped", "Mapped and excluded rows"
    ALL = "all", "Every row"


def sheet_download(
    *, site: Site, rows: str = "", panel: str = "", specimen: str = "", min_volume: int | None = None
) -> Download:
    """The open rows, unless `rows` says otherwise. Making a sheet changes nothing."""
    chosen = _chosen(site, rows or Rows.OPEN, min_volume, panel=panel, specimen=specimen)
    ids = list(chosen.values_list("pk", flat=True)[: MAX_LINES + 1])
    if not ids:
        raise CatalogError(f"{site} has no such rows, so there is no sheet to make.")
    if len(ids) > MAX_LINES:
        raise CatalogError(
            f"A sheet holds at most {MAX_LINES:,} rows. Choose a panel, a specimen or a least result count."
        )
    instructions = (
        f"Please check the LOINC codes proposed for {site}. Fill in only the shaded columns, and leave a line empty "
        "if you have not checked it. Do not enter patients' details.",
        "If you disagree, give an alternative's letter or any LOINC code as the better code, or explain under Answer. "
        "You may sort, filter and delete lines, but keep the Reference column.",
        NOTICE,
    )
    chunks = form_chunks("Sign-off", instructions, COLUMNS, list(_lines(site, ids)))
    return download_as(f"sign-off {site}", "xlsx", chunks)


def _chosen(site: Site, rows: str, min_volume: int | None, **names: str) -> QuerySet[SourceTerm]:
    terms = SourceTerm.objects.filter(site=site, count__gte=min_volume or 0)
    if rows == Rows.QUESTIONS:
        terms = terms.filter(pk__in=open_questions().values("sourceterm"))
    elif rows != Rows.ALL:
        terms = terms.mapped() if rows == Rows.MAPPED else terms.open()
    for field, name in names.items():
        if name:  # as the grid's filter compares it
            terms = terms.filter(Exact(sort_key(field), sort_key(Value(name))))
    return terms


def _lines(site: Site, ids: list[int]) -> Iterator[tuple[str, ...]]:
    found = SourceTerm.objects.filter(pk__in=listed_ids(ids)).select_related("mapping").defer("context", "summary")
    terms = sorted(found, key=lambda term: (term.panel.casefold(), -term.count, term.pk))
    questions: defaultdict[int, dict[int, str]] = defaultdict(dict)
    asked = open_questions().filter(sourceterm__site=site).order_by("note")
    for term_id, note_id, text in asked.values_list("sourceterm", "note", "note__text"):
        questions[term_id][note_id] = text
    advice, doubts = _advice(ids), doubt_remarks(ids)
    references = [_reference(term, *advice.get(term.pk, ("", [])), tuple(questions[term.pk])) for term in terms]
    codes = {code for reference in references for code in (reference.proposed, *reference.alternatives)}
    names = loinc_terms_by_code(codes, "long_name", "copyright_notice")

    def named(code: str) -> str:
        """In one cell with its name, no spreadsheet takes a code for a date."""
        return " ".join([code, *names.get(code, ())]).strip()

    for term, reference in zip(terms, references, strict=True):
        proposal = _proposal(term, reference.proposed, named(reference.proposed))
        alternatives = zip(LETTERS, reference.alternatives, strict=False)
        yield (
            *(term.panel, term.code, term.term, term.kind, term.unit, term.specimen),
            f"{proposal}\n{doubts[term.pk]}" if term.pk in doubts else proposal,
            "\n".join(f"{letter}: {named(code)}" for letter, code in alternatives),
            "\n".join(questions[term.pk].values()),
            *("", "", ""),
            *(site.name, reference.written_for(term)),
        )


def _advice(ids: list[int]) -> dict[int, tuple[str, list[str]]]:
    """Each row's suggestion and candidates: its prediction's, or failing that the audit's."""
    sources = (Finding.objects.all(), Prediction.objects.current())
    return {
        pk: (suggestion, [code for code, _ in candidates])
        for source in sources
        for pk, suggestion, candidates in source.filter(source_term__in=listed_ids(ids)).values_list(
            "source_term", "suggestion", "candidates"
        )
    }


def _reference(term: SourceTerm, suggestion: str, candidates: list[str], question_ids: tuple[int, ...]) -> Reference:
    proposed = term.mapping.code if term.mapping else suggestion
    others = [code for code in candidates if code not in (proposed, EXCLUDED)]
    return Reference(term.pk, proposed, term.mapping is not None, tuple(others[: len(LETTERS)]), question_ids)


def _proposal(term: SourceTerm, code: str, named: str) -> str:
    mapping = term.mapping
    if code == EXCLUDED:
        reason = mapping.get_exclusion_reason_display() if mapping else "Not a test"
        return f"No code: {reason.lower()}" if reason else "No code"
    if mapping and mapping.equivalence != Equivalence.EXACT:
        return f"{named} ({mapping.get_equivalence_display().lower()})"
    return named
