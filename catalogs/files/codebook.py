"""What the reader may ask about LOINC, to make sense of a label that is not plainly a code."""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple


class Codebook(NamedTuple):
    """Each answers for those of its arguments that it knows. By default, none."""

    existing: Callable[[Collection[str]], set[str]] = lambda codes: set()
    by_concept_id: Callable[[Collection[str]], dict[str, str]] = lambda concept_ids: {}
    by_long_name: Callable[[Collection[str]], dict[str, str]] = lambda names: {}


NO_CODEBOOK = Codebook()


def sole_codes(named: Iterable[tuple[str, str]]) -> dict[str, str]:
    """From names and codes, the code of each name that only one has."""
    codes: dict[str, str] = {}
    for name, code in named:
        codes[name] = "" if name in codes else code
    return {name: code for name, code in codes.items() if code}
