"""Writing the question about a stored row, from the same evidence that the review screen shows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from catalogs.loinc.index import LoincIndex
from catalogs.models import EXCLUDED, SourceTerm
from catalogs.models.mappings import SHOWN_TRUSTS, SUSPECT
from predictions.engine.consultation import follow_up_codes, rules_for
from predictions.engine.records import Example, Row
from predictions.engine.second_opinion.questions import Question, Subject, question_of, write_question
from predictions.engine.second_opinion.weighing import MOST_CANDIDATES
from predictions.house_rules import rule_books
from predictions.models import AskedQuestion, LanguageModel, Prediction, RowOpinion, SiteDescription
from predictions.predicting.engine_rows import engine_row
from predictions.second_opinions.settings import MEDIAN, SAMPLE_ANSWERS
from review.evidence.panel_mates import nearest_in_panel
from review.evidence.similar_rows import similar_to_each
from review.models import Finding
from review.queue.base import Advice


class RowQuestion(NamedTuple):
    asked: AskedQuestion  # not saved yet
    question: Question | None  # None if the model's words find nothing to ask a second time about


def questions_about(index: LoincIndex, chosen: LanguageModel, term_ids: Sequence[int]) -> list[RowQuestion]:
    """Each row's next question, in their order. A row that has gone, or has no suggestion yet, is left out."""
    terms = SourceTerm.objects.select_related("site", "mapping").in_bulk(term_ids)
    advice: dict[int, Advice] = {
        each.source_term_id: each for each in Prediction.objects.current().filter(source_term__in=terms)
    }
    advice |= Finding.objects.of_mapped_rows().in_bulk(terms)
    searching = RowOpinion.objects.filter(model_name=chosen.name).exclude(search="").in_bulk(terms)
    advised = [(terms[pk], advice[pk]) for pk in term_ids if pk in advice]
    return [
        _next_question(index, chosen, term, own, subject, searching.get(term.pk))
        for (term, own), subject in zip(advised, _subjects(index, chosen, advised), strict=True)
    ]


def first_question(index: LoincIndex, chosen: LanguageModel, term_id: int) -> Question | None:
    """For showing. It never needs the engine, which takes seconds to start."""
    term = SourceTerm.objects.select_related("site", "mapping").filter(pk=term_id).first()
    source = Finding.objects if term and term.mapping else Prediction.objects.current()
    if not term or not (advice := source.filter(source_term=term).first()):
        return None
    (subject,) = _subjects(index, chosen, [(term, advice)])
    return _next_question(index, chosen, term, advice, subject, None).question


def made_up_question() -> Question:
    """For trying a service. It holds nothing of any site's, and its answer is the second candidate."""
    names = {"2823-3": "Potassium", "2951-2": "Sodium", "2075-0": "Chloride"}
    candidates = {code: f"{name} [Moles/volume] in Serum or Plasma" for code, name in names.items()}
    return question_of({"test": {"name": "Sodium", "unit": "mmol/L", "specimen": "Serum"}}, candidates)


def _next_question(
    index: LoincIndex,
    chosen: LanguageModel,
    term: SourceTerm,
    advice: Advice,
    subject: Subject,
    searching: RowOpinion | None,
) -> RowQuestion:
    audited_code, row = term.mapping.code if term.mapping else "", subject.row
    if searching and searching.audited_code != audited_code:
        searching = None
    codes = _found_by_search(index, row, searching) if searching else _candidates(index, advice, audited_code)
    asked = AskedQuestion(
        model_name=chosen.name, source_term=term, audited_code=audited_code, codes=codes, is_follow_up=bool(searching)
    )
    if searching and not codes:
        return RowQuestion(asked, None)
    question = write_question(index, subject, codes, is_follow_up=bool(searching))
    asked.question_id = question.id
    return RowQuestion(asked, question)


def _found_by_search(index: LoincIndex, row: Row, opinion: RowOpinion) -> list[str]:
    """With the shipped ranker alone, since the whole engine would have to read every mapping first."""
    from predictions.engine.suggester import Suggester  # late, so that pages start without the engine
    from predictions.predicting.engine_inputs import shipped_ranker

    return follow_up_codes(index, Suggester(index, [], ranker=shipped_ranker()), row, opinion.codes, opinion.search)


def _candidates(index: LoincIndex, advice: Advice, audited_code: str) -> list[str]:
    """A doubted code is among them, and is not marked, so that the model takes no side."""
    codes = [code for code, _ in advice.candidates][:MOST_CANDIDATES]
    if audited_code in index and audited_code not in codes:
        codes[MOST_CANDIDATES - 1 :] = [audited_code]
    return [code for code in codes if code in index]


def _subjects(index: LoincIndex, chosen: LanguageModel, advised: list[tuple[SourceTerm, Advice]]) -> Iterator[Subject]:
    sites = {term.site for term, _ in advised}
    books = rule_books(index, [site.name for site in sites])
    descriptions = dict(SiteDescription.objects.filter(site__in=sites).values_list("site", "text"))
    asked = [(term, advice, [code for code, _ in advice.candidates]) for term, advice in advised]
    for (term, _), similar in zip(advised, similar_to_each(index, asked), strict=True):
        row = engine_row(term, term.mapping)
        # A doubted mapping's twins would only repeat it, and other doubted ones are no guide either.
        usable = [
            each for each in similar if each.trust != SHOWN_TRUSTS[SUSPECT] and not (term.mapping and each.is_identical)
        ]
        values = {SAMPLE_ANSWERS: row.answers, MEDIAN: term.summary.get("median", ""), **term.context}
        yield Subject(
            row,
            laboratory=descriptions.get(term.site_id, ""),
            language=term.site.language,
            rules=rules_for(row, books[row.site]),
            panel_mates=tuple(map(engine_row, nearest_in_panel(term, term.site.source_terms.all()))),
            similar=tuple(Example(each.row, each.code) for each in usable if each.code == EXCLUDED or each.name),
            context=tuple((heading, str(values.get(heading, ""))) for heading in chosen.context_columns),
        )
