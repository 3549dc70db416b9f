"""A row's name against each candidate's, part by part: the analyte, its designators, its negation and its ratio.

These parts are compared through their words' synonyms, so they cannot be tabulated as the other checks are.
"""

import re
from functools import cached_property

import numpy as np

from catalogs.loinc import cues
from catalogs.loinc.structure import Designator
from mapping_workbench.common.arrays import Array
from predictions.engine.reading.matching import by_slot, over_slots
from predictions.engine.reading.row_words import RowWords, is_an_analyte, is_detail

SAID, EXPLAINED = 0.5, 0.7  # from these strengths on, a code's word counts as said, and a row's word as explained
RARE = 4  # the inverse document frequency, of 10, from which a word is no mere "antibody" or "cells"
_ABOUT_A_TEST = cues.ROLE | cues.BITS["scale.interpretation"]
_TOTAL = cues.BITS["qualifier.total"]
_SUM_SIGN = re.compile(r"\w ?[+&/] ?\w|\b(?:and|plus|total|tot|sum|metab\w*|mtb)\b", re.IGNORECASE)
_UNION = re.compile(
    r"\b(?:[a-z]|[a-z]?\d\d?|i+) ?(?:[+&]| and ) ?(?:[a-z]|[a-z]?\d\d?|i+)\b(?![+-])|\b(?:1/2|a/b|i/ii)\b(?! ?h)",
    re.IGNORECASE,
)
RATIO_WORDS = cues.cues("scale", "ratio percent")
RATIO_UNITS = frozenset(
    {"percent", "ratio", "mass/mass", "moles/mass", "moles/moles", "mass/moles", "arbitrary/mass", "count/count"}
)


class NameComparison:
    """Each array is indexed by row and candidate, unless it says otherwise."""

    def __init__(self, rows: RowWords, terms: Array) -> None:
        self.rows, self.terms, self.lexicon = rows, terms, rows.speller.lexicon
        # By field: the candidates' words, indexed by word first, and which of the name's words they explain.
        self.words = {field: _by_word(table, terms) for field, table in self.lexicon.fields.items()}
        self.cells = {field: rows.name.cells(words) for field, words in self.words.items()}
        self.masks = {field: rows.name.explained(cells) for field, cells in self.cells.items()}
        self.by_heads = self.masks["core"] | self.masks["long"]
        self.by_names = self.by_heads | self.masks["names"]
        self.by_any = self.by_names | self.masks["related"] | self.masks["synonyms"]
        self._in_name: dict[str, Array] = {}
        self._in_context: dict[str, Array] = {}

    def in_name(self, field: str) -> Array:
        """By word: how surely the name says it."""
        if field not in self._in_name:
            self._in_name[field] = self.rows.name.implied(self.cells[field])
        return self._in_name[field]

    def in_context(self, field: str) -> Array:
        """By word: how surely the name, the panel or the unit says it."""
        if field not in self._in_context:
            panel = self.rows.panel
            self._in_context[field] = np.maximum(self.in_name(field), panel.implied(panel.cells(self.words[field])))
        return self._in_context[field]

    def surely_says(self, field: str) -> Array:
        """By word. "Troponin" goes with T in half of LOINC's terms, which is not to say T; "TnT" always does."""
        return np.asarray((self.rows.name.strength(self.cells[field]) >= SAID) | (self.in_name(field) >= 0.9))

    def mentions_any(self, field: str) -> Array:
        return np.asarray(((self.in_context(field) >= SAID) & (self.words[field] > 0)).any(axis=0))

    def names_whole(self, field: str) -> Array:
        return self._all_of(field, self.in_context(field) >= SAID)

    def _all_of(self, field: str, holds: Array) -> Array:
        """Whether this holds for each of the field's words."""
        return np.asarray((holds | (self.words[field] == 0)).all(axis=0))

    def has(self, field: str) -> Array:
        return np.asarray(self.words[field][0] > 0)

    @cached_property
    def designators(self) -> tuple[Array, Array, Array]:
        """As kinds of Designator: those that both have, those of the row alone, and those of the code alone."""
        of_row = self.rows.per_slot(lambda reading, word: reading.term.structure.designators.get(word, 0))
        # The 1 of "HSV1" stands by itself in LOINC's name.
        of_row |= np.uint8(Designator.NUMBER) * (of_row & Designator.LETTER_AND_NUMBER > 0)
        # Only in full, since the phrase "troponin I" lends some of its match with "troponin" to the I.
        is_shared = by_slot(self.by_names | self.masks["synonyms"]) == 1
        shared, row_only = (over_slots(np.bitwise_or, of_row * where) for where in (is_shared, ~is_shared))
        core, long = (
            np.bitwise_or.reduce(self.lexicon.designator[self.words[head]] * ~self.surely_says(head), axis=0)
            for head in ("core", "long")
        )
        # The component may be a synonym that has none: "Ercalcidiol" is vitamin D2.
        return shared, row_only, np.where(self._all_of("core", self.surely_says("core")), core, 0xFF) & long

    @cached_property
    def other_designator(self) -> Array:
        """Troponin I against troponin T."""
        _, row_only, code_only = self.designators
        apart = Designator.LETTER | Designator.NUMBER  # "B 5" against "B2"
        return np.asarray(
            (row_only & code_only > 0) | ((row_only == apart) & (code_only == Designator.LETTER_AND_NUMBER))
        )

    @cached_property
    def wider_union(self) -> Array:
        """Influenza A against influenza A+B."""
        shared, _, code_only = self.designators
        return np.asarray((shared & code_only > 0) & self.lexicon.is_union[self.terms]) | self.names_one_addend

    @cached_property
    def narrower_union(self) -> Array:
        """Influenza A+B against influenza A."""
        shared, row_only, _ = self.designators
        is_union = np.array([bool(_UNION.search(reading.row.term)) for reading in self.rows.readings])[:, None]
        return np.asarray((shared & row_only > 0) & is_union & ~self.lexicon.is_union[self.terms])

    @cached_property
    def addends_said(self) -> Array:
        """How many of a sum's two ends the name says."""
        ends = ((self.in_name(end) >= SAID) & (self.words[end] > 0) for end in ("first_addend", "last_addend"))
        return np.asarray(sum(is_said.any(axis=0).astype(np.int8) for is_said in ends))

    @cached_property
    def suggests_sum(self) -> Array:
        """By row alone."""
        return np.array([bool(_SUM_SIGN.search(reading.row.term)) for reading in self.rows.readings])[:, None]

    @cached_property
    def names_one_addend(self) -> Array:
        """Nordoxepin against doxepin+nordoxepin. A word that is left over may be the other part, or a name for both."""
        is_sum = self.has("first_addend") & self.has("last_addend")
        ends = by_slot(self.masks["first_addend"] | self.masks["last_addend"])
        has_left_over = over_slots(np.logical_or, self.telling & (ends < EXPLAINED))
        return np.asarray(is_sum & (self.addends_said == 1) & ~self.suggests_sum & ~has_left_over)

    @cached_property
    def is_negated(self) -> Array:
        """By row and slot: whether the word follows "non"."""
        return self.rows.marked([reading.term.structure.negated for reading in self.rows.readings])

    @cached_property
    def other_negation(self) -> Array:
        """Non-HDL against HDL, either way round."""
        says_non = self.is_negated.any(axis=2)
        is_denied = self.is_negated & (by_slot(self.by_heads) >= EXPLAINED)
        denies_the_code = over_slots(np.logical_or, is_denied) & ~self.has("negated")
        name = self.rows.name
        says_non |= name.strength(name.cells(np.full((1, 1, 1), self.lexicon.number.get("non", 0))))[0] >= SAID
        affirms = self.has("negated") & (name.strength(self.cells["negated"])[0] >= 0.9) & ~says_non
        return np.asarray(denies_the_code | affirms)

    @cached_property
    def unsaid_fraction(self) -> Array:
        return np.asarray(self.has("fraction") & ~self.mentions_any("fraction"))

    @cached_property
    def says_only_core(self) -> Array:
        """The name has telling words, and the component, less any divisor, explains them all."""
        has_left_over = over_slots(np.logical_or, self.telling & (by_slot(self.masks["core"]) < EXPLAINED))
        return np.asarray(~has_left_over & self.telling.any(axis=2))

    @cached_property
    def unasked_fraction(self) -> Array:
        """Calcium against ionized calcium. A word that is left over may be the fraction under another name."""
        # A panel may name the fraction, but not for its total: "CK total" under "CK with MB".
        is_total = np.array([bool(r.term.stated & _TOTAL) for r in self.rows.readings])[:, None]
        in_name = ((self.in_name("fraction") >= SAID) & (self.words["fraction"] > 0)).any(axis=0)
        is_unasked = self.unsaid_fraction | (is_total & self.has("fraction") & ~in_name)
        return np.asarray(is_unasked & self.says_only_core)

    @cached_property
    def asks_for_part(self) -> Array:
        """Ionized calcium against calcium."""
        is_part = (by_slot(self.masks["parts"]) >= 0.85) & (by_slot(self.by_names) < SAID) & ~self.is_negated
        return np.asarray(over_slots(np.logical_or, is_part) & ~self.has("fraction"))

    @cached_property
    def missing_side(self) -> Array:
        """BUN/creatinine against BUN. The side that the code lacks must be an analyte's own name."""
        is_missing = np.zeros(self.terms.shape, bool)
        # A metabolite has its drug among its related names, and is still no sum of the two.
        is_sum = np.array([bool(reading.term.structure.addends) for reading in self.rows.readings])[:, None]
        explains = np.where(is_sum, self.by_names, self.by_any)
        for names, weights in self._sides:
            is_analyte = np.array([bool(name) and is_an_analyte(self.lexicon, name) for name in names])[:, None]
            is_missing |= is_analyte & (self.rows.name.share(explains, weights) < 0.3)
        names_the_code = over_slots(np.maximum, self.telling * by_slot(self.by_heads)) >= EXPLAINED
        return np.asarray(is_missing & names_the_code & ~self.has("divisor"))

    @cached_property
    def _sides(self) -> list[tuple[list[tuple[str, ...]], Array]]:
        """For the two sides of a ratio or a sum: each row's words, and their weights by row and slot."""
        readings, sides = self.rows.readings, []
        weights = self.rows.name.weights * np.where(self.telling[:, 0], 1, 0.1).astype(np.float32)
        structures = [reading.term.structure for reading in readings]
        for side in zip(*(one.addends or (one.numerator, one.denominator) for one in structures), strict=True):
            names = [tuple(filter(own.__contains__, r.subject)) for own, r in zip(side, readings, strict=True)]
            sides.append((names, weights * self.rows.marked(side)[:, 0]))
        return sides

    @cached_property
    def ratio_fit(self) -> tuple[Array, Array]:
        """The share of a ratio's two sides that the code explains, the right way up and upside down."""
        is_ratio = np.array([not reading.term.structure.addends for reading in self.rows.readings])[:, None]
        name, (above, below) = self.rows.name, (weights * is_ratio for _, weights in self._sides)
        top, bottom = self.by_heads, self.masks["divisor"]
        upright = (name.share(top, above) + name.share(bottom, below)) / 2
        return upright, (name.share(bottom, above) + name.share(top, below)) / 2

    @cached_property
    def inverted_ratio(self) -> Array:
        upright, inverted = self.ratio_fit
        return np.asarray(self.has("divisor") & (inverted > 0.6) & (inverted > upright + 0.2))

    @cached_property
    def unasked_ratio(self) -> Array:
        """Protein in CSF against CSF protein/serum protein: the row says nothing of the divisor that is its own."""
        divisor = self.words["divisor"]
        is_own = (divisor[:, None] != self.words["core"][None]).all(axis=1) & (divisor > 0)
        says_divisor = (is_own & (self.in_context("divisor") >= SAID)).any(axis=0)
        is_ratio = self.has("divisor") & self.lexicon.is_ratio[self.terms]
        return np.asarray(is_ratio & ~says_divisor & ~self.suggests_ratio & self.says_only_core)

    @cached_property
    def suggests_ratio(self) -> Array:
        """By row alone."""
        signs = (
            r.term.structure.denominator or r.term.cues & RATIO_WORDS or r.unit.dimensions & RATIO_UNITS
            for r in self.rows.readings
        )
        return np.array([*map(bool, signs)])[:, None]

    @cached_property
    def telling(self) -> Array:
        """By row and slot: whether the word may name an analyte, and is no mere detail such as a specimen."""
        return np.asarray(self.rows.per_slot(lambda _, word: not is_detail(word)) > 0)

    @cached_property
    def best_explained(self) -> Array:
        """The largest share of any telling word that the code accounts for."""
        return over_slots(np.maximum, self.telling * by_slot(self.by_any))

    @cached_property
    def unrelated(self) -> Array:
        """The row has no telling word in common with the code's analyte, and its panel does not name that either."""
        is_related = self.best_explained >= SAID
        for head in ("core", "long"):
            is_rare = self.lexicon.weight[self.words[head]] > RARE
            is_related |= (is_rare & (self.in_name(head) >= SAID)).any(axis=0) | self.names_whole(head)
        return np.asarray(~is_related & self.telling.any(axis=2) & ~self.is_everyday_name)

    @cached_property
    def other_analyte(self) -> Array:
        """Sodium against potassium. No list of synonyms is complete, so the row must be some analyte's own name."""
        names_one = [
            not r.term.cues & _ABOUT_A_TEST and is_an_analyte(self.lexicon, r.subject) for r in self.rows.readings
        ]
        is_word = self.rows.per_slot(lambda _, word: not word.isdigit()) > 0
        is_explained = over_slots(np.maximum, (self.telling & is_word) * by_slot(self.by_any)) >= EXPLAINED
        # A synonym's company does not vouch for the component: aPTT's is "Coagulation", and so is PT's.
        says_component = self._all_of("core", self.rows.name.strength(self.cells["core"]) >= SAID)
        says_name = self._all_of("long", self.surely_says("long"))
        return np.asarray(np.array(names_one)[:, None] & ~is_explained & ~says_component & ~says_name)

    @cached_property
    def is_named(self) -> Array:
        """Whether the name surely says every word of the component. A unit may speak for a ratio's divisor."""

        def is_said(field: str) -> Array:
            return self._all_of(field, self.in_name(field) >= 0.8)

        units = [reading.unit for reading in self.rows.readings]
        unit_divides = np.array(["percent" in unit.dimensions or unit.per_creatinine for unit in units])[:, None]
        heads = (is_said("core") & self.has("core")) | (is_said("long") & self.has("long"))
        return np.asarray(heads & (is_said("divisor") | unit_divides) & is_said("challenge")) | self.is_everyday_name

    @cached_property
    def is_everyday_name(self) -> Array:
        """Whether laboratories give the row's very name to the code's analyte, under such a panel if it takes one."""
        found, analyte = self.rows.namesakes, self.lexicon.analyte
        fits = (found.likeness > 0.999) & (found.unit_fit >= 0) & (~found.is_listed | (found.panel_likeness >= SAID))
        return np.asarray((np.where(fits, analyte[found.terms], -1).T[:, :, None] == analyte[self.terms]).any(axis=0))

    def conflicts(self) -> dict[str, Array]:
        """By a key of CONFLICT_WORDS. An order may call a panel anything, such as "Chem 7", so there none applies."""
        is_order = np.array([reading.row.is_order for reading in self.rows.readings])[:, None]
        applies = ~(is_order & self.lexicon.is_panel[self.terms]) & ~self.is_everyday_name
        return {name: getattr(self, name) & applies for name in CONFLICT_WORDS}

    def first_conflict(self) -> Array:
        """Its place in CONFLICT_WORDS, or NO_CONFLICT."""
        found = np.array([*self.conflicts().values()])
        return np.where(found.any(axis=0), found.argmax(axis=0), NO_CONFLICT).astype(np.int8)


NO_CONFLICT = -1
CONFLICT_WORDS = {
    "other_analyte": "The row names another analyte than {component}.",
    "other_designator": "The row has another letter or number than {component}.",
    "wider_union": "The code is for {component} together, and the row names only a part.",
    "narrower_union": "The row names several together, and the code is for {component} alone.",
    "other_negation": "Of the row and {component}, only one says “non”.",
    "inverted_ratio": "The row's ratio is the other way up from {component}.",
    "unasked_ratio": "The code is for the ratio {component}, and the row names only one side of it.",
    "missing_side": "The row names two analytes, and the code is for {component} alone.",
    "asks_for_part": "The row asks for a part, and the code is for all of {component}.",
    "unasked_fraction": "The code is for {component}, a part that the row does not ask for.",
}


def _by_word(table: Array, terms: Array) -> Array:
    """As full-width integers, which NumPy would otherwise convert to at each look-up."""
    return np.asarray(table.take(terms.ravel(), axis=0).T, np.intp, order="C").reshape(-1, *terms.shape)
