"""A LOINC release as the ranker sees it: each term's traits as numbers."""

import re
from collections.abc import Callable, Hashable, Sequence
from functools import cache, lru_cache, partial

import numpy as np
from scipy import sparse

from catalogs.loinc import cues
from catalogs.loinc.index import LoincIndex
from catalogs.loinc.lexicon import commonness
from catalogs.loinc.spelling import speller_of
from catalogs.loinc.term_names import telling_component
from catalogs.loinc.units import read_unit
from mapping_workbench.common.arrays import Array, Arrays, factorize
from predictions.engine.checks.base import VerdictTable, number_facts
from predictions.engine.checks.names import NO_CONFLICT, NameComparison
from predictions.engine.checks.registry import CHECKS
from predictions.engine.reading.row_words import RowWords
from predictions.engine.reading.rows import Reading
from predictions.engine.records import EXCLUDED
from predictions.engine.table_cache import cached_tables

# The values that are common enough for the ranker to learn something about each.
_MARKED = {
    "property": "PrThr MCnc ACnc SCnc Titr Prid NFr Susc NCnc Find SRto Imp MRto MCnt MRat CCnc Type Ratio MFr "
    "SRat Naric CCnt Time Num Arb VFr ID RelACnc ThreshNum Mass",
    "scale": "Qn Ord SemiQn Nom OrdQn Doc Nar",
    "time": "Pt 24H",
    "system": "Ser Ser/Plas Urine Bld XXX Bld/Tiss Plas PPP Ser/Plas/Bld ^Patient",
    "loinc_class": "MICRO CHEM DRUG/TOX ALLERGY CHAL SERO HEM/BC ABXBACT CELLMARK MOLPATH BLDBK COAG PATH UA HLA "
    "DRUGDOSE SPEC FERT MISC",
}
_USUAL_IN_CLASS = (("property", ()), ("system", ()), ("property", ("system",)), ("method", ("system", "property")))
_MASS, _MOLAR = ["MCnc", "MRat", "MRto", "MCnt"], ["SCnc", "SRat", "SRto", "SCnt", "Ratio"]
# Laboratories that report in SI units still weigh proteins, and antibiotics and transplant drugs.
WEIGHED_IN_SI = re.compile(
    r"^(?!Bilirubin|Cholesterol)[^/^]*(protein|globin|globulin|albumin(?!/)|ferritin|transferrin|ceruloplasmin|fibrin|"
    r"antitrypsin|complement|troponin|natriuretic|prolactin|somatotropin|growth factor|cystatin|\bAg\b|\bIg[ADEGM]|"
    r"[mn]ycin|micin|kacin|limus|cyclosporine|conazole)[^/]*$",
    re.IGNORECASE,
)
_MARKED_CUES = cues.METHOD | cues.QUALIFIER | cues.cues("specimen", "fluid csf stool arterial venous capillary tissue")


def narrow(found: Sequence[int], kind: int) -> Array:
    """Cues of one kind, shifted down to fit 64 bits."""
    shift = (kind & -kind).bit_length() - 1
    return np.array([(one & kind) >> shift for one in found], np.uint64)


def spread(found: Sequence[int], kinds: int) -> Array:
    """Cues as a column each."""
    size = len(cues.BITS) // 8 + 1
    packed = np.frombuffer(b"".join(one.to_bytes(size, "little") for one in found), np.uint8).reshape(-1, size)
    return np.unpackbits(packed, axis=1, bitorder="little")[:, [b for b in range(len(cues.BITS)) if kinds >> b & 1]]


class Catalog:
    """Arrays over the suggestable terms, in the index's order."""

    def __init__(self, index: LoincIndex) -> None:
        self.index = index
        self.size = index.suggestable
        self.codes = index.column("code")[: self.size]
        self.lexicon = index.lexicon
        self.speller = speller_of(self.lexicon)
        self.axes = {name: factorize(index.column(name)[: self.size]) for name in (*_MARKED, "method")}
        components = map(telling_component, index.column("component")[: self.size], index.column("long_name"))
        self.axes["component"] = factorize([*components])
        self.commonness = commonness(index.rank[: self.size])

        self.by_text = sparse.vstack([self.lexicon.by_word, self.lexicon.by_synonym, self.lexicon.by_gram], "csr")
        self.retrieval_weight = self.lexicon.weight.copy()
        for word, relevance in self.speller.relevance.items():
            self.retrieval_weight[self.lexicon.number.get(word, 0)] *= relevance
        analyte = self.lexicon.analyte
        self.members = np.argsort(analyte, kind="stable")
        self.member_starts = np.append(0, np.cumsum(np.bincount(analyte)))
        self.has_method = self._per("method", lambda names: np.array(names) != "")
        self.has_challenge = self.lexicon.fields["challenge"][:, 0] > 0
        self.unit_of_term, examples = factorize(index.column("example_units")[: self.size])
        self._example_units = [read_unit(example) for example in examples]
        self.unit_fit = lru_cache(maxsize=5_000)(self._unit_fit)
        self.unit_gap = lru_cache(maxsize=5_000)(self._unit_gap)
        self.label_axis = cache(self._label_axis)

        tables = cached_tables(index, "catalog", self._tables)
        self.verdicts = {check.id: VerdictTable(check, index, tables[f"facts.{check.id}"]) for check in CHECKS}
        self.specimens, self.methods, self.qualifiers = tables["specimens"], tables["methods"], tables["qualifiers"]
        self.family, self.meaning = tables["family"], tables["meaning"]
        self.molar_twin, self.si_sign = tables["molar_twin"], tables["si_sign"]
        self.marks, self.measures = tables["marks"], tables["measures"]

    def conflicts(self, readings: Sequence[Reading], terms: Array) -> Array:
        """Whether any check speaks against each row's term."""
        rows = np.arange(len(terms))
        signs = [table.for_rows(readings)[rows, table.fact_of_term[terms]] < 0 for table in self.verdicts.values()]
        by_name = NameComparison(RowWords.of(self.index, readings), terms[:, None]).first_conflict()
        return np.asarray(np.any([*signs, by_name[:, 0] != NO_CONFLICT], axis=0))

    def axis(self, *names: str) -> Array:
        """A number for each term that is the same where these axes are."""
        combined = np.zeros(self.size, np.int64)
        for name in names:
            combined = combined * len(self.axes[name][1]) + self.axes[name][0]
        return np.unique(combined, return_inverse=True)[1]

    def _label_axis(self, names: tuple[str, ...]) -> Array:
        """As `axis`, with a number of their own for the two labels that follow the terms: EXCLUDED and no label."""
        numbers = np.arange(self.size) if len(names) > 5 and "component" in names else self.axis(*names)
        return np.append(numbers, numbers.max() + np.array([1, 2]))

    def label(self, number: int) -> str:
        return self.codes[number] if number < self.size else EXCLUDED

    def number(self, label: str, otherwise: int) -> int:
        """The inverse of `label`, for those that can be suggested."""
        place = self.index.position.get(label, self.size)
        return place if place < self.size or label == EXCLUDED else otherwise

    def _tables(self) -> Arrays:
        qualifiers = [cues.component_cues(name) for name in self.axes["component"][1]]
        family = self._per("component", lambda names: factorize([name.partition(" ")[0] for name in names])[0])
        # Equal for codes that differ in method alone. PT and aPTT do so too, but go by other names.
        meaning = self.axis("component", "property", "time", "system", "scale") * self.size + self.lexicon.analyte
        molar_twin, si_sign = self._molar_twins()
        return {
            **{f"facts.{check.id}": number_facts(check, self.index) for check in CHECKS},
            "specimens": self._per("system", lambda names: narrow([*map(cues.system_cues, names)], cues.SPECIMEN)),
            "methods": self._per("method", lambda names: narrow([*map(cues.method_cues, names)], cues.METHOD)),
            "qualifiers": narrow(qualifiers, cues.QUALIFIER)[self.axes["component"][0]],
            "family": np.append(family, [-1, -2]),
            "meaning": np.append(np.unique(meaning, return_inverse=True)[1], [-1, -2]),
            "molar_twin": molar_twin,
            "si_sign": si_sign,
            "marks": self._marks(qualifiers),
            "measures": self._measures(),
        }

    def _per(self, axis: str, compute: Callable[[list[str]], Array]) -> Array:
        numbers, values = self.axes[axis]
        return np.asarray(compute(values)[numbers])

    def _unit_fit(self, spellings: frozenset[Hashable], dimensions: frozenset[Hashable]) -> Array:
        """Against each example unit: 2 the same unit, 1 the same dimension, -1 another, 0 nothing to compare."""
        return np.array(
            [
                2
                if spellings & unit.spellings
                else 1
                if dimensions & unit.dimensions
                else -bool(dimensions and unit.dimensions)
                for unit in self._example_units
            ],
            np.int8,
        )

    def _unit_gap(self, magnitudes: frozenset[tuple[str, int]]) -> Array:
        """The powers of ten to each example unit of the same dimension, or -1."""
        gaps = (
            [
                abs(power - other)
                for kind, power in magnitudes
                for its_kind, other in unit.magnitudes
                if kind == its_kind
            ]
            for unit in self._example_units
        )
        return np.array([min(found, default=-1) for found in gaps], np.int16)

    def _molar_twins(self) -> tuple[Array, Array]:
        """For a mass term with a molar twin, and the reverse: the twin's commonness, and 1 if SI reports this one."""
        is_mass, is_molar = (self._per("property", partial(np.isin, test_elements=kind)) for kind in (_MASS, _MOLAR))
        stays_mass = np.array([bool(WEIGHED_IN_SI.search(name)) for name in self.axes["component"][1]])
        group, twin = self.axis("component", "time", "system"), np.full(self.size, -1.0)
        for own, other in ((is_mass, is_molar), (is_molar, is_mass)):
            best = np.full(group.max() + 1, -1.0)
            np.maximum.at(best, group[other], self.commonness[other])
            twin[own] = best[group[own]]
        is_usual = is_molar != stays_mass[self.axes["component"][0]]
        return np.maximum(twin, 0), np.where(is_usual, 1, -1) * (twin >= 0)

    def _marks(self, qualifiers: list[int]) -> Array:
        marks = []
        for axis, marked in _MARKED.items():
            numbers, values = self.axes[axis]
            families = np.array([re.split(r"\.(?=[A-Z]{3})", value)[0] for value in values])
            marks.append((families[:, None] == np.array(marked.split()))[numbers])
        found = spread(qualifiers, _MARKED_CUES)[self.axes["component"][0]]
        found |= self._per("method", lambda names: spread([*map(cues.method_cues, names)], _MARKED_CUES))
        found |= self._per("system", lambda names: spread([*map(cues.system_cues, names)], _MARKED_CUES))
        return np.hstack([*marks, found]).astype(np.uint8)

    def _measures(self) -> Array:
        fields = self.lexicon.fields
        columns = [
            self.commonness,
            self.commonness > 0,
            np.log10([int(code[:-2]) + 500 for code in self.codes]) - 4,
            self.has_method,
            self._per("system", lambda names: np.char.find(names, "^") >= 0),
            self._per("component", lambda names: np.char.find(names, "+") >= 0),
            self.has_challenge,
            fields["divisor"][:, 0] > 0,
            (fields["core"] > 0).sum(axis=1) / 4,
            (fields["long"] > 0).sum(axis=1) / 4,
            (fields["related"] == self.lexicon.number.get("universallaborders", -1)).any(axis=1),
        ]
        volume = np.exp(4 * self.commonness)
        twins = self.axis("component", "property", "time", "system")
        columns.append(self.has_method & (np.bincount(twins, ~self.has_method)[twins] > 0))
        for axis in ("system", "property"):
            # How much of the component's use falls on this system, and on this property.
            part, whole = self.axis("component", axis), self.axis("component")
            columns.append(np.sqrt(np.bincount(part, volume)[part] / np.bincount(whole, volume)[whole]))
        # For a term that is too rare to be ranked, what is usual in its class.
        usage = np.where(self.commonness > 0, np.exp(3 * self.commonness), 0.1)
        for axis, given in _USUAL_IN_CLASS:
            part, whole = self.axis("loinc_class", axis, *given), self.axis("loinc_class", *given)
            columns.append(np.sqrt(np.bincount(part, usage)[part] / np.bincount(whole, usage)[whole]))
        for siblings in (("component",), ("component", "system"), ("component", "system", "property")):
            group = self.axis(*siblings)
            best = np.zeros(group.max() + 1, np.float32)
            np.maximum.at(best, group, self.commonness)
            share = volume / np.bincount(group, volume)[group]
            columns += [best[group], best[group] == self.commonness, np.log(share) / 3]
        return np.column_stack(columns).astype(np.float32)


@lru_cache(maxsize=2)
def catalog_of(index: LoincIndex) -> Catalog:
    return Catalog(index)
