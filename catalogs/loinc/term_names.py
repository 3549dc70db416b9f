"""A LOINC term's names, taken apart into the words of its analyte, divisor, challenge and other parts."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

import numpy as np

from catalogs.loinc.cues import METHOD, SPECIMEN, words_in
from catalogs.loinc.structure import parse_structure
from catalogs.loinc.text import words
from mapping_workbench.common.arrays import Array

# A term's words, by where they stand, and how many of the rarest are kept. Those of the system and the method are
# only the ones that no cue covers, such as "spun" or "Wright".
HEADS = {"core": 8, "long": 8, "short": 6, "consumer": 6, "divisor": 3, "challenge": 6, "system": 3, "method": 4}
# As in "Calcium.ionized", "Cholesterol.non HDL" and "Doxepin+Nordoxepin". Plain calcium has "ionized" among its parts.
MARKS = {"fraction": 5, "parts": 8, "negated": 1, "first_addend": 4, "last_addend": 4}
BAGS = {"names": 26, "related": 36, "synonyms": 22}
FIELDS = HEADS | MARKS | BAGS

_LONG_NAME_TAIL = re.compile(r" \[| in (?![A-Z]{3})| of | by | --")
_LONG_NAME_SYSTEM = re.compile(r"(?:\] (?:in|of|on|for)| in(?! [A-Z]{2}L)| of) (?!.*\])(.*)")
_LONG_NAME_METHOD = re.compile(r" (?:by|for) ")
# Each stands for many tests. LOINC's "Observation" is a colour, a specific gravity or a stain, by its other axes.
_VAGUE_COMPONENT = re.compile(r"(?:Observation|Microscopic observation|Interpretation|Coagulation)(?=\^|$)")
_CULTURE = re.compile(r"(?:Bacteria|(.*)) identified$")
_DIVISION = re.compile(r"/(?![^(]*\))")
# An antibody's class and a cell's markers have checks of their own, and "total" is what a plain name means.
_NO_FRACTION = re.compile(r"Ig[ADEGM]|CD\d|total|RAST|segmented")
_NO_PART = frozenset({"non", "other", "form", "type", "specific", "total", "albumin", "protein", "pattern", "count"})
_SUM = re.compile(r"(?<=\w\w\w\w)\+(?=[\w-]{4})")
_CORRECTION = re.compile(r"(?:corrected|adjusted) (?:for|to) (?!background)")
_STOP_WORDS = frozenset({"in", "of", "by", "or", "and", "the", "for", "to", "with", "sp", "xxx"})
_FILLERS = frozenset({"method", "specimen", "system", "from", "assay", "nominal", "narrative", "platelet", "poor"})


def read_fields(columns: Mapping[str, Sequence[str]], commonness: Array) -> dict[str, list[list[str]]]:
    """For each of FIELDS, every term's words."""

    @cache
    def content(text: str) -> list[str]:
        return [word for word in words(text) if word not in _STOP_WORDS]

    cued = words_in(SPECIMEN | METHOD) | _FILLERS
    fields: dict[str, list[list[str]]] = {name: [] for name in FIELDS}
    names = ("component", "long_name", "short_name", "display_name", "consumer_name", "related_names", "method")
    components = set(columns["component"])
    axis_words = _axis_words(columns["short_name"], columns["component"], columns["long_name"])
    for component, long, short, display, consumer, related, method in zip(
        *map(columns.__getitem__, names), strict=True
    ):
        measured, _, challenge = telling_component(component, long).partition("^")
        core, *divisor = _DIVISION.split(measured, maxsplit=1)
        long_head = _long_head(long)
        synonyms = related.split("; ")
        named, *how = _LONG_NAME_METHOD.split(long.partition(" --")[0], maxsplit=1)
        where = _LONG_NAME_SYSTEM.findall(named)
        heads = {
            "core": content(core),
            "long": content(_DIVISION.split(re.sub(r" \(.*?\)", "", long_head), maxsplit=1)[0]),
            "short": [word for word in content(short) if word not in axis_words],
            "consumer": content(consumer.rpartition(",")[0] or consumer),
            "fraction": _fraction(core, challenge.partition("^")[2], long_head, components),
            "negated": list(parse_structure(core).negated) if "non" in core.lower() else [],
            **dict(zip(("first_addend", "last_addend"), _addends(long_head), strict=True)),
            "divisor": content("".join(divisor)),
            "challenge": content(long.partition(" --")[2] or challenge),
            "system": [word for word in content("".join(where)) if word not in cued],
            "method": [word for word in content("".join(how) if method else "") if word not in cued],
        }
        own = [word for text in (component, long, short, display, consumer, method) for word in content(text)]
        initials = ["".join(word[0] for word in heads[head]) for head in ("core", "long") if len(heads[head]) > 2]
        whole = [heads["core"], heads["long"], heads["short"], heads["consumer"], *map(content, synonyms)]
        bags = {
            "names": own,
            "related": list({word for synonym in synonyms for word in content(synonym)}.difference(own)) + initials,
            "synonyms": ["".join(phrase) for phrase in whole if len(phrase) <= 4],
        }
        for name, bag in (heads | bags).items():
            fields[name].append(bag)
    fields["parts"] = _parts(columns["component"], fields["fraction"], commonness)
    return fields


def telling_component(component: str, long_name: str) -> str:
    """The component, or where that does not say what is measured, the long name's words for it."""
    vague = _VAGUE_COMPONENT.match(component)
    return _long_head(long_name) + component[vague.end() :] if vague else component


def _long_head(long_name: str) -> str:
    """What a long name says is measured. People name a stain or a culture by its method."""
    head = _LONG_NAME_TAIL.split(long_name, maxsplit=1)[0]
    method = long_name.partition(" --")[0].partition(" by ")[2]
    if head == "Microscopic observation":
        return method or head
    return _CULTURE.sub(r"\1 culture", head).strip() if "ulture" in method else head


def _fraction(core: str, adjustment: str, long_head: str, components: set[str]) -> list[str]:
    """The words that set a term apart from its plain analyte, if LOINC has that too: "ionized", or "corrected"."""
    if core in components and _CORRECTION.match(adjustment):
        return [word for word in words(adjustment) if word not in _STOP_WORDS]
    whole, _, part = core.rpartition(".")
    if _NO_FRACTION.match(part) or not (whole in components or f"{whole}.total" in components):
        return []
    return [
        word for word in words(f"{part} {long_head.partition('/')[0]}") if word not in {*words(whole), *_STOP_WORDS}
    ]


def _parts(components: Sequence[str], fractions: Sequence[list[str]], commonness: Array) -> list[list[str]]:
    """For each term, the words of its analyte's commonest fractions. Any culture may grow resistant bacteria."""
    cores = [_DIVISION.split(component.partition("^")[0])[0] for component in components]
    by_whole: dict[str, dict[str, None]] = defaultdict(dict)
    no_part = _NO_PART | words_in(SPECIMEN | METHOD)
    for place in np.argsort(-commonness, kind="stable").tolist():
        whole, _, part = cores[place].rpartition(".")
        telling = (word for word in words(part) if word in fractions[place] and len(word) > 2 and word not in no_part)
        by_whole[whole] |= dict.fromkeys(telling)
    return [
        [] if core.startswith("Bacteria") else [*by_whole[core.removesuffix(".total")]][: MARKS["parts"]]
        for core in cores
    ]


def _addends(name: str) -> tuple[list[str], list[str]]:
    """For a sum of analytes, the words that only its first part has, and those that only its last part has."""
    first, *others = _SUM.split(re.sub(r" \(.*?\)|(?<=\w) (Ig[ADEGM] )?(Ab|Ag|[DR]NA)$", "", name.partition("/")[0]))
    if not others or "CD" in name:
        return [], []
    one, other = words(first), words(others[-1])
    return [word for word in one[-2:] if word not in other], [word for word in other[:2] if word not in one]


def _axis_words(short_names: Iterable[str], components: Iterable[str], long_names: Iterable[str]) -> set[str]:
    """The words of short names that abbreviate a system, property or method: they go with all sorts of analytes."""
    analytes: dict[str, set[str]] = {}
    in_heads: dict[str, int] = {}
    uses: dict[str, int] = {}
    for short, component, long in zip(short_names, components, long_names, strict=True):
        head = set(words(component))
        for word in set(words(short)):
            analytes.setdefault(word, set()).add(long[:4])
            uses[word] = uses.get(word, 0) + 1
            in_heads[word] = in_heads.get(word, 0) + (word in head)
    return {word for word, seen in analytes.items() if len(seen) > 12 and in_heads[word] < uses[word] / 4}
