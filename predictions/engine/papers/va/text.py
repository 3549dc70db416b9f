"""The study's cleaning of test names, specimens and LOINC's names."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from catalogs.loinc.text import words
from predictions.engine.records import Row

MOST_TOKENS = 24
FEWEST_USES = 20  # At a site with a handful of tests, every token is over the share.
# A general list would also drop "a", "i", "no" and "not", which name vitamins, troponins and results.
STOP_WORDS = frozenset(
    ["an", "and", "as", "at", "by", "for", "from", "in", "is", "of", "on", "or", "the", "to", "with"]
)

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)"
_MONTH_ENDS = r"(?:uary|ruary|ch|il|e|y|ust|ember|ober)?"
_DAY, _YEAR = r"(?:0?[1-9]|[12]\d|3[01])", r"(?:19|20)\d\d"
# Two short numbers are no date: "HSV 1/2", "CA 19-9". Nor are three in "HPV 16/18/45".
_DATE = re.compile(
    rf"""(?<![\d/.])(?:
        (?:0?[1-9]|1[0-2])([/-]){_DAY}\1\d\d
      | {_DAY}([/.-]){_DAY}\2{_YEAR}
      | {_YEAR}([/.-]){_DAY}\3{_DAY}
      | (?:0?[1-9]|1[0-2])/{_YEAR}
      | (?:{_DAY}[ -]?|\b){_MONTH}{_MONTH_ENDS}[ .-]*(?:{_DAY},?\ )?{_YEAR}
    )(?![\d/])""",
    re.IGNORECASE | re.VERBOSE,
)
_BRACKETED = re.compile(r"\[[^\[\]]*\]")


def tokens(text: str) -> list[str]:
    """Split the text into words, without punctuation, dates and stop words."""
    return [word for word in words(_DATE.sub(" ", text)) if word not in STOP_WORDS][:MOST_TOKENS]


def loinc_tokens(name: str) -> list[str]:
    return [word for word in words(_BRACKETED.sub(" ", name)) if word not in STOP_WORDS]


def frequent_tokens(rows: Iterable[Row], share: float) -> dict[str, list[str]]:
    """Find each site's own stop words, which are too common in its test names to tell them apart, such as "sendout"."""
    uses: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for site, term in {(row.site, row.term) for row in rows}:
        uses[site].update(tokens(term))
    limits = {site: max(share * counts.total(), FEWEST_USES - 1) for site, counts in uses.items()}
    return {site: sorted(token for token, count in uses[site].items() if count > limits[site]) for site in sorted(uses)}
