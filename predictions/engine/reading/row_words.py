"""Rows as the LOINC words that they match, and which of their words can name an analyte."""

from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from itertools import compress
from typing import NamedTuple, Self

import numpy as np

from catalogs.loinc import cues
from catalogs.loinc.index import LoincIndex
from catalogs.loinc.lexicon import Lexicon
from catalogs.loinc.spelling import Speller, speller_of
from catalogs.loinc.text import shorthand
from mapping_workbench.common.arrays import Array
from predictions.engine.reading.everyday_names import EverydayNames, Namesakes, everyday_names_of
from predictions.engine.reading.fields import read_text
from predictions.engine.reading.matching import SLOTS, Matches
from predictions.engine.reading.rows import Reading

SPELLED_OUT = 6  # letters
_DETAILS = (
    cues.SPECIMEN | cues.METHOD | cues.SCALE | cues.TIME | cues.QUALIFIER | cues.ADJUSTMENT | cues.CLERICAL
) & ~cues.BITS["qualifier.creatinine"]


class RowWords(NamedTuple):
    """A batch of rows, as the LOINC words that their fields match."""

    readings: Sequence[Reading]
    name: Matches
    panel: Matches
    namesakes: Namesakes
    speller: Speller

    @classmethod
    def of(cls, index: LoincIndex, readings: Sequence[Reading], everyday: EverydayNames | None = None) -> Self:
        speller, namesakes = speller_of(index.lexicon), (everyday or everyday_names_of(index)).nearest(readings)
        name = Matches(speller, [speller.rejoined(reading.term.prefix, reading.subject) for reading in readings])
        contexts = [r.panel.tokens + r.unit.remarks + read_text(r.row.method).tokens for r in readings]
        return cls(readings, name, Matches(speller, contexts), namesakes, speller)

    def per_slot(self, value_of: Callable[[Reading, str], int]) -> Array:
        """A value for each row and each of its name's words, laid out to combine with arrays over candidates."""
        values = np.zeros((len(self.readings), 1, SLOTS), np.uint8)
        for row, (reading, tokens) in enumerate(zip(self.readings, self.name.slotted, strict=True)):
            values[row, 0, : len(tokens)] = [value_of(reading, token) for token in tokens]
        return values

    def marked(self, words: Sequence[Collection[str]]) -> Array:
        """As `per_slot`: whether each word is among these of its row. Most rows have none."""
        is_among = np.zeros((len(words), 1, SLOTS), bool)
        for row in compress(range(len(words)), words):
            tokens = self.name.slotted[row]
            is_among[row, 0, : len(tokens)] = [token in words[row] for token in tokens]
        return is_among


@lru_cache(maxsize=200_000)
def is_detail(word: str) -> bool:
    return bool(read_text(word).stated & _DETAILS) or read_text(word).generic


def is_an_analyte(lexicon: Lexicon, name: tuple[str, ...]) -> bool:
    """The whole name may be shorthand. With other words after it, the analyte must be spelled out."""
    telling = [word for word in name if not is_detail(word)]
    meanings = [telling, *shorthand().get("".join(telling), [])]
    if telling and len(telling[0]) >= SPELLED_OUT:
        meanings += [telling[:end] for end in range(1, len(telling))]
    names = [" ".join(meaning) for meaning in meanings]
    singulars = (name.removesuffix("s") for name in names if len(name) > SPELLED_OUT)
    return not lexicon.whole_names.isdisjoint([*names, *singulars])
