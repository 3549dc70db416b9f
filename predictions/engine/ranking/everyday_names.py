"""What laboratories call the commonest tests, where LOINC's own names would not tell. The names are model-labelled."""

from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sparse_dot_topn import sp_matmul_topn

from catalogs.loinc.lexicon import grams, rarity, sound, weighted
from catalogs.loinc.text import words
from mapping_workbench.common.arrays import Array, padded, unit_rows
from predictions.engine.catalog import Catalog
from predictions.engine.reading.rows import Reading
from predictions.engine.records import Example, Row

NEAREST = 12


@cache
def everyday_examples() -> list[Example]:
    lines = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines()
    split = (line.split("|") for line in lines if not line.startswith("#"))
    return [Example(Row(*_fields(row)), code) for code, *rows in split for row in rows]


def _fields(row: str) -> tuple[str, str, str, str]:
    term, unit, panel, specimen, *_ = f"{row};;;".split(";")
    return term, unit, panel, specimen


class Namesakes(NamedTuple):
    """For each row, the terms of its nearest everyday names, and the cosines of those names with its own."""

    terms: Array
    likeness: Array


class EverydayNames:
    def __init__(self, catalog: Catalog, examples: Sequence[Example]) -> None:
        usable = [example for example in examples if catalog.number(example.label, -1) >= 0]
        self._terms = np.array([0, *(catalog.number(example.label, -1) for example in usable)])
        names = grams(["", *(_spelling(words(example.row.term)) for example in usable)])
        self._gram_weight = rarity(names)
        self._by_gram = unit_rows(weighted(names, self._gram_weight)).T.tocsr()

    def nearest(self, readings: Sequence[Reading]) -> Namesakes:
        query = unit_rows(weighted(grams([_spelling(reading.subject) for reading in readings]), self._gram_weight))
        names, likeness = padded(sp_matmul_topn(query, self._by_gram, top_n=NEAREST, threshold=0.35), NEAREST)
        return Namesakes(self._terms[names], likeness)


@lru_cache(maxsize=2)
def everyday_names_of(catalog: Catalog) -> EverydayNames:
    return EverydayNames(catalog, everyday_examples())


def namesake_features(catalog: Catalog, terms: Array, namesakes: Namesakes) -> list[Array]:
    """How like the row is to an everyday name of the candidate's analyte, of a sibling by method, and of its own."""
    features = []
    for axis in (catalog.lexicon.analyte, catalog.meaning, np.arange(catalog.size)):
        agrees = axis[namesakes.terms].T[:, :, None] == axis[terms]
        features.append((agrees * namesakes.likeness.T[:, :, None]).max(axis=0))
    return [features[0] ** 2, *(feature**6 for feature in features)]


def _spelling(name: Sequence[str]) -> str:
    return sound(" ".join(name))
