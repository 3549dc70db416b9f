"""Words, in any script."""

import re
from functools import lru_cache

from catalogs.loinc.notation import fold

_LATIN = "0-9A-Za-zµÀ-ÖØ-öø-ɏ"
# A change of script ends a word, since Chinese and Korean put no space after "IgG".
TOKEN = re.compile(rf"[{_LATIN}]+|[^\W_{_LATIN}]+")
_HAN = re.compile("[\u4e00-\u9fff]")
LETTERS_IN_A_HAN_CHARACTER = 3
SHORTEST_WORD = 3


@lru_cache(maxsize=200_000)
def key_of(token: str) -> str:
    """The spelling under which a word is looked up."""
    return fold(token).replace(" ", "").replace("ß", "ss")


def keys(text: str) -> list[str]:
    return [key_of(token) for token in TOKEN.findall(text)]


def size(key: str) -> int:
    """How much a word says, in letters."""
    return len(key) if key.isascii() else len(key) + (LETTERS_IN_A_HAN_CHARACTER - 1) * len(_HAN.findall(key))


def is_word(key: str) -> bool:
    """Numbers, and the letters that tell one antigen or vitamin from another, are never translated."""
    return key.isalpha() and size(key) >= SHORTEST_WORD
