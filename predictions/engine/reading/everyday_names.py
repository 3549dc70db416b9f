"""What laboratories call the commonest tests and panels, where LOINC's own names would not tell.

The names are model-labelled. One that is listed under a panel, as "NIT" is under urinalysis, is only sure there.
"""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from catalogs.loinc.cues import is_generic
from catalogs.loinc.index import LoincIndex
from catalogs.loinc.lexicon import grams, rarity, sound, weighted
from catalogs.loinc.text import words
from catalogs.loinc.units import read_unit
from mapping_workbench.common.arrays import (
    Array,
    Arrays,
    factorize,
    nest,
    nested,
    one_hot,
    pack_sparse,
    pack_texts,
    unit_rows,
    unpack_sparse,
    unpack_texts,
)
from mapping_workbench.common.nearest import nearest_items
from predictions.engine.reading.fields import analyte_words
from predictions.engine.reading.plain_name import plain_name
from predictions.engine.reading.rows import Reading
from predictions.engine.table_cache import cached_tables

NEAREST, NEAREST_ANALYTES, NEAREST_PANELS = 20, 6, 3
FEWEST_MEMBERS = 8  # of a panel that is listed whole, and not just named beside a test or two
SHORT = 3  # a listed name of so few letters means nothing under another panel


class EverydayName(NamedTuple):
    code: str
    name: str
    unit: str
    panel: tuple[str, ...]  # the names of the panel that it is listed under
    specimen: str


@cache
def everyday_names() -> list[EverydayName]:
    return [*_read("everyday_names.txt"), *_read("everyday_panels.txt")]


def _read(file_name: str) -> Iterator[EverydayName]:
    heading: tuple[str, ...] = ()
    for line in Path(__file__).with_name(file_name).read_text(encoding="utf-8").splitlines():
        if line.startswith("= "):
            heading = tuple(line[2:].split("|"))
        elif not line.startswith("#"):
            code, *rows = line.split("|")
            for row in rows:
                name, unit, panel, specimen, *_ = f"{row};;;".split(";")
                yield EverydayName(code, name, unit, (panel,) if panel else heading, specimen)


class Namesakes(NamedTuple):
    """For each row, its nearest everyday names. A likeness is a cosine, and 0 where there are no more."""

    terms: Array  # places in the index
    likeness: Array
    panel_likeness: Array  # of the row's panel and the one that the name is listed under
    is_listed: Array  # the name is listed under a panel
    unit_fit: Array  # 1 for a unit of the same dimension or none on both, and -1 for another dimension
    # The same for the names without their words for specimen, method, scale and timing.
    analyte_terms: Array
    analyte_likeness: Array
    # The everyday panels that are nearest to the row's, as rows of `EverydayNames.members`.
    panels: Array
    panels_likeness: Array


class _NameSearch:
    """Texts, found by their character 3-grams."""

    def __init__(self, tables: Arrays) -> None:
        self._gram_weight, self._by_gram = tables["gram_weight"], unpack_sparse(tables)

    @staticmethod
    def tabulate(texts: Sequence[str]) -> Arrays:
        found = grams([*map(sound, texts)])
        gram_weight = rarity(found)
        return pack_sparse(unit_rows(weighted(found, gram_weight)).T.tocsr()) | {"gram_weight": gram_weight}

    def nearest(self, texts: Sequence[str], count: int, least: float) -> tuple[Array, Array]:
        numbers, distinct = factorize(texts)
        query = unit_rows(weighted(grams([*map(sound, distinct)]), self._gram_weight))
        found, likeness = nearest_items(query, self._by_gram, count, least)
        return found[numbers], likeness[numbers]


def tabulate_names(index: LoincIndex, names: Sequence[EverydayName]) -> Arrays:
    """Name 0 and panel 0 are none: they pad the lists."""
    usable = [name for name in names if index.position.get(name.code, len(index)) < index.suggestable]
    terms = np.array([0, *(index.position[name.code] for name in usable)])
    unit_of_name, units = factorize(["", *(name.unit for name in usable)])
    tokens = [(), *(tuple(words(plain_name(name.name, is_order=False))) for name in usable)]
    panel_of_name, panels = factorize([(), *(name.panel for name in usable)])
    is_listed = panel_of_name > 0
    needs_panel = is_listed & [is_generic(name) or len("".join(name)) <= SHORT for name in tokens]
    analytes = ["" if needs else analyte_words(name) for name, needs in zip(tokens, needs_panel, strict=True)]
    titles = ["", *(" ".join(words(title)) for titles in panels for title in titles)]
    members = one_hot(panel_of_name[is_listed], len(panels)).T @ one_hot(terms[is_listed], index.suggestable)
    return {
        "terms": terms,
        "unit_of_name": unit_of_name,
        "units": pack_texts(units),
        "needs_panel": needs_panel,
        "panel_of_name": panel_of_name,
        "panel_of_title": np.array([0, *(number for number, titles in enumerate(panels) for _ in titles)]),
        **nest("names", _NameSearch.tabulate([*map(" ".join, tokens)])),
        **nest("analytes", _NameSearch.tabulate(analytes)),
        **nest("titles", _NameSearch.tabulate(titles)),
        **nest("members", pack_sparse((members > 0).astype(np.float32).tocsr())),
    }


class EverydayNames:
    def __init__(self, tables: Arrays) -> None:
        self._terms, self._units, self._needs_panel = tables["terms"], tables["unit_of_name"], tables["needs_panel"]
        self._panel_of_name, self._panel_of_title = tables["panel_of_name"], tables["panel_of_title"]
        self._names, self._analytes, self._titles = (
            _NameSearch(nested(texts, tables)) for texts in ("names", "analytes", "titles")
        )
        units = [read_unit(unit).dimensions for unit in unpack_texts(tables["units"])]
        self._unit_fit = cache(lambda own: [_unit_fit(own, unit) for unit in units])
        self.members = unpack_sparse(nested("members", tables))  # by panel and term
        self._is_whole = self.members.getnnz(axis=1) >= FEWEST_MEMBERS

    def nearest(self, readings: Sequence[Reading]) -> Namesakes:
        names, likeness = self._names.nearest([" ".join(r.subject) for r in readings], NEAREST, 0.35)
        alike, analyte_likeness = self._analytes.nearest(
            [analyte_words(r.subject) for r in readings], NEAREST_ANALYTES, 0.6
        )
        titles, title_likeness = self._titles.nearest([" ".join(r.panel.tokens) for r in readings], NEAREST, 0.3)
        panels, of_names = self._panel_of_title[titles], self._panel_of_name[names]
        # The nearest whole panel's title crowds out the rest: "Chemistry" is no "POC Chemistry".
        nearest = (title_likeness * self._is_whole[panels]).max(axis=1, keepdims=True)
        title_likeness *= np.minimum(title_likeness / (nearest + 1e-6), 1) ** 3
        panel_likeness = ((of_names[:, :, None] == panels[:, None, :]) * title_likeness[:, None, :]).max(axis=2)
        likeness = likeness * ~(self._needs_panel[names] & (panel_likeness == 0))
        unit_fits = np.array([self._unit_fit(reading.unit.dimensions) for reading in readings], np.int8)
        best = np.argsort(-title_likeness, axis=1, kind="stable")[:, :NEAREST_PANELS]
        return Namesakes(
            terms=self._terms[names],
            likeness=likeness,
            panel_likeness=panel_likeness,
            is_listed=of_names > 0,
            unit_fit=np.take_along_axis(unit_fits, self._units[names], axis=1),
            analyte_terms=self._terms[alike],
            analyte_likeness=analyte_likeness,
            panels=np.take_along_axis(panels, best, axis=1),
            panels_likeness=np.take_along_axis(title_likeness, best, axis=1),
        )


@lru_cache(maxsize=2)
def everyday_names_of(index: LoincIndex) -> EverydayNames:
    return EverydayNames(cached_tables(index, "everyday", lambda: tabulate_names(index, everyday_names())))


def _unit_fit(one: frozenset[str], other: frozenset[str]) -> int:
    return 1 if one & other or one == other else -bool(one and other)
