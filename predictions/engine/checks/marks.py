"""Checks of the marks that make another test of the same analyte: a sign, a subject, an adjustment or a role.

A mark conflicts when the row states another, and also when the code has one that the row never asked for.
"""

import re
from collections.abc import Sequence
from itertools import compress, pairwise, product

from catalogs.loinc import cues
from catalogs.loinc.cues import BITS, describe
from catalogs.loinc.structure import parse_structure
from catalogs.loinc.text import definitions, words
from predictions.engine.checks.base import Check, Judgement, Verdict
from predictions.engine.reading.row_words import is_detail
from predictions.engine.reading.rows import Reading

SignedMarkers = frozenset[tuple[str, bool]]


class Signs(Check):
    id, name, axis, columns = "signs", "Cell markers", "component", ("component",)

    GATES = frozenset({("cd3", True), ("cd19", True), ("cd45", True)})  # the lineage, which names often leave out

    NATURAL_KILLERS = frozenset({("cd16", True), ("cd56", True)})  # counted together, and named by either
    CELLS = re.compile(r"cd\w*|\d+|cells?|lymph\w*|[tb]|of")

    def of_row(self, reading: Reading) -> tuple[SignedMarkers, bool]:
        """Its markers, and whether they are all that it says. A word such as "naive" may stand for others."""
        structure = reading.term.structure
        unsigned = {f"cd{marker}" for marker in structure.markers}.difference(dict(structure.signs))
        markers = structure.signs | {(marker, True) for marker in unsigned}
        if not markers or structure.denominator:
            return markers, False
        return markers, all(self.CELLS.fullmatch(word) or is_detail(word) for word in reading.term.tokens)

    def of_code(self, *values: str) -> tuple[SignedMarkers, SignedMarkers]:
        """Those of the counted cells, and those of the cells that they are a share of."""
        if "CD" not in values[0]:
            return frozenset(), frozenset()
        # LOINC leaves the plus off a lone marker: "Cells.CD3".
        component = re.sub(r"(?<=\.)(CD\w+)(?=/|$)", r"\1+", values[0])
        return parse_structure(component).signs, parse_structure(component.partition("/")[2]).signs

    def is_marked(self, code: tuple[SignedMarkers, SignedMarkers]) -> bool:
        return bool(code[0])

    def judge(self, of_row: tuple[SignedMarkers, bool], of_code: tuple[SignedMarkers, SignedMarkers]) -> Judgement:
        (row, is_all_said), (code, of_divisor) = of_row, of_code
        if row - of_divisor and code:  # "CD4 CD27+" starts with the cells that it is a share of
            row -= of_divisor - code
        for marker, is_present in sorted(row):
            if (marker, not is_present) in code and (marker, is_present) not in code:
                said, other = _signed(marker, is_present), _signed(marker, not is_present)
                return Verdict.CONFLICTS, f"The row says {said}, and the code {other}."
        understood = self.GATES | {("cd3", False)}
        if code and (missing := row - code - understood):
            return Verdict.CONFLICTS, f"The row says {_signed(*min(missing))}, and the code does not."
        understood |= self.NATURAL_KILLERS if row & self.NATURAL_KILLERS else set()
        if is_all_said and (unasked := code - row - understood):
            return Verdict.CONFLICTS, f"The code says {_signed(*min(unasked))}, and the row does not."
        if row and row - self.GATES == code - self.GATES:
            return Verdict.AGREES, "The row and the code have the same markers and signs."
        return Verdict.UNKNOWN, "The row does not settle the markers."


def _signed(marker: str, is_present: bool) -> str:
    return marker.upper() + ("+" if is_present else "-")


class Opposites(Check):
    """Words that rule each other out, such as direct and indirect."""

    id, name, axis = "opposites", "Opposite words", "component"
    columns = ("component", "long_name", "method", "example_units")
    FIELD = re.compile(r"[hl]pf")  # a microscope's, which a row gives in its unit
    # Each spelling's group of opposites, and its usual form.
    MEANINGS = {
        spelling: (group, word.partition("/")[0])
        for group, opposites in definitions("opposites.txt")
        for word in opposites
        for spelling in word.split("/")
    }

    def of_row(self, reading: Reading) -> frozenset[tuple[str, str]]:
        return self._among([*reading.term.tokens, *self.FIELD.findall(reading.unit_key)])

    def of_code(self, *values: str) -> frozenset[tuple[str, str]]:
        component, long_name, method, example_units = values
        agonist = method if method.endswith(" induced") else ""
        fields = self.FIELD.findall(f"{method} {example_units}".lower())
        return self._among([*words(f"{component} {re.split(' in | by ', long_name)[0]} {agonist}"), *fields])

    def _among(self, tokens: Sequence[str]) -> frozenset[tuple[str, str]]:
        pairs = [*pairwise(("", *tokens))]
        hours = {("hour", f"{before} {word}") for before, word in pairs if word in ("am", "pm") and before.isdigit()}
        # Midnight is 12 AM by the clock, and "PM" to an endocrinologist.
        affirmed = (word for before, word in pairs if before != "non" and (before, word) != ("12", "am"))
        return frozenset(hours | {self.MEANINGS[word] for word in affirmed if word in self.MEANINGS})

    def judge(self, row: frozenset[tuple[str, str]], code: frozenset[tuple[str, str]]) -> Judgement:
        settled = {group for group, _ in row & code}
        for (group, said), (other_group, other) in product(sorted(row), sorted(code)):
            if group == other_group and group not in settled:
                return Verdict.CONFLICTS, f"The row says {said}, and the code {other}."
        if settled:
            return Verdict.AGREES, f"The row and the code both say {min(row & code)[1]}."
        return Verdict.UNKNOWN, "They have no words that rule each other out."


class Antibody(Check):
    """An antibody to insulin or to a drug, against the substance's own concentration."""

    id, name, axis, columns = "antibody", "Antibody or substance", "component", ("component", "property", "loinc_class")
    # Some substances have "anti" in their own names.
    WORDS = re.compile(r"antibod|. ab\b|\banti (?!mul|diur|trypsin|chymo|xa|factor|throm|plasm|depr|oxid|conv)")
    TARGETS = cues.cues("qualifier", "antibody antigen igg igm iga ige")

    def of_row(self, reading: Reading) -> bool:
        return bool(self.WORDS.search(" ".join(reading.term.tokens)))

    def of_code(self, *values: str) -> bool:
        component, measured, loinc_class = values
        is_concentration = measured in ("MCnc", "SCnc", "ACnc", "CCnc") and loinc_class in ("CHEM", "DRUG/TOX")
        return is_concentration and not cues.component_cues(component) & self.TARGETS

    def judge(self, row: bool, code: bool) -> Judgement:
        if row and code:
            return Verdict.CONFLICTS, "The row is an antibody, and the code is for the substance itself."
        return Verdict.UNKNOWN, "Nothing sets an antibody against its target."


class WhoseSpecimen(Check):
    id, name, axis, columns = "subject", "Whose specimen", "system", ("system", "long_name")
    OF_A_BABY = cues.cues("specimen", "cord blood_spot")

    def of_row(self, reading: Reading) -> int:
        said = reading.term.cues | reading.panel.cues | reading.specimen.cues
        return said & cues.SUBJECT | cues.cues("subject", "fetus newborn") * bool(said & self.OF_A_BABY)

    def of_code(self, *values: str) -> int:
        """A bare "^Fetus", as for a gestational age or a risk, is reported from the mother's specimen."""
        specimen, _, subject = values[0].partition("^")
        if specimen.startswith("BldCo") or (specimen == "Bld.dot" and "newborn screen" in values[1]):
            return BITS["subject.newborn"]
        return BITS.get(f"subject.{subject.lower()}", 0) if specimen else 0

    def judge(self, row: int, code: int) -> Judgement:
        if row & code:
            return Verdict.AGREES, f"The row and the code both speak of a {describe(code)}."
        if code:
            return Verdict.CONFLICTS, f"The code is for a specimen from a {describe(code)}, and the row is not."
        return Verdict.UNKNOWN, "Nothing says that the specimen is another person's."


class Adjustment(Check):
    id, name, axis, columns = "adjustment", "Correction and population", "component", ("component", "long_name")
    RIVALS = tuple(
        cues.cues("adjustment", pair) for pair in ("corrected uncorrected", "black non_black", "female male")
    )

    def of_row(self, reading: Reading) -> int:
        return reading.term.stated & cues.ADJUSTMENT or reading.panel.stated & self.RIVALS[0]

    def of_code(self, *values: str) -> int:
        component, long_name = values
        adjustment, population = component.partition("^")[2], long_name.partition(" among ")[2]
        return cues.component_cues(f"{adjustment} {population}") & cues.ADJUSTMENT

    def judge(self, row: int, code: int) -> Judgement:
        if any(row & rivals and code & rivals and not row & code & rivals for rivals in self.RIVALS):
            return Verdict.CONFLICTS, f"The row says {describe(row)}, and the code {describe(code)}."
        if row & code:
            return Verdict.AGREES, f"The row and the code both say {describe(row & code)}."
        if code & ~self.RIVALS[0]:  # an unasked correction is found by its words, as a fraction is
            return Verdict.CONFLICTS, f"The code says {describe(code)}, and the row does not."
        return Verdict.UNKNOWN, "The row does not settle a correction or a population."


class RowRole(Check):
    """A row may be about a test without measuring its analyte: its specimen's source, or its control."""

    id, name, axis = "role", "What is reported", "component"
    columns = ("component", "property", "system", "method")
    OF_PROPERTY = {
        measured: BITS[f"role.{role}"]
        for role, properties in {
            "source": "Source Anat",
            "volume": "Vol EntVol EntMeanVol VFr",
            "date": "TmStp Date ClockTime",
            "cutoff": "ThrMCnc ThrSCnc ThrACnc ThreshNum",
        }.items()
        for measured in properties.split()
    }
    MUST_BE_ASKED = cues.cues("role", "control cutoff delta dose donor")

    def of_row(self, reading: Reading) -> tuple[int, int, bool]:
        return reading.term.stated & cues.ROLE, reading.term.cues & cues.ROLE, bool(reading.term.stated & cues.CLERICAL)

    def of_code(self, *values: str) -> tuple[int, int]:
        """The roles that the code has, and those that a row may state without contradicting it."""
        component, measured, system, method = values
        has = {
            "source": component.startswith(("Specimen source", "Body site", "Origin"))
            or (measured == "Type" and (system == "Specimen" or (component, system) == ("Observation", "Body fld"))),
            "duration": measured == "Time" and "ollection" in component,
            "review": component.startswith("Patholog"),
            "dose": system == "Dose" and measured in ("Mass", "Arb", "MCnt"),
            "control": system.endswith(("^Control", " control")),
            "donor": (system.endswith(("^Donor", "^BPU")) and not system.startswith("^"))
            or system == "^Stem cell product",
            "cutoff": component.endswith("cutoff"),
            "scope": "mutations tested for" in component,
            "delta": measured.endswith("Diff"),
        }
        roles = self.OF_PROPERTY.get(measured, 0)
        for role in compress(has, has.values()):
            roles |= BITS[f"role.{role}"]
        akin = BITS["role.cutoff"] * (">" in method) | BITS["role.source"] * component.endswith("ollection method")
        akin |= BITS["role.review"] * (measured == "Imp")
        return roles, cues.component_cues(component) & cues.ROLE | akin

    def is_marked(self, code: tuple[int, int]) -> bool:
        return bool(code[0] & ~BITS["role.volume"])

    def judge(self, row: tuple[int, int, bool], code: tuple[int, int]) -> Judgement:
        (stated, hinted, is_remark), (roles, in_name) = row, code
        if stated and not stated & (roles | in_name):
            return Verdict.CONFLICTS, f"The row reports a {describe(stated)}, and the code does not."
        if hinted & roles:
            return Verdict.AGREES, f"The row and the code both report a {describe(hinted & roles)}."
        if roles & self.MUST_BE_ASKED and not hinted:
            return Verdict.CONFLICTS, f"The code reports a {describe(roles)}, and the row does not."
        if roles & BITS["role.scope"] and not hinted and not is_remark:  # "Methodology" may well list them
            return Verdict.CONFLICTS, "The code lists what was tested for, and the row does not ask for that."
        return Verdict.UNKNOWN, "Nothing says that the row is about a test rather than its result."
