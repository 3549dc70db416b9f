"""What speaks for a code and against it, in sentences: the row's words, the checks, and past mappings."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from django.template.defaultfilters import pluralize
from django.utils.text import get_text_list

from catalogs.loinc.index import LoincIndex
from catalogs.loinc.notation import fold
from catalogs.loinc.spelling import Speller, speller_of
from catalogs.loinc.text import phrases, words
from catalogs.models import EXCLUDED
from catalogs.models.mappings import SHOWN_TRUSTS, SUSPECT
from predictions.engine.checks.axes import OrderOrResult
from predictions.engine.reading.fields import analyte_words
from predictions.engine.reading.rows import read_row
from predictions.engine.records import Row
from review.evidence.candidates import Option
from review.evidence.similar_rows import Similar

WORDS_QUOTED = 6
NEARLY_WHOLE = 7  # of the 8 bits in which a speller's match says how much of a word it explains
LINKING_WORDS = frozenset({"and", "by", "for", "in", "of", "or", "the", "to", "with"})


class Case(NamedTuple):
    """The case for and against one code."""

    code: str
    points_for: list[str]
    points_against: list[str]


def cases(index: LoincIndex, row: Row, listed: Sequence[Option], similar: Sequence[Similar]) -> list[Case]:
    found = []
    for option in listed:
        code = option.term.code
        words_for, words_against = _compare_words(index, row, option)
        found.append(
            Case(
                code,
                [*words_for, *option.agreements, *_mapped_to(code, similar)],
                [
                    *option.conflicts,
                    *filter(None, [OrderOrResult().doubt(row, option.term)]),
                    *words_against,
                    *_mapped_otherwise(code, row, similar),
                ],
            )
        )
    return found


def _compare_words(index: LoincIndex, row: Row, option: Option) -> tuple[list[str], list[str]]:
    reading, term, speller = read_row(row), option.term, speller_of(index.lexicon)
    name = set(words(term.long_name))
    synonyms = [term.component, term.short_name, *index.column("related_names")[index.position[term.code]].split("; ")]
    known = name.union(*([*phrase, "".join(phrase)] for phrase in map(words, synonyms)))

    shared = [token for token in reading.subject if token in name]
    explained = _explained(speller, reading.subject, known)
    respelled = [token for token in reading.subject if token in explained and token not in name]
    # Words for a specimen, method, scale or timing are the checks' to judge.
    unexplained = [token for token in analyte_words(reading.subject).split() if token not in explained]

    tokens = reading.subject + reading.panel.tokens + reading.specimen.tokens
    said = {*tokens, *(index.lexicon.vocabulary[number] for number in speller.mentioned(tokens))}
    if row.is_order:
        said.add("panel")  # which goes without saying
    unsaid = [] if option.is_component_named else [word for word in words(term.component) if word in name - said]
    return (
        _sentence("The code's name has the row's", shared, row.term)
        + _sentence("A synonym or another spelling accounts for the row's", respelled, row.term),
        _sentence("None of the code's names has the row's", unexplained, row.term)
        + _sentence("The row lacks the code's", unsaid, term.long_name),
    )


def _explained(speller: Speller, tokens: Sequence[str], known: set[str]) -> set[str]:
    """The tokens that stand for known words, alone or in a phrase. Part of a meaning will not do: LDL is not HDL."""
    explained: set[str] = set()
    for start, end, joined in phrases(tokens):
        matches = speller.word(joined)[0] if end - start == 1 else speller.phrase(joined)
        shares = 0
        for word, share, *_ in [] if matches is None else matches.tolist():
            if speller.lexicon.vocabulary[word] in known:
                shares |= share
        if joined in known or shares.bit_count() >= NEARLY_WHOLE:
            explained.update(tokens[start:end])
    return explained


def _sentence(opening: str, tokens: Sequence[str], source: str) -> list[str]:
    """Quotes the telling words as the source spells them. With none, there is no sentence."""
    as_typed = {fold(word): word for word in re.findall(r"[^\W_]+", source)}
    telling = [token for token in dict.fromkeys(tokens) if token[0].isalnum() and token not in LINKING_WORDS]
    quoted = [f"“{as_typed.get(token, token)}”" for token in telling[:WORDS_QUOTED]]
    return [f"{opening} word{pluralize(len(quoted))} {get_text_list(list(quoted), 'and')}."] if quoted else []


def _mapped_to(code: str, similar: Sequence[Similar]) -> Iterator[str]:
    """Only the likest, since the table of similar rows lists them all."""
    if other := next((other for other in similar if other.code == code), None):
        yield _precedent(other, "mapped to this code")


def _mapped_otherwise(code: str, row: Row, similar: Sequence[Similar]) -> Iterator[str]:
    """A row that merely resembles this one, as urine sodium does serum sodium, is no argument against a code."""
    for other in similar:
        has_local_code = bool(row.code) and (other.row.site, other.row.code) == (row.site, row.code)
        is_namesake = _name_unit_and_specimen(other.row) == _name_unit_and_specimen(row)
        if other.code != code and (other.is_identical or has_local_code or is_namesake):
            yield _precedent(other, "excluded" if other.code == EXCLUDED else f"mapped to {other.code}")


def _name_unit_and_specimen(row: Row) -> list[str]:
    return [fold(text) for text in (row.term, row.unit, row.specimen)]


def _precedent(other: Similar, outcome: str) -> str:
    doubt = ", but that is suspect" if other.trust == SHOWN_TRUSTS[SUSPECT] else ""
    if other.is_identical:
        return f"An identical row is {outcome}{doubt}."
    facts = ", ".join(filter(None, (other.row.unit, other.row.specimen, other.row.site)))
    return f"The similar row “{other.row.term}” ({facts}) is {outcome}{doubt}."
