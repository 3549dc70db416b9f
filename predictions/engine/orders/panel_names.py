"""Finding the LOINC panels that an order's name asks for. The ranker learned from results, and seldom offers one."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from catalogs.loinc import cues
from mapping_workbench.common.arrays import Array, incidence, unit_rows
from mapping_workbench.common.nearest import nearest_items
from predictions.engine.catalog import Catalog, narrow
from predictions.engine.checks.names import NameComparison
from predictions.engine.reading.fields import read_text
from predictions.engine.reading.row_words import RowWords
from predictions.engine.reading.rows import Reading, read_row
from predictions.engine.records import Row

COMPARED = 24
# The chance that an order is for a panel whose name fits, by how the order is worded.
CALLED_A_PANEL, SAYS_MORE_THAN_ONE_TEST, LISTS_TESTS, NAMES_ONE_TEST = 0.9, 0.7, 0.25, 0.05
POOR_MATCH, GOOD_MATCH = 0.25, 0.75
MARGIN = 0.15  # the share of the name by which a panel must explain more than the best single test does
SHARPNESS = 15

_VESSELS = cues.cues("specimen", "arterial venous mixed_venous capillary cord")
_PANEL_WORD = re.compile(r"(?i)\b(?:panel|pnl|profile|prof|battery)s?\b")
_LIST = re.compile(r"(?i)\b(?:and|with|w)\b|[+&/]")
_NO_PART_OF_A_NAME = re.compile(r"\((?:\d+|R|TM)\)")  # the number of members, or a trade mark
_INITIALS = {
    r"BMP ?\d*|chem[ -]?[78]|SMA[ -]?7": "basic metabolic panel",
    r"CMP ?\d*|chem[ -]?(?:12|14|20)|comp\.? metabolic": "comprehensive metabolic panel",
    r"LFTs?|HFP|liver function(?: tests?)?|liver(?= panel| profile)": "hepatic function panel",
    r"RFP|kidney(?= panel| profile)": "renal function panel",
    r"lytes": "electrolytes panel",
    r"lipids|FLP": "lipid panel",
    r"ABGs?": "arterial blood gas panel",
    r"VBGs?": "venous blood gas panel",
    r"[CF]BC": "CBC panel",
    r"UA|urinalysis": "urinalysis panel",
}


class PanelNames:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog, lexicon = catalog, catalog.lexicon
        is_in_use = catalog.verdicts["status"].signs_of_terms(None) >= 0
        self._panels = np.flatnonzero(lexicon.is_panel & is_in_use)
        words = lexicon.fields["names"][self._panels]
        # "Lipid 1996 panel - Serum" is named in full by "Lipid".
        self._weight = np.zeros_like(lexicon.weight)
        for number in np.unique([lexicon.fields[head][self._panels] for head in ("core", "long")]):
            self._weight[number] = lexicon.weight[number] * _is_telling(lexicon.vocabulary[number])
        holds = incidence([row[row > 0].tolist() for row in words], len(lexicon.vocabulary))
        self._by_word = unit_rows(holds).T.tocsr()

    def chances(self, orders: Sequence[Row], rivals: Sequence[str]) -> list[dict[str, float]]:
        """For each order, the probability of each panel. Its rival is the ranker's own choice, if it has one."""
        if not len(self._panels) or not orders:
            return [{} for _ in orders]
        catalog, names = self._catalog, [_spelled_out(order) for order in orders]
        readings = [read_row(_renamed(order, name)) for order, name in zip(orders, names, strict=True)]
        rows = RowWords.of(catalog.index, readings)
        query = rows.name.query(catalog.retrieval_weight).astype(np.float32)
        places, found = nearest_items(query, self._by_word, COMPARED, 0.01)
        terms, rival = self._panels[places], np.array([catalog.number(code, catalog.size) for code in rivals])

        comparison = NameComparison(rows, np.column_stack([terms, rival % catalog.size]))
        explained = np.maximum(rows.name.share(comparison.by_names), 0.9 * rows.name.share(comparison.by_any))
        explained[rival == catalog.size, -1] = 0
        said = np.maximum(*(self._share_said(comparison, head) for head in ("core", "long")))
        match = (explained * said)[:, :-1] * (found > 0)
        merit = np.exp(SHARPNESS * (match + self._tie_breakers(readings, terms))) * (found > 0)
        best = np.arange(len(orders)), merit.argmax(axis=1)
        priors = list(map(_prior, names, explained[best] > explained[:, -1] + MARGIN))
        of_any = priors * np.clip((match[best] - POOR_MATCH) / (GOOD_MATCH - POOR_MATCH), 0, 1)
        chances = merit * (of_any / (merit.sum(axis=1) + 1e-9))[:, None]
        return [
            {catalog.label(term): chance for term, chance in zip(*pair, strict=True) if chance > 0.001}
            for pair in zip(terms.tolist(), chances.tolist(), strict=True)
        ]

    def _share_said(self, comparison: NameComparison, head: str) -> Array:
        weights = self._weight[comparison.words[head]]
        return np.asarray((weights * comparison.in_name(head)).sum(axis=0) / (weights.sum(axis=0) + 1e-6))

    def _tie_breakers(self, readings: Sequence[Reading], terms: Array) -> Array:
        """Among panels of one name: the checks, then the commoner, the usual specimen, and the older."""
        catalog = self._catalog
        signs = np.array(
            [
                np.take_along_axis(table.for_rows(readings), table.fact_of_term[terms], axis=1)
                for table in catalog.verdicts.values()
            ]
        )
        said = narrow([reading.specimens for reading in readings], cues.SPECIMEN)[:, None]
        serum, vessels = narrow([cues.BITS["specimen.serum"], _VESSELS], cues.SPECIMEN)
        specimens = catalog.specimens[terms]
        by_specimen = 0.05 * ((said == 0) & (specimens & serum > 0)) - 0.1 * (specimens & vessels & ~said > 0)
        age = -np.log10([[int(catalog.codes[term][:-2]) for term in row] for row in terms])
        by_checks = 0.05 * (signs > 0).sum(axis=0) - 0.3 * (signs < 0).any(axis=0)
        return np.asarray(by_checks + 0.2 * catalog.commonness[terms] + by_specimen + 0.1 * age)


@lru_cache(maxsize=2)
def panel_names_of(catalog: Catalog) -> PanelNames:
    return PanelNames(catalog)


def _is_telling(word: str) -> bool:
    return word != "panel" and not word.isdecimal() and not read_text(word).stated & cues.SPECIMEN


def _spelled_out(order: Row) -> str:
    name = _NO_PART_OF_A_NAME.sub(" ", order.english[0] if order.english else order.term)
    for initials, meaning in _INITIALS.items():
        name = re.sub(rf"(?i)^(?:{initials})\b", meaning, name)
    return name


def _renamed(order: Row, name: str) -> Row:
    return Row(_PANEL_WORD.sub(" ", name), specimen=order.specimen, kind=order.kind, method=order.method)


def _prior(name: str, explains_more: bool) -> float:
    if _PANEL_WORD.search(name):
        return CALLED_A_PANEL
    if explains_more:
        return SAYS_MORE_THAN_ONE_TEST
    return LISTS_TESTS if _LIST.search(name) else NAMES_ONE_TEST
