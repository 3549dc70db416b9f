"""Units as laboratories spell them, and the LOINC properties that each can measure."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from catalogs.loinc.notation import fold
from catalogs.loinc.text import definitions, words

PROPERTIES = {
    dimension: frozenset(name.replace("_", " ") for name in properties.split())
    for dimension, properties in {
        "mass/volume": "MCnc Density MCncDiff EntMCnc ThrMCnc",
        "moles/volume": "SCnc SCncDiff EntSCnc ThrSCnc",
        "arbitrary/volume": "ACnc CCnc",
        "catalytic/volume": "CCnc",
        "count/volume": "NCnc NCncRange",
        "volume/volume": "VFr VFr.DF VRto VCnc",
        "mass/time": "MRat",
        "moles/time": "SRat CRat",
        "arbitrary/time": "ARat CRat",
        "volume/time": "VRat ArVRat Vol",
        "length/time": "Vel Sedimentation_Rate",
        "mass/mass": "MRto MCnt MFr MFr.DF Ratio",
        "moles/mass": "Ratio SCnt Osmol",
        "moles/moles": "SRto SFr Ratio",
        "mass/moles": "Ratio",
        "arbitrary/mass": "CCnt ACnt Ratio",
        "arbitrary/moles": "Ratio",
        "moles/count": "EntSub",
        "arbitrary/count": "EntCat",
        "count/mass": "NCnt",
        "count/time": "NRat",
        "count/count": "Ratio NRto NFr NFr.DF",
        "count/field": "Naric",
        "rate/volume": "CCnc",
        "rate/mass": "CCnt",
        "mass": "Mass EntMass EntMeanMass",
        "moles": "Sub EntSub",
        "arbitrary": "ACnc CCnc Arb RelACnc LsCnc Num",
        "count": "Num NCnc EntNum",
        "volume": "Vol EntVol EntMeanVol",
        "time": "Time",
        "osmoles": "Osmol Osmolarity",
        "pressure": "PPres Pres PPresDiff",
        "length": "Len Diam EntLen",
        "percent": "NFr MFr SFr VFr CFr AFr LenFr NRto Ratio DistWidth Likelihood "
        "RelTime RelACnc RelCCnc RelMCnc RelRto RelVol",
        "ratio": "Ratio MRto SRto NRto CRto VRto RelRto RelTime RelACnc TRto MoM ACnc VFr VFr.DF",
        "multiple of the median": "MoM",
        "titer": "Titr",
        "log": "LnCnc LaCnc LsCnc LnRto",
        "log of units": "LaCnc",
        "log of copies": "LnCnc",
        "temperature": "Temp",
        "ph": "LsCnc",
    }.items()
}
DIMENSIONS = list(PROPERTIES)
KNOWN_PROPERTIES = frozenset().union(*PROPERTIES.values())

_WORD_DIMENSIONS = {word: dimension for dimension, spellings in definitions("units.txt") for word in spellings}
_POWER_OF_TEN = re.compile(r"x? ?10 ?[*^e] ?-?\d+|\bx ?10+\d?\b|\be\d+\b|\b10(?:\(?\d\)?|00)(?=/)")
_PER_DAY = re.compile(r"/ ?\(?(24[ .-]?(h|u|$)|dy?\b|day|tv\b|total vol|coll|spec\b|vrk)")
_PREFIXES = {"deci": "d", "milli": "m", "micro": "u", "nano": "n", "pico": "p", "femto": "f", "kilo": "k"}
_POWERS = {"k": 3, "": 0, "d": -1, "m": -3, "u": -6, "n": -9, "p": -12, "f": -15}
_METRIC = re.compile(r"\b([kdmunpf]?)(?:g|mol|eq|i?u|ua|l)\b")
_MULTIPLE = re.compile(r"(?:10 ?[*^e(]? ?|\be)(\d\d?)\b|\b(k|thous?|thousand|1000)\b|\bmil")
_SYNONYMS: list[tuple[re.Pattern[str], Any]] = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\\", "/"),
        (r"[ .·]([mdu]?l)[-−]1\b", r"/\1"),
        (r"^([munp]?(?:g|mol|eq))(?: (?=[dm]?l$)|(?=[dm]l$)|(?<=mol)(?=l$))", r"\1/"),  # "mg dl" and "mmoll"
        (r"^([mun]) (?=mol)", r"\1"),
        (r"\b10(?:\*\*|[sx~ ])(3|6|9|12)(?= ?/)", r"10*\1"),
        (r"^c(?= ?/ ?ml$)", "copies"),
        (r"^lg\b", "log"),
        (r"\bh\.p\.f", "hpf"),
        (r"\bper cent\b", "%"),
        (r"\binternational units?\b", "iu"),
        (r"\b(deci|milli(?!on)|micro|nano|pico|femto|kilo)[- ]?", lambda prefix: _PREFIXES[prefix[1]]),
        (r"\b([munpfk]?)(g)ram(?:me)?s?\b", r"\1\2"),
        (r"\b([munpf]?)(mol)es?\b", r"\1\2"),
        (r"\b([dmunf]?)(l)it(?:re|er)s?\b", r"\1\2"),
        (r"\b([mu]?)(eq)uivalents?\b", r"\1\2"),
        (r"\b([muk])(u)nits?\b", r"\1\2"),
        (r"(?<=[gl])[ .]?[ck]r(?:e|ea|eat|eatinine?)?\b", " creat"),
        (r"\bmm ?\[?hg\]?", "mmhg"),
        (r"\b(cu?\.? ?mm|mm ?[*^]?3)\b", "ul"),
        (r"^cu(?:bic)?\.? ?(?:um|uns?)$", "fl"),  # "micro" is "u" by now
        (r"\bmc(?=g|l|mol|i?u)", "u"),
        (r"\bgms?\b", "g"),
        (r"\b(?:[agm] )?units?\b", "u"),  # "G units" are of IgG
        (r"^nm bce$", "nmol bce/l"),
        (r"(?<![a-z])(hrs?|hours?|uur)\b", "h"),
        (r"\b(secs?|seconds?)\b", "s"),
        (r"\bs/co\b", "index {signal cutoff}"),
        (r"\bper\b", "/"),
        (r"^([mu]?g)s? ?%", r"\1/dl"),
        (r"^m ?/(?=u?l|cmm)", "10*6/"),
        (r"kg ?h2o", "kg"),
        (r" ?/ ?ejac\w*", ""),
        (r"^mill(?:ions?)?$", "10*6"),
        (r"^(?:°|deg(?:rees?)?)? ?([cf])$", r"deg\1"),
        (r"m\.o\.m\.?", "mom"),
        (r"\be\.u\.", "eu"),
        (r"^: ?1$", "ratio"),
        (r"^1? ?: ?\w?$|^1/(?:dil|tit).*", "titer"),
        (r"'", " "),
        (r"[\[\]]", ""),
    )
]
# Letter case is all that sets these apart from grams and lengths.
_CASED = {
    "G/L": "10*9/l",
    "G/l": "10*9/l",
    "T/L": "10*12/l",
    "T/l": "10*12/l",
    "mM": "mmol/l",
    "uM": "umol/l",
    "µM": "umol/l",
    "μM": "umol/l",
    "pM": "pmol/l",
    "nM": "nmol/l",
}
_UNIT_IN_NAME = re.compile(
    r"(?:\blog(?:10)? ?)?(?:\bx? ?10 ?[*^e] ?\d+ ?(?:cells)?|\b(?:1000 )?cells|\b(?:mc|[munpµμ])?(?:g|mol|eq)|"
    r"\b[mkuµμ]?i?u|\bcopies|\bk(?=/[uµμm]))/(?:[dmuµμ]?l|g|mg|m?mol|24 ?hr?|day|min|mm3)\b|"
    r"(?<=[(\[])(?:fl|pg|secs?|seconds|mm ?hg|kpa|mm/hr?|/[hl]pf)(?=[)\]])",
    re.IGNORECASE,
)
# A variable's name cannot hold a stroke: "glucose_mg_dl", "sodium_mmoll".
_UNIT_IN_VARIABLE = re.compile(r"_((?:mc|[munp])?(?:g|mol|eq)|m?iu)_?([dm]?l)$", re.IGNORECASE)
# As tidied, where "unit" is "u".
_NO_UNIT = re.compile(
    r"\W*(?:n/?a|none|geen|null|nil|unk|unknown|unspecified|unitless|(?:no|without)[ _]?u(?:nits?)?|"
    r"not (?:applicable|specified|available)|text|see .*|pos/neg)\W*|-*"
)


class Unit(NamedTuple):
    dimensions: frozenset[str]  # empty when no unit is given or it cannot be read
    spellings: frozenset[str]  # tidied, to compare with LOINC's example units
    magnitudes: frozenset[tuple[str, int]]  # each dimension with its power of ten, the same for ng/mL and ug/L
    per_day: bool
    per_creatinine: bool
    remarks: tuple[str, ...]  # words that say what was measured, as in "ng/mL FEU"


@lru_cache(maxsize=50_000)
def read_unit(text: str) -> Unit:
    """Read one unit, or several separated by `|` or `;`."""
    parts = [part.strip() for part in re.split(r"[|;]", text[:200])]
    # "G/L" is giga per litre in much of Europe, and grams where everything is upper case.
    parts += [_CASED[part] for part in parts if part in _CASED]
    tidy = [_tidy(part) for part in parts if part not in _CASED or "/" in part]
    tidy = [part for part in tidy if not _NO_UNIT.fullmatch(part)]
    # Clotting factors come in IU/dL, of which a hundred are normal, so LOINC files them as a percentage.
    tidy += ["%"] * ("iu/dl" in tidy)
    return Unit(
        dimensions=frozenset(filter(PROPERTIES.__contains__, map(_dimension, tidy))),
        spellings=frozenset(re.sub(r"\{.*?\}|\(|\)|[ .]|i(?=u)", "", part) or part.strip("{}") for part in tidy),
        magnitudes=frozenset((_dimension(part), power) for part in tidy if (power := _magnitude(part)) is not None),
        per_day=any(_PER_DAY.search(part) for part in tidy),
        per_creatinine=any(re.search(r"/.*(cr\b|crt|crea)", part) for part in tidy),
        remarks=tuple(word for word in re.findall(r"[a-z]{3,}", " ".join(tidy)) if word not in _WORD_DIMENSIONS),
    )


def split_unit(name: str) -> tuple[str, str]:
    """A name without the unit that is written in it, as in "Glucose (mmol/L)", and that unit."""
    name = _UNIT_IN_VARIABLE.sub(r" \1/\2", name) if "_" in name else name
    found = _UNIT_IN_NAME.search(name) if "/" in name else None
    rest = f"{name[: found.start()]} {name[found.end() :]}" if found else ""
    return (rest, found[0]) if found and words(rest) else (name, "")


def _tidy(unit: str) -> str:
    unit = fold(unit)
    for pattern, replacement in _SYNONYMS:
        unit = pattern.sub(replacement, unit)
    return unit


def _dimension(unit: str) -> str:
    if "log" in unit:
        return (
            "log of copies" if re.search("co?p", unit) else "log of units" if re.search(r"i?u\W*(/|$)", unit) else "log"
        )
    unit = _PER_DAY.sub("/ h ", _POWER_OF_TEN.sub(" # ", unit))
    top, *below = map(_part_dimension, unit.split("/"))
    if top in ("percent", "osmoles", "titer") or not below:
        return "count/field" if top == "field" else top
    if unit.lstrip().startswith(("/", "1/", "{")) and not top:
        top = "count"
    if "field" in below:
        return "count/field"
    if top in ("mass", "moles") and "time" in below and len(below) > 1:
        return "rate/volume" if "volume" in below else "rate/mass"
    return f"{top}/{below[0]}"


def _magnitude(unit: str) -> int | None:
    """The power of ten of a quotient such as mg/dL, against its base units. A day counts as one."""
    top, stroke, bottom = _PER_DAY.sub("/l ", unit).partition("/")
    if not stroke or "/" in bottom or "log" in unit or not (divisor := _METRIC.search(bottom)):
        return None
    if amount := _METRIC.search(top):
        return _POWERS[amount[1]] - _POWERS[divisor[1]]
    if _dimension(unit) != "count/volume":
        return None
    multiple = _MULTIPLE.search(top)
    return (int(multiple[1] or (3 if multiple[2] else 6)) if multiple else 0) - _POWERS[divisor[1]]


def _part_dimension(part: str) -> str:
    # What stands in braces is an annotation in UCUM, and counts only where nothing else does.
    for text in (re.sub(r"\{.*?\}", " ", part), part):
        for word in re.findall(r"cmh2o|um3|[a-z]+|[%#]", text):
            if dimension := _WORD_DIMENSIONS.get(word):
                return dimension
    return ""
