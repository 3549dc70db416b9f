"""What a text says of specimen, method, scale, timing and qualifiers.

A set of cues is an int with a bit for each. Local names and LOINC's own axes go through the same reader, so
that the two can be compared.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from catalogs.loinc.text import definitions, phrases, words


def _read_definitions() -> tuple[dict[str, int], ...]:
    bits, anywhere, at_an_end, hints = (dict[str, int]() for _ in range(4))
    for names, spellings in definitions("cues.txt"):
        cues = sum(bits.setdefault(name, 1 << len(bits)) for name in names.split() if name != "none")
        for spelling in spellings:
            table, phrase = {"!": at_an_end, "?": hints}.get(spelling[-1], anywhere), "".join(words(spelling))
            table[phrase] = table.get(phrase, 0) | cues
    return bits, anywhere, at_an_end, hints


BITS, _ANYWHERE, _AT_AN_END, _HINTS = _read_definitions()
_CUE_PHRASES = frozenset({*_ANYWHERE, *_AT_AN_END, *_HINTS})
_NUMBER = re.compile(r"[\d.#]+")
_PREFIX = re.compile(r"\s*(?!A[Bb])([A-Za-z]{1,3})\s?[-\u2010-\u2015_]")  # "aB" is arterial blood, "Ab" an antibody
_PREFIXES = {
    prefix: sum(BITS[name] for name in names.split())
    for names, prefixes in definitions("prefixes.txt")
    for prefix in prefixes
}


def kind(name: str) -> int:
    """Every cue of one kind, such as "specimen"."""
    return sum(bit for cue, bit in BITS.items() if cue.startswith(f"{name}."))


def cues(prefix: str, values: str) -> int:
    return sum(BITS[f"{prefix}.{value}"] for value in values.split())


@lru_cache(maxsize=10_000)
def describe(found: int) -> str:
    return " or ".join(name.partition(".")[2].replace("_", " ") for name, bit in BITS.items() if found & bit)


SPECIMEN, METHOD, SCALE, TIME, QUALIFIER, ADJUSTMENT, SUBJECT, ROLE, CLERICAL = map(
    kind, ("specimen", "method", "scale", "time", "qualifier", "adjustment", "subject", "role", "clerical")
)
BLOODS = cues(
    "specimen", "serum plasma blood whole_blood arterial venous mixed_venous capillary cord blood_spot red_cells"
)
VESSELS = cues("specimen", "arterial venous mixed_venous capillary cord")
FLUIDS = cues("specimen", "csf pleural peritoneal pericardial synovial amniotic dialysate gastric vitreous bile")
AIRWAYS = cues("specimen", "nasopharynx nose throat sputum bronchial respiratory")


def read_cues(tokens: Sequence[str]) -> tuple[int, int]:
    """The cues that are spelled out, and those only hinted at, as by the "U" of "Sodium, U"."""
    longest = {}
    for start, end, joined in phrases(tokens):
        if joined not in _CUE_PHRASES:
            continue
        # Letters run together by chance: "M, S" is no "ms", "Qn, S" no "QNS", and "EA-R" no ear.
        is_short = len(joined) < 3 or (len(joined) < 4 and _ANYWHERE.get(joined, 0) & (CLERICAL | SPECIMEN))
        if end - start > 1 and is_short and not joined[-1].isdigit():
            continue
        at_an_end = _AT_AN_END.get(joined, 0) if (start == 0) != (end == len(tokens)) else 0
        if (hints := _HINTS.get(joined, 0) | at_an_end) or joined in _ANYWHERE:
            longest[start] = end, _ANYWHERE.get(joined, 0), hints
    stated = hinted = reached = 0
    for start, (end, states, hints) in longest.items():
        if start >= reached:
            stated, hinted, reached = stated | states, hinted | hints, end
    # "Pleural fl" is not just any fluid, nor "Art blood" just any blood.
    if stated & SPECIMEN & ~BLOODS & ~BITS["specimen.fluid"]:
        stated &= ~BITS["specimen.fluid"]
    if stated & VESSELS:
        stated &= ~BITS["specimen.blood"]
    return stated, hinted


def prefix_cues(text: str, tokens: Sequence[str]) -> int:
    """What the system prefix of "S-Albumin" hints at. "B-12" has none, nor has "Li-Serum": the rest is no analyte."""
    if not _PREFIX.match(text) or tokens[0] not in _PREFIXES or "".join(tokens[:2]) in _ANYWHERE:
        return 0
    if "".join(tokens[1:2]).startswith("hepat"):  # "B-hepatiitti" is hepatitis B
        return 0
    details = SPECIMEN | METHOD | SCALE | TIME | BITS["generic"]
    return 0 if all(_ANYWHERE.get(token, 0) & details for token in tokens[1:]) else _PREFIXES[tokens[0]]


def words_for(kinds: int) -> list[str]:
    return [phrase for phrase, signalled in _ANYWHERE.items() if signalled & kinds]


def words_in(kinds: int) -> set[str]:
    """Every word of the phrases that signal these kinds of cue."""
    lines = (spellings for names, spellings in definitions("cues.txt") if BITS.get(names.split()[0], 0) & kinds)
    return {word for spellings in lines for word in words(" ".join(spellings))}


def is_blank(tokens: Sequence[str]) -> bool:
    """True for a name such as "Result", which stands for the test that its panel names."""
    return all(_ANYWHERE.get(token, 0) & BITS["blank"] for token in tokens)


def is_generic(tokens: Sequence[str]) -> bool:
    """True for a name such as "Result 2", which only its panel or its local code explains."""
    return all(_ANYWHERE.get(token, 0) & BITS["generic"] or _NUMBER.fullmatch(token) for token in tokens)


def system_cues(system: str) -> int:
    specimen = system.partition("^")[0]
    if specimen == "RBC":
        return BITS["specimen.red_cells"]
    if specimen == "Respiratory system":  # the lungs themselves, whose function may be worked out from blood
        return 0
    found = read_cues(words(specimen))[0] & SPECIMEN
    return found | BITS["specimen.whole_blood"] if found & BITS["specimen.blood"] else found


def is_tube_of_blood(found: int) -> bool:
    """A specimen column's "Blood" is what was drawn, mostly from a vein: as often serum or plasma as whole blood."""
    return found & ~BITS["specimen.venous"] == BITS["specimen.blood"]


def method_cues(method: str) -> int:
    return BITS["method.neutralization"] if method == "Neut" else read_cues(words(method))[0] & METHOD


@lru_cache(maxsize=100_000)
def component_cues(component: str) -> int:
    return read_cues(words(component))[0] & (QUALIFIER | ADJUSTMENT | ROLE)
