"""One form for what laboratories and LOINC write in many: markers, times, genes, antibodies and the like."""

import re
import unicodedata
from functools import lru_cache
from typing import Any

_SPELLED_OUT = str.maketrans(
    {"µ": "u", "μ": "u", "α": " alpha ", "β": " beta ", "γ": " gamma ", "®": " ", "™": " ", "½": " 1/2", "⁄": "/"}
)
_ACCENT = re.compile("[\u0300-\u036f]")
_NOISE = re.compile(r"['’]s\b|\((?:r|tm|s)\)")
_ALLERGEN_GENERA = (
    "act|alt|amb|ana|api|ara|art|asp|ber|bet|bla|bos|can|cor|cyn|cyp|der|equ|fel|gad|gal|gly|hev|jug|mal|ole|par|pen|"
    "phl|pol|pru|ses|tri|ves"
)
_SEROLOGIES = (
    "toxo|toxoplasma|cmv|hbc ?ab|hep b core|rub|rubella|mumps|measles|hsv ?[12]?|vzv|varicella|ebv|vca|asca|hav|acl|"
    "aca|ttg|dgp"
)
_GASES = "ph|pc?o2|hco3|so2|o2 ?sat|base excess"
_ACYL_MARKS = {"hydroxy": "oh", "dicarboxylic": "dc"}
_DOUBLE_BONDS = ["", *"uvwxyz"]  # as a letter, so that C18:1 is one word, and no ratio
_TCR_CHAINS = {"a": "alpha beta", "g": "gamma delta"}
_BLOOD_GAS_MARKS = {"a": "arterial", "v": "venous", "t": "temperature corrected"}


def _signed_marker(found: re.Match[str]) -> str:
    return found[1] + ("+" if found[2] == "pos" else "-")


def _each_marker(run: re.Match[str]) -> str:
    """CD16/56 is CD16 and CD56."""
    return re.sub("/ ?", " cd", run[0])


def _time_of_day(found: re.Match[str]) -> str:
    hour = int(found[1])
    return f"{hour % 12 or 12} {found[2] or ('am' if hour < 12 else 'pm')}"


def _marked_gas(found: re.Match[str]) -> str:
    return f"{found['gas']} {_BLOOD_GAS_MARKS[found['mark']]}"


# Notations that laboratories and LOINC write differently, each with the one form that is compared. A pattern is tried
# only on a text that holds its clue, which is far quicker. In a clue, 0 is any digit.
_NOTATIONS: list[tuple[str, re.Pattern[str], Any]] = [
    (clue, re.compile(pattern), replacement)
    for clue, pattern, replacement in (
        ("w/o", r"\bw/o(?:ut)?\b", "without"),
        ("w/", r"\bw/ ?", "with "),
        ("cd", r"\b(cd ?\d+(?:r[ao]|[a-e])??) ?(pos|neg)(?:itive|ative)?\b", _signed_marker),
        ("cd", r"(?<=\w) ?\(([+-])\)", r"\1"),
        ("ratio", r"^ratio,? (?:of )?(.+) to (.+)", r"\1/\2 ratio"),
        ("cd", r"^(cd ?\d+) (?=cd ?\d+ ratio)", r"\1/"),
        ("cd", r"\b(cd ?\d+)/ ?(?=\d+ ratio)", r"\1/cd"),  # CD4/8 ratio
        ("cd", r"\bcd ?\d+[a-z]?(?:[+-]?/ ?(?!100 )\d+(?:r[ao]|[a-z])?\b)+", _each_marker),
        ("cd", r"(?<=\w[+-]) ?(?=\d+[a-z]{0,2}[+-])", "cd"),  # CD3+4+
        (
            "tcr",
            r"\btcr[- ]?(a/?b|g/?d|alpha[-/]beta|gamma[-/]delta)\b",
            lambda chains: f"tcr {_TCR_CHAINS[chains[1][0]]}",
        ),
        ("(%", r" ?\((% ?of [^)]*)\)", r" \1"),
        ("cd", r"(?<=[+-])/(?=cd)(?!.*ratio)", ""),  # CD4+/CD26- is one kind of cell
        ("ig", r"\b(ig[agm]) ?/ ?(?=ig[agm]\b)(?!.*(?:ratio|index))", r"\1+"),  # IgG/IgM is both, and no ratio
        ("lg", r"\blg([aegm])\b", r"ig\1"),  # in many typefaces, I and l look alike
        ("ab", r"\b(abs?)(?:, ?| )([gm])$", r"\1 ig\2"),
        ("", rf"\b({_SEROLOGIES})[- ]\(?([gma])\)?$", r"\1 ig\2"),
        (".", r"(?<![\w.])(?:[a-z]\.)+[a-z](?![\w.]\w)\b\.?", lambda initials: initials[0].replace(".", "") + " "),
        ("&", r"\bu ?& ?es?\b", "electrolytes"),
        ("(", rf"\b(?P<gas>{_GASES}) ?\((?P<mark>[atv])\)", _marked_gas),
        ("-", rf"^(?P<gas>{_GASES})-(?P<mark>[av])$", _marked_gas),
        ("-", rf"^(?P<mark>[av])-(?P<gas>{_GASES})$", _marked_gas),
        ("(", r"\bpo2 ?\(a-a\)", "aado2"),
        ("(", r"\bfo2 ?\(i\)", "fio2"),
        ("h+", r"^(?:c ?|\[)?h\+\]?(?= |,|$)", "hydrogen ion"),
        ("fasting", r"\bno[nt][- ]?fasting\b", "random"),
        ("cd", r"\b(cd\d+) ?lo\b", r"\1low"),
        ("ft0", r"\bf(t[34])\b", r"free \1"),
        ("rt0", r"\brt3\b", "reverse t3"),
        ("f", r"\bf-?(viii|vii|xiii|xii|xi|ii|(?:v|ix|x)(?=:c| act| assay| inhib))\b", r"factor \1"),
        (":c", r"(?<=[vix]):c\b", " activity"),
        ("apo", r"\bapo[- ]?a[- ]?[1i]\b", "apolipoprotein a i"),
        ("apo", r"\bapo[- ]?b\b", "apolipoprotein b"),
        ("fast", r"^(?:patient )?fast(?:ing|ed) ?\?", "fasting status"),
        ("bsa", r"\b(?:bsa[- ]corr\w*|corr\w* for bsa)\b", "1.73 sq m"),
        ("nil", r"\b(ag|antigen|mit|mitogen|tb ?[12]) ?(?:-|minus)? ?nil\b", r"\1 corrected for background"),
        ("nil", r"\btb(?= (?:ag|antigen) corrected)", "tuberculosis"),
        ("tb0", r"\btb1\b", "tuberculosis cd4+"),  # an interferon assay's tubes, by the cells that answer
        ("tb0", r"\btb2\b", "tuberculosis cd4+ cd8+"),
        ("midnight", r"\b(?:12 )?midnight\b", "midnight 12 am"),
        ("tau", r"\bp(?:hospho)?[- ]?tau", "phosphorylated tau "),
        ("tcr", r"\btcr[- ](b|g)(?:eta|amma)(?= (?:gene|rearr|clon))", r"tcr\1"),
        ("ige", r"\bige,? (?:grade|score)\b", "ige class"),
        ("trep", r"\bnon[- ]?trep\w*", "reagin"),
        ("bound", r"\bnon[- ]?(?:c[a]?eruloplasmin|protein)[- ]bound\b", "free"),
        ("non", r"\bnon(?!a[nd]|e\b)(?=[a-z]{3})", "non "),  # but nonanoate is a fatty acid
        ("not", r"\bnot (?:\w+ )?(?=corrected|adjusted)", "un"),
        ("00", r"\b(?:non|not|other than|excl\w*\.?)[- ]?(?:hpv|types?)? ?16 ?(?:[/,&]|and|or) ?18\b", "other types"),
        ("cin", r"\b(gentam[iy]cin|streptomycin)[- ]\(?(?:120|300|500|1000|2000|hl|syn)\b", r"\1 high potency"),
        ("isoenzyme", r"\bisoenzyme (?=(?:[1-5]|mm|mb|bb)\b)", ""),
        ("index", r"\bigg index\b", "igg clearance/albumin clearance index"),
        ("iso", r"\b(bone|liver|intestin\w*|placent\w*|pancreatic|salivary) iso(?:enz\w*)?\b", r"\1"),
        ("se/pl", r"\bse/pl\b", "serum plasma"),
        ("0-", r"\b(c\d+(?::\d)?)-(hydroxy|dicarboxylic)\b", lambda acyl: f"{acyl[1]} {_ACYL_MARKS[acyl[2]]}"),
        ("0:00", r"(?<![\w:*])([01]?\d|2[0-3]):00\b(?!:)(?: ?([ap]m)\b| ?h(?:rs?)?\b)?", _time_of_day),
        ("0", r"\b(\d\d?)([ap]m)\b", r"\1 \2"),
        ("0:0", r"\b(c\d+):([0-6])\b", lambda acyl: acyl[1] + _DOUBLE_BONDS[int(acyl[2])]),
        ("type", r"(?<=\b[a-z] )(?:sero)?type (?=\d)", ""),  # Coxsackie B type 5 is B5
        ("hla", r"\bhla[- ]?([abc]|d[pqr][ab]\d)[ *]?(\d\d):?(\d\d)\b", r"hla \1 \2 \3"),  # HLA B5701 is B*57:01
        ("*", r"(?<![\w-])(?<!hla )([abc]|d[pqr][ab]\d)\*(\d\d):?(\d\d)\b", r"hla \1 \2 \3"),
        ("hs", r"\bhs[- ]?(?=c?tn[it]\b|trop)", "high sensitivity "),
        ("tn", r"\bc?tn([it])\b", r"troponin \1"),
        ("crag", r"\bcrag\b", "cryptococcus ag"),
        ("uun", r"\buun\b", "urine urea nitrogen"),
        ("seg", r"\bnon[- ]?seg(?:s|mented)?\b", "band"),
        ("gen", r"\b(?:gen(?:eration)? ?5|5th gen\w*)\b(?=.*trop)|(?<=trop t )gen ?5\b", "high sensitivity"),
        ("0/0", r"(?<![\d./])(\d) 1/2(?= ?h)", r"\1.5"),
        ("h", r"(?<![\d./])(?:1/2|0?\.5) ?h(?:ours?|rs?)?\b", "30 min"),
        ("00", r"\b([1-5]) ?h(?:ours?|rs?)? ?30(?: ?min\w*)?\b", r"\1.5 h"),
        ("t-0", r"\bt-(15|30|60)\b(?! ?[hm])", r" -\1 min"),
        ("igf", r"\bigf[- ]?bp[- ]?(?=\d)", "insulin like growth factor binding protein "),
        ("mn", r"(?<=[05]) ?mn\b", " min"),
        ("zero", r"\b(?:time zero|zero (?:time|hour|hr|min\w*))\b", "baseline"),
        ("0", rf"\b[nr]?({_ALLERGEN_GENERA}) ([a-z])\)? ?(?=\d)", r"\1\2 "),  # rCan f 1 is no F1, which is egg white
        ("000", r"\b([acgt])(\d{3,})([acgt])\b", r"\2\1 \3"),  # C677T is c.677C>T
    )
]
# Blood groups tell e from E, which LOINC writes as "little e". A name that is all in small letters cannot say which.
_SMALL_ANTIGEN = re.compile(
    r"^((?i:anti[- ]?|rh[- (]+|antigen[,: ]+)?)([ceks])(?=\)?(?:$|[ ,]+(?i:antigen|ag\b|antibod|ab\b|typ|tit|pheno)))"
)
_DIGITS_AS_ZERO = str.maketrans("123456789", "000000000")


def fold(text: str) -> str:
    """Lower case with no accents."""
    text = text.lower()
    return text if text.isascii() else _ACCENT.sub("", unicodedata.normalize("NFKD", text.translate(_SPELLED_OUT)))


@lru_cache(maxsize=20_000)  # a name is read several times running, and a panel comes again and again
def standard_notation(text: str) -> str:
    text = _NOISE.sub("", fold(text if text.islower() else _SMALL_ANTIGEN.sub(r"\1little \2", text)))
    clues = text.translate(_DIGITS_AS_ZERO)
    for clue, pattern, replacement in _NOTATIONS:
        if clue in clues:
            text = pattern.sub(replacement, text)
    return text
