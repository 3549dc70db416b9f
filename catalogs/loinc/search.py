"""Finding terms as a person types, and stepping from a term to its near siblings."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from catalogs.loinc.index import LoincIndex, Term
from catalogs.loinc.languages.translator import Translator
from catalogs.loinc.lexicon import commonness
from catalogs.loinc.postings import (
    ANYWHERE,
    AXES,
    CLASS,
    DESCRIBES_IT,
    FILLERS,
    INITIALS,
    IS_RELATED,
    NAMES_IT,
    Postings,
)
from catalogs.loinc.text import Glossary, definitions, phrases, shorthand, words
from mapping_workbench.common.arrays import Array

MAX_QUERY_LENGTH = 300  # longer than any long name
PREFIX, MISSPELLING, SAME_METHOD, PANEL_INITIALS = 0.75, 0.7, 0.5, 1.5  # against 1 for the whole word
COMMONNESS = 1.6  # what being the commonest test is worth, in matched words

# The axes that may change along with the one that is stepped on: a 24-hour result is a rate, in urine.
COMPANIONS = {"property": {"scale"}, "system": {"method"}, "time": {"property", "system"}, "method": set[str]()}
COMPANION_COST = 0.5
USUAL_TIMES = ("Pt", "24H")

_FIELD = "|".join((*AXES, CLASS))
_VALUE = r'("[^"]*"?|\S*)'
_FILTER = re.compile(rf"\b({_FIELD}):\s*(?!-?\w+:){_VALUE}", re.IGNORECASE)
# The hyphens of "19-9", "panel - Blood" and "--1 hour post" leave nothing out.
_LEFT_OUT = re.compile(rf'(?<!\S)-(?=[\w"%#])(?:({_FIELD}):\s*(?!-?\w+:))?{_VALUE}', re.IGNORECASE)
_SPECIMEN_FILTER = re.compile(r"\bspecimen:", re.IGNORECASE)
_AS_TYPED = str.maketrans("–—−“”„", '---"""')  # word processors change these as one types
_CODE = re.compile(r"\d{1,7}(-\d?)?")
_LETTERS_OR_DIGITS = re.compile(r"\d+|\D+")


def search(index: LoincIndex, query: str, limit: int | None = 20, translators: Sequence[Translator] = ()) -> list[Term]:
    """The terms that match every word and filter, and no `-word`: the closest and commonest first, deprecated last."""
    return [index.term_at(place) for place in search_places(index, query, limit, translators).tolist()]


def search_places(
    index: LoincIndex, query: str, limit: int | None = None, translators: Sequence[Translator] = ()
) -> Array:
    """As `search`, but each term's place in the index: cheap even when most terms match."""
    postings, query = index.postings, _SPECIMEN_FILTER.sub("system:", query[:MAX_QUERY_LENGTH].translate(_AS_TYPED))
    if _LEFT_OUT.search(query) and query.strip() in index.column("long_name"):  # "US Carotid arteries -right"
        query = as_plain_words(query)
    left_out, query = _LEFT_OUT.findall(query), _LEFT_OUT.sub(" ", query)
    text = _FILTER.sub(" ", query).strip()
    matches = _match_words(postings, ANYWHERE, words(text))
    if matches and translators:  # a term may match the words as they were typed, or in English
        readings = {each.translate(typed) for each in translators for typed in (text, each.completed(text))} - {text}
        translated = (_match_words(postings, ANYWHERE, words(english)) for english in readings)
        matches = [np.max([_all_of(some) for some in (matches, *translated) if some], axis=0)]
    if _CODE.fullmatch(text):
        matches = [np.maximum(_all_of(matches), _match_code(postings, text))]
    for axis, value in _FILTER.findall(query):
        matches += _match_words(postings, axis.lower(), words(value))
    if not matches:
        return np.zeros(0, int)
    match = _all_of(matches)
    for axis, value in left_out:
        match[_named_by(postings, axis.lower() or ANYWHERE, words(value))] = 0
    places = np.flatnonzero(match)
    scores = match[places] + COMMONNESS * commonness(index.rank[places]) - 1000 * postings.is_deprecated[places]
    scores[places == index.position.get(text, -1)] = np.inf
    if limit is not None and 0 < limit < len(places):
        leading = scores >= np.partition(scores, -limit)[-limit]
        places, scores = places[leading], scores[leading]
    return places[np.argsort(-scores, kind="stable")][:limit]


def as_plain_words(name: str) -> str:
    """A query for a text that was not typed as one. A row called "Sodium -Urine" does not ask to leave urine out."""
    return re.sub(r"(?<!\S)-|:", " ", name.translate(_AS_TYPED))


def siblings(index: LoincIndex, code: str, axis: str) -> list[Term]:
    """The terms for the same component that differ on this axis (a key of COMPANIONS), nearest and commonest first."""
    if (origin := index.term(code)) is None:
        return []
    postings = index.postings
    family = np.flatnonzero((postings.component == postings.component[index.position[code]]) & ~postings.is_deprecated)
    costs = {}
    for place, common in zip(family.tolist(), commonness(index.rank[family]).tolist(), strict=True):
        changed = {name for name in AXES if index.column(name)[place] != getattr(origin, name)}
        if axis in changed and changed - {axis} <= COMPANIONS[axis]:
            costs[place] = (index.column("time")[place] not in USUAL_TIMES, COMPANION_COST * len(changed) - common)
    return [index.term_at(place) for place in sorted(costs, key=costs.__getitem__)]


def _match_words(postings: Postings, field: str, typed: list[str]) -> list[Array]:
    """For each typed word, how well every term matches it."""
    typed = [word for word in typed if word not in FILLERS] or typed
    matches = [_match_word(postings, field, word) for word in typed]
    for start, end, joined in phrases(typed):
        is_one_word = end - start > 1 and postings.equal_to(f"{field}:{joined}")  # "hb a1c"
        for reading in [*shorthand().get(joined, []), *([[joined]] if is_one_word else [])]:
            match = _match_phrase(postings, field, reading)
            # Each typed word of the phrase counts as matched, and they share what is left.
            share = np.minimum(match, NAMES_IT + (match - NAMES_IT) / (end - start))
            matches[start:end] = [np.maximum(earlier, share) for earlier in matches[start:end]]
        if (loosely := _match_loosely(postings, field, joined)) is not None:
            matches[start:end] = [np.maximum(earlier, loosely) for earlier in matches[start:end]]
    return matches


def _match_loosely(postings: Postings, field: str, joined: str) -> Array | None:
    """The panels with these initials, and the terms whose method has another name for this one."""
    matches = []
    if field == ANYWHERE and (panels := postings.equal_to(f"{INITIALS}:{joined}")):
        matches.append(PANEL_INITIALS * postings.strengths(panels))
    if field in (ANYWHERE, "method"):
        matches += [SAME_METHOD * _match_phrase(postings, "method", name) for name in _method_names().get(joined, [])]
    return np.max(matches, axis=0) if matches else None


@cache
def _method_names() -> Glossary:
    """For each name of a method, all of its names: a dipstick is a test strip, and an allergen's class is RAST."""
    names: Glossary = {}
    for cue, spellings in definitions("cues.txt"):
        if re.fullmatch(r"method\.\w+", cue):
            alike = [words(spelling) for spelling in spellings if not spelling.endswith("!")]  # those are only hints
            for name in alike:
                names.setdefault("".join(name), []).extend(alike)
    return names


def _named_by(postings: Postings, field: str, typed: list[str]) -> Array:
    """Which terms have these whole words, or what they are short for. No guess or mere synonym may hide a term."""
    named = np.zeros(postings.terms, bool)
    for reading in filter(None, [typed, *shorthand().get("".join(typed), [])]):
        strengths = [postings.strengths(postings.equal_to(f"{field}:{word}")) for word in reading]
        named |= np.min(strengths, axis=0) > (IS_RELATED + DESCRIBES_IT) / 2
    return named


def _match_word(postings: Postings, field: str, word: str) -> Array:
    if longer := postings.starting_with(f"{field}:{word}"):
        return np.maximum(postings.strengths(postings.equal_to(f"{field}:{word}")), PREFIX * postings.strengths(longer))
    run_together = _match_phrase(postings, field, _LETTERS_OR_DIGITS.findall(word))  # "ca125"
    if run_together.any() or word in shorthand():
        return run_together
    return MISSPELLING * postings.strengths(*_near_spellings(postings, field, word))


def _match_phrase(postings: Postings, field: str, phrase: list[str]) -> Array:
    """Whole words only, counted together as one word that names so much more of the term."""
    matches = np.array([postings.strengths(postings.equal_to(f"{field}:{word}")) for word in phrase])
    weakest = matches.min(axis=0)
    return np.where(weakest > 0, np.minimum(weakest, NAMES_IT) + np.maximum(matches - NAMES_IT, 0).sum(axis=0), 0)


def _near_spellings(postings: Postings, field: str, word: str) -> list[range]:
    """The keys fewest slips away from the word, which may be unfinished. Its first letter is trusted."""
    if len(word) < 4 or not word.isalpha():
        return []
    key, run = f"{field}:{word}", postings.starting_with(f"{field}:{word[0]}")
    known = postings.keys[run.start : run.stop]
    allowed = 1 if len(word) < 7 else 2
    slips = np.minimum(
        *(
            process.cdist([key], spellings, scorer=OSA.distance, score_cutoff=allowed)[0]
            for spellings in (known, [spelling[: len(key)] for spelling in known])
        )
    )
    nearest = np.flatnonzero(slips == slips.min(initial=allowed))
    return [run[place : place + 1] for place in nearest.tolist()]


def _match_code(postings: Postings, typed: str) -> Array:
    """A code that lacks only its check digit comes before the longer ones that start alike."""
    whole = postings.starting_with(f"code:{typed}" if "-" in typed else f"code:{typed}-")
    return 2 * postings.strengths(whole) + postings.strengths(postings.starting_with(f"code:{typed}"))


def _all_of(matches: list[Array]) -> Array:
    stacked = np.array(matches)
    return np.where(stacked.min(axis=0) > 0, stacked.sum(axis=0), 0)
