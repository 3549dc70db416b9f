"""What a text says of specimen, method, scale, timing and qualifiers.

A set of cues is an int with a bit for each. Local names and LOINC's own axes go through the same reader, so
that the two can be compared.
"""

import re
from collections.abc import Sequence

from catalogs.loinc.text import definitions, phrases, words


def _read_definitions() -> tuple[dict[str, int], dict[str, int], dict[str, int]]:
    bits: dict[str, int] = {}
    anywhere: dict[str, int] = {}
    at_an_end: dict[str, int] = {}
    for names, spellings in definitions("cues.txt"):
        cues = sum(bits.setdefault(name, 1 << len(bits)) for name in names.split() if name != "none")
        for spelling in spellings:
            table, phrase = at_an_end if spelling.endswith("!") else anywhere, "".join(words(spelling))
            table[phrase] = table.get(phrase, 0) | cues
    return bits, anywhere, at_an_end


BITS, _ANYWHERE, _AT_AN_END = _read_definitions()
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


def describe(found: int) -> str:
    return " or ".join(name.partition(".")[2].replace("_", " ") for name, bit in BITS.items() if found & bit)


SPECIMEN, METHOD, SCALE, TIME, QUALIFIER, CLERICAL = map(
    kind, ("specimen", "method", "scale", "time", "qualifier", "clerical")
)
BLOODS = cues(
    "specimen", "serum plasma blood whole_blood arterial venous mixed_venous capillary cord blood_spot red_cells"
)
FLUIDS = cues("specimen", "csf pleural peritoneal pericardial synovial amniotic dialysate gastric vitreous bile")
AIRWAYS = cues("specimen", "nasopharynx nose throat sputum bronchial respiratory")


def read_cues(tokens: Sequence[str]) -> tuple[int, int]:
    """The cues that are spelled out, and those only hinted at, as by the "U" of "Sodium, U"."""
    longest = {}
    for start, end, joined in phrases(tokens):
        # Single letters run together by chance: "M, S" is no "ms".
        if end - start > 1 and len(joined) < 3 and not joined[-1].isdigit():
            continue
        if joined in _ANYWHERE:
            longest[start] = end, _ANYWHERE[joined], 0
        elif joined in _AT_AN_END and (start == 0) != (end == len(tokens)):
            longest[start] = end, 0, _AT_AN_END[joined]
    stated = hinted = reached = 0
    for start, (end, states, hints) in longest.items():
        if start >= reached:
            stated, hinted, reached = stated | states, hinted | hints, end
    return stated, hinted


def prefix_cues(text: str, tokens: Sequence[str]) -> int:
    """What the system prefix of "S-Albumin" hints at. "B-12" has none, nor has "Li-Serum": the rest is no analyte."""
    if not _PREFIX.match(text) or tokens[0] not in _PREFIXES or "".join(tokens[:2]) in _ANYWHERE:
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
    found = read_cues(words(specimen))[0] & SPECIMEN
    return found | BITS["specimen.whole_blood"] if found & BITS["specimen.blood"] else found


def method_cues(method: str) -> int:
    return BITS["method.neutralization"] if method == "Neut" else read_cues(words(method))[0] & METHOD


def component_cues(component: str) -> int:
    return read_cues(words(component))[0] & QUALIFIER
