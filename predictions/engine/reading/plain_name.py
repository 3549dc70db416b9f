"""A local name without what says nothing of the test, and with its clipped and run-together words written out."""

import re
from functools import cache, lru_cache

from catalogs.loinc.cues import CLERICAL, METHOD, SCALE, SPECIMEN, TIME, is_generic, read_cues
from catalogs.loinc.text import definitions, shorthand, translations, words

# Where, how urgently and on whose analyser a test is done, who typed its result, and the marks of a retired entry.
_REMARKS = (
    r"(?<!\bi[- ])stat|urgent|se?n[dt][- ]?(?:out|away)|in[- ]?house|(?:ref(?:erence|erral)?\.?|main|core) lab|"
    r"arup|quest|labcorp|mayo|mml|beaker|"
    r"abbott|alinity|architect|atellica|beckman|centaur|cobas|immulite|roche|siemens|sysmex|vitros|"
    r"manual(?:ly)? ent(?:ry|ered)|transcribed|legacy|"
    r"(?:old|new) (?:method|assay|code|analy[sz]er)|retired|inactive|obsolete|do not use|dnu|dc'?d(?: [\d/]+)?"
)
# These mean something else inside a name, so they count only at its start, at its end, or in brackets of their own.
_REMARKS_AT_START = r"zz+ ?(?=[a-z])|(?:external|ext|outside|lab)\b:?(?! ?(?:nuc|genit|ear))|\d{3,} ?[-:] |\d{5,} "
_REMARKS_AT_END = (
    r"(?:external|outside|ext)(?: (?:lab|result))?|old|new|historic(?:al)?|conversion|"
    r"result|measurement|numeric|1 in|\d{6,}|(?<= )v\d\.\d"
)
_REMARKS_IN_BRACKETS = r"ref|lc|so|ed|clinic|research|\d{4,}"
_HANDLING = re.compile(
    rf"^(?:{_REMARKS_AT_START})|(?<![a-z])(?:{_REMARKS})(?![a-z])|\blab ?\d{{3,}}\b|"
    rf"(?<![a-z\d])(?:{_REMARKS_AT_END})(?=\W*$)|[(\[](?:{_REMARKS_IN_BRACKETS})[)\]]",
    re.IGNORECASE,
)
# What may follow from the result names other tests: "TSH w/ reflex to free T4".
_REFLEX = re.compile(r"(?:\bw/? ?|\bwith |\+ ?)(?:reflex|rfl?x)\b.*", re.IGNORECASE)
_PHASE, _FREE, _TOTAL = (re.compile(rf"\b(?:{word})\b", re.IGNORECASE) for word in ("pre|post", "free", "total|tot"))
_CHALLENGE = re.compile(
    r"dial|\bhd\b|dose|meal|prand|gluc|gtt|stim|chall|exerc|filter|fusion|wash|dex|acth|level|trough|peak",
    re.IGNORECASE,
)
_SE_FOR_SERUM = re.compile(r"^se(?=[ .])|\bse$", re.IGNORECASE)
_CONTRACTION = re.compile(r"\b([a-z]{1,3})['’]([a-z]{4,})\b", re.IGNORECASE)
_SPECIMEN_PREFIXES = {"urine": "urine", "ur": "urine", "u": "urine", "csf": "csf", "serum": "serum", "bf": "fluid"}
_SMALL_PREFIXES = {"a": "anti", "c": "", "f": "free", "t": "total"}  # only before a capital: aHCV, cLac, fPSA, tPSA
_ONLY_SEEM_PREFIXED = frozenset({"unit", "units", "uri", "umb", "uld", "use", "usa", "uraat", "camp", "cdna", "trna"})
_CONTAINERS = frozenset({"tube", "vial", "swab", "sample", "specimen"})
_DETAILS = CLERICAL | METHOD | SCALE | SPECIMEN | TIME


def plain_name(name: str, *, is_order: bool) -> str:
    """A name that is nothing but such remarks stays as it is, since it may well be no test."""
    rest = _HANDLING.sub(" ", name if is_order else _REFLEX.sub("", name))
    if rest != name and _names_an_analyte(rest):
        name = rest
    if _SE_FOR_SERUM.search(name) and _names_an_analyte(_SE_FOR_SERUM.sub("", name)):  # but "Se, blood" is selenium
        name = _SE_FOR_SERUM.sub("serum", name, count=1)
    return re.sub(r"[^\W_]+", lambda word: _prefix_apart(word[0]), _CONTRACTION.sub(_written_out, name))


@lru_cache(maxsize=50_000)
def plain_panel(panel: str) -> str:
    """A panel's name without the words that say nothing of any one member.

    "Pre-op" is no challenge, and under "Phenytoin, free and total" a plain "Phenytoin" is not the free drug.
    """
    panel = panel if _CHALLENGE.search(panel) else _PHASE.sub(" ", panel)
    return _FREE.sub(" ", panel) if _TOTAL.search(panel) and _FREE.search(panel) else panel


@lru_cache(maxsize=10_000)
def plain_specimen(specimen: str) -> str:
    """A specimen column's code or tube, such as "S" or "Gold top", in plain words."""
    return _specimen_codes().get("".join(word for word in words(specimen) if word not in _CONTAINERS), specimen)


@cache
def _specimen_codes() -> dict[str, str]:
    return {"".join(words(code)): plain for plain, codes in definitions("specimen_codes.txt") for code in codes}


def _names_an_analyte(name: str) -> bool:
    return not is_generic([word for word in words(name) if len(word) > 1 and not read_cues([word])[0] & _DETAILS])


def _written_out(contraction: re.Match[str]) -> str:
    """T'ferrin is transferrin."""
    start, end = contraction[1].lower(), contraction[2].lower()
    fitting = (word for word in _known_words() if word.startswith(start) and word[len(start) + 1 :].endswith(end))
    return min(fitting, key=lambda word: (len(word), word), default=contraction[0])


@lru_cache(maxsize=100_000)
def _prefix_apart(word: str) -> str:
    """UGLU is urine glucose, but UREA is no urine "rea"."""
    small, known = word.lower(), _known_words()
    if small in known or small in _ONLY_SEEM_PREFIXED or small in translations():
        return word
    prefixes = _SPECIMEN_PREFIXES | _SMALL_PREFIXES if word[0].islower() and word[1:2].isupper() else _SPECIMEN_PREFIXES
    for prefix, meaning in prefixes.items():
        rest = small.removeprefix(prefix)
        if len(rest) > 1 and rest in known and not read_cues([small])[0]:
            return f"{meaning} {rest}"
    return word


@cache
def _known_words() -> frozenset[str]:
    meanings = (word for meanings in shorthand().values() for meaning in meanings for word in meaning)
    return frozenset({*shorthand(), *meanings, "ph"})
