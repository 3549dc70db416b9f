"""How much of a local name a LOINC term explains, and how much of the term the name mentions."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from scipy import sparse

from catalogs.loinc.spelling import MATCH, Speller
from catalogs.loinc.text import phrases
from mapping_workbench.common.arrays import Array

SLOTS = 8  # a name's most telling words, a byte each of a 64-bit mask
_IGNORED = frozenset({"in", "of", "by", "or", "and", "the", "for", "to", "with", "w", "%", "#"})


class Matches:
    """A batch of texts, as the LOINC words that they match."""

    def __init__(self, speller: Speller, texts: Sequence[tuple[str, ...]]) -> None:
        distinct = {text: number for number, text in enumerate(dict.fromkeys(texts))}
        self._text = np.array([distinct[text] for text in texts])
        self._lexicon = speller.lexicon
        weights = np.zeros((len(distinct), SLOTS), np.float32)
        leads = np.zeros_like(weights)
        slotted: list[list[str]] = []
        found, owners, slot_masks = [np.zeros(0, MATCH)], [0], [0]
        for text, number in distinct.items():
            spans, tokens = _spans(speller, text, weights[number], leads[number])
            slotted.append(tokens)
            for matches, slots in spans:
                found.append(matches)
                owners.append(number)
                slot_masks.append(slots)
        sizes = [len(matches) for matches in found]
        entries = np.frombuffer(b"".join([matches.tobytes() for matches in found]), MATCH)
        self._words, columns = np.unique(np.append(0, entries["word"]), return_inverse=True)
        self._column = np.zeros(len(self._lexicon.vocabulary), np.intp)
        self._column[self._words] = np.arange(len(self._words))
        cells = np.repeat(owners, sizes) * len(self._words) + columns[1:]
        size = len(distinct) * len(self._words)
        self._explains, self._strength, self._implied = (
            np.zeros(size, kind) for kind in (np.uint64, np.float32, np.float32)
        )
        np.bitwise_or.at(self._explains, cells, np.repeat(np.array(slot_masks, np.uint64), sizes) * entries["explains"])
        np.maximum.at(self._strength, cells, entries["strength"].copy())
        np.maximum.at(self._implied, cells, np.maximum(entries["implied"], entries["strength"]))
        self._cells = np.unique(cells)
        self.slotted = [slotted[number] for number in self._text.tolist()]  # each text's words, by slot
        self.weights = weights[self._text]
        self.leads = leads[self._text]  # as `weights`, favouring the first words, which usually name the analyte

    def query(self, weight: Array) -> sparse.csr_matrix:
        """Each text as weighted LOINC words, to retrieve with."""
        texts, columns = np.divmod(self._cells, len(self._words))
        words = self._words[columns]
        values = np.maximum(self._strength[self._cells] ** 2, 0.4 * self._implied[self._cells] ** 2) * weight[words]
        telling = (values > 0.8) & (weight[words] > 1.2)
        shape = (self._text.max() + 1, len(self._column))
        return sparse.csr_matrix((values[telling], (texts[telling], words[telling])), shape)[self._text]

    def cells(self, words: Array) -> Array:
        """Where to look up `words`, whose axes are word, text and candidate."""
        return np.asarray(self._column.take(words) + (self._text * len(self._words))[:, None])

    def explained(self, cells: Array) -> Array:
        """The mask of what these words account for."""
        return np.asarray(np.bitwise_or.reduce(self._explains.take(cells), axis=0))

    def strength(self, cells: Array) -> Array:
        return self._strength.take(cells)

    def implied(self, cells: Array) -> Array:
        """As `strength`, and counting the words that the text's synonyms usually go with."""
        return self._implied.take(cells)

    def share(self, masks: Array, weights: Array | None = None) -> Array:
        """The share of each text that the masks account for."""
        weights = self.weights if weights is None else weights
        weights = weights / (weights.sum(axis=1, keepdims=True) + 1e-6)
        return np.asarray((by_slot(masks) @ weights[:, :, None])[:, :, 0])


def by_slot(masks: Array) -> Array:
    """For each text, candidate and slot, the share of the slot's word that the mask accounts for."""
    return np.asarray(np.bitwise_count(masks.view(np.uint8)).reshape(*masks.shape, SLOTS) * np.float32(1 / 8))


def over_slots(combine: np.ufunc, values: Array) -> Array:
    """Combines the slots of each text and candidate. NumPy's own reduction is far slower on so short an axis."""
    return np.asarray(reduce(combine, np.moveaxis(values, 2, 0)))


def _spans(
    speller: Speller, tokens: tuple[str, ...], weights: Array, leads: Array
) -> tuple[list[tuple[Array, int]], list[str]]:
    """Each word's and phrase's matches with the slots that they explain, and the slots' words. Fills in the weights."""
    read = {place: speller.word(token) for place, token in enumerate(tokens) if token not in _IGNORED}
    slotted = sorted(read, key=lambda place: -read[place][1])[:SLOTS]
    weights[: len(slotted)] = [read[place][1] for place in slotted]
    in_order = sorted(slotted)
    leads[: len(slotted)] = [read[place][1] * 0.4 ** in_order.index(place) for place in slotted]
    masks = [0] * len(tokens)
    for slot, place in enumerate(slotted):
        masks[place] = 1 << 8 * slot
    spans = [(matches, masks[place]) for place, (matches, _) in read.items()]
    for start, end, joined in phrases(tokens):
        if end - start == 1:
            continue
        matches = speller.phrase(joined)
        if matches is None and end - start == 2:
            matches = speller.compound(*tokens[start:end])
        if matches is not None:
            spans.append((matches, sum(masks[start:end])))
    return spans, [tokens[place] for place in slotted]
