"""What is learnt from a release's variants: built once from its file, then opened from the index's cache."""

import hashlib
from contextlib import suppress
from functools import cache
from itertools import compress
from pathlib import Path

import numpy as np

from catalogs.loinc.index import LoincIndex
from catalogs.loinc.languages.alignment import Glossary, learn_glossary
from catalogs.loinc.languages.parallel_text import parallel_text
from catalogs.loinc.languages.recognition import Language, telling_words
from catalogs.loinc.languages.translator import Translator
from catalogs.loinc.languages.variants import language_names, read_variants
from catalogs.loinc.release import ReleaseError
from catalogs.loinc.text import translations
from mapping_workbench.common.arrays import ArrayFileError, cache_arrays, load_arrays, pack_texts, unpack_texts


def open_translator(release_file: Path, language: str, index: LoincIndex, folder: Path) -> Translator:
    """`language` is an ISO 639 code, such as "de". ReleaseError says which ones the release has, if not this."""
    if language not in (names := language_names(release_file)):
        offered = ", ".join(f"{code} ({name})" for code, name in names.items())
        remedy = f"It has {offered}." if names else "It has none: they come with the complete zip from loinc.org."
        raise ReleaseError(f"This LOINC release has no translation for the language “{language}”. {remedy}")
    if translator := cached_translator(language, index, folder):
        return translator
    glossary = learn_glossary(parallel_text(read_variants(release_file, language), index), _english_words(index))
    arrays = {
        "local": pack_texts(list(glossary.english)),
        "english": pack_texts(list(glossary.english.values())),
        "used": pack_texts(list(glossary.uses)),
        "uses": np.array(list(glossary.uses.values()), np.int64),
    }
    cache_arrays(_file(language, index, folder), arrays, _version())
    return Translator(glossary, _understood(index))


def cached_translator(language: str, index: LoincIndex, folder: Path) -> Translator | None:
    try:
        arrays = load_arrays(_file(language, index, folder), _version())
    except ArrayFileError:
        return None
    english = dict(zip(unpack_texts(arrays["local"]), unpack_texts(arrays["english"]), strict=True))
    uses = dict(zip(unpack_texts(arrays["used"]), arrays["uses"].tolist(), strict=True))
    return Translator(Glossary(english, uses), _understood(index))


def open_languages(release_file: Path, index: LoincIndex, folder: Path) -> dict[str, Language]:
    """By code. One whose files cannot be read is left out: the release serves without it."""
    if (languages := cached_languages(index, folder)) is not None:
        return languages
    languages = {}
    with suppress(ReleaseError):
        for code, name in language_names(release_file).items():
            with suppress(ReleaseError):
                words = telling_words(read_variants(release_file, code), index.lexicon.number)
                languages[code] = Language(name, frozenset(words))
    arrays = {code: pack_texts([name, *words]) for code, (name, words) in languages.items()}
    cache_arrays(_file("languages", index, folder), arrays, _version())
    return languages


def cached_languages(index: LoincIndex, folder: Path) -> dict[str, Language] | None:
    try:
        arrays = load_arrays(_file("languages", index, folder), _version())
    except ArrayFileError:
        return None
    unpacked = {code: unpack_texts(packed) for code, packed in arrays.items()}
    return {code: Language(name, frozenset(words)) for code, (name, *words) in unpacked.items()}


def _english_words(index: LoincIndex) -> set[str]:
    """Those of terms' own names. LOINC's synonyms hold too many that are words of other languages."""
    return set(compress(index.lexicon.vocabulary, index.lexicon.is_name))


def _understood(index: LoincIndex) -> set[str]:
    """Words that need no guess: English ones, and the few that the workbench has translations of."""
    return _english_words(index) | translations().keys()


def _file(name: str, index: LoincIndex, folder: Path) -> Path:
    return folder / f"{name}-{index.digest[:32]}.npz"


@cache
def _version() -> str:
    """Changes with the code that learns, so that a stale glossary is never used."""
    here = Path(__file__).parent
    sources = [*sorted(here.glob("*.py")), *(here.parent / f"{name}.py" for name in ("lexicon", "postings", "text"))]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
