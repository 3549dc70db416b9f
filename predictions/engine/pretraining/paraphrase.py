"""LOINC's own terms, written as laboratories write them.

A few real catalogues cannot show the ranker every kind of test, and each has habits of its own. These rows
teach it what holds everywhere. They are for fitting only: they say nothing of accuracy.
"""

import random
import re
from collections import defaultdict

import numpy as np

from catalogs.loinc import cues
from catalogs.loinc.index import LoincIndex, Term
from catalogs.loinc.text import definitions
from predictions.engine.reading.fields import read_text
from predictions.engine.records import EXCLUDED, Example, Row

UNRANKED = 150_000
_TAIL = re.compile(r" \[| in (?![A-Z]{3})| of | by | --")
_UNSAID_DIVISOR = re.compile(
    r"/(Leukocytes|cells|Erythrocytes|Creatinine|[\w ]+\.total)$| actual/normal", re.IGNORECASE
)
_UNDIVIDED = re.compile(r"[^./^]+")  # no fraction, such as "free", and no ratio
_UNSAID_WORDS = {
    "Ab": 0.4,
    "sp": 0.9,
    "virus": 0.5,
    "DNA": 0.5,
    "RNA": 0.5,
    "cells": 0.5,
    "identified": 0.8,
    "total": 0.5,
}
_CATCH_ALLS = ("Chemistry", "Hematology", "Laboratory", "Reference lab")
_SCALE_WORDS = {"Titr": "Titer", "NFr": "%", "MFr": "%", "NCnc": "#", "PrThr": "Qual", "Imp": "Interpretation"}


class Paraphraser:
    def __init__(self, index: LoincIndex, seed: int) -> None:
        self._index = index
        self._random = random.Random(seed)
        self._phrases = {
            name: [spelling.rstrip("!") for spelling in spellings if not spelling.endswith("?")]
            for names, spellings in definitions("cues.txt")
            for name in names.split()[:1]
            if " " not in names
        }
        rank = np.where(index.rank > 0, index.rank, UNRANKED)[: index.suggestable]
        components, systems = index.column("component"), index.column("system")
        self._usual_system = {components[place]: systems[place] for place in np.argsort(-rank).tolist()}
        # A catalogue lists rare tests as well as common ones, so the fall-off is gentler than that of result volumes.
        self._chances = (1 / (rank + 300.0)).tolist()
        self._shorthand: dict[str, list[str]] = defaultdict(list, definitions("shorthand.txt"))

    def examples(self, count: int) -> list[Example]:
        places = self._random.choices(range(len(self._chances)), weights=self._chances, k=count)
        return [self._example(self._index.term_at(place)) for place in places]

    def faithful(self, term: Term) -> Example:
        """A row that says all that tells the term's component from its siblings."""
        name = self._name(term)
        if marks := re.findall(r"corrected|adjusted|(?<=among )(?:non.)?\w+", term.long_name.partition(" [")[2]):
            name = f"{name} {marks[0]}"
        elif self._happens(0.03) and _UNDIVIDED.fullmatch(term.component):
            name = f"{name} {self.say(cues.BITS['adjustment.uncorrected'])}"
        if term.system.endswith("^Control"):
            name = f"{name} control"
        fields: dict[str, list[str]] = {"term": [name], "panel": self._panel(term, name.split()[0]), "specimen": []}
        for phrase, field in self._details(term):
            fields[field].append(phrase)
        name, panel, specimen = (" ".join(parts) for parts in fields.values())
        return Example(Row(name, self._unit(term), panel, specimen), term.code)

    def restyled(self, example: Example) -> Example:
        """A real row as another system would export it: with a specimen column, perhaps no unit, and a department."""
        row, choice = example.row, self._random.choice
        row = row._replace(unit="") if self._happens(0.4) else row
        if example.label not in self._index:
            return example._replace(row=row._replace(specimen=row.specimen or choice(["", "Blood", "Urine"])))
        term = self._index.term_at(self._index.position[example.label])
        specimens = cues.system_cues(term.system) or (term.system == "XXX") * (cues.SPECIMEN & ~cues.BLOODS)
        if specimens and not row.specimen:
            drawn = specimens & cues.BLOODS and self._happens(0.7)
            row = row._replace(specimen="Blood" if drawn else self.say(specimens))
        if not read_text(row.term).generic and self._happens(0.5):
            row = row._replace(panel=choice(["", self._section(term), choice(_CATCH_ALLS)]))
        return example._replace(row=row)

    def moved(self, example: Example) -> Example:
        """A real row under another panel. A generic name stays, since only its panel says what it is."""
        row = example.row
        if read_text(row.term).generic:
            return example
        panels = [row.term, f"{row.term.partition(' ')[0]} profile", f"{row.panel} extended", *_CATCH_ALLS]
        return example._replace(row=row._replace(panel=self._random.choice(panels)))

    def _happens(self, chance: float) -> bool:
        return self._random.random() < chance

    def _example(self, term: Term) -> Example:
        name = self._name(term)
        fields = {"term": [name], "panel": self._panel(term, name), "specimen": []}
        if self._happens(0.04):
            # A test that LOINC lacks, or a name that no one could read: its code will not be among the candidates.
            fields["term"], fields["panel"] = ["".join(self._random.sample(name, min(len(name), 12)))], []
        elif self._happens(0.03):
            fields["term"], fields["panel"] = [self._random.choice(["Result", "Results", "Test Result"])], [name]
        elif len(parts := name.split()) > 2 and self._happens(0.08):
            fields["term"], fields["panel"] = parts[len(parts) // 2 :], parts[: len(parts) // 2]
        for phrase, field in self._details(term):
            fields[field].append(phrase)
        text = {field: " ".join(parts) for field, parts in fields.items()}
        row = Row(text["term"], self._unit(term), text["panel"], text["specimen"])
        if self._happens(0.05):
            kind = cues.cues("clerical", self._random.choice(["storage", "billing", "routing", "void"]))
            about = self._random.choice([name, name, "", "Specimen", "Test", self.say(kind), self.say(cues.BLOODS)])
            return Example(row._replace(term=f"{about} {self.say(kind)}".strip(), unit=""), EXCLUDED)
        return Example(row, term.code)

    def _name(self, term: Term) -> str:
        name = _TAIL.split(term.long_name)[0] if self._happens(0.8) else term.component.partition("^")[0]
        if self._happens(0.5 if name.endswith("Creatinine") else 0.9):
            name = _UNSAID_DIVISOR.sub("", name)
        name = re.sub(r" \(.*?\)", "", name) if self._happens(0.8) else name
        parts = [word for word in re.split(r"[ .]+", name) if not self._happens(_UNSAID_WORDS.get(word, 0))] or [name]
        if term.loinc_class == "MICRO" and len(parts) > 1 and parts[1].islower() and self._happens(0.4):
            parts[:2] = self._random.choice([[parts[0][0], parts[1]], parts[:1]])
        name = " ".join(parts).lower()
        if self._happens(0.4):
            for meaning in sorted((m for m in self._shorthand if len(m) > 3 and f" {m} " in f" {name} "), key=len)[-1:]:
                name = name.replace(meaning, self._random.choice(self._shorthand[meaning]))
        return " ".join(map(self._mangle, name.split()))

    def _mangle(self, word: str) -> str:
        if len(word) < 7 or self._happens(0.85):
            return word
        place = self._random.randrange(4, len(word))
        return word[:place] if self._happens(0.7) else word[:place] + word[place + 1 :]

    def _panel(self, term: Term, name: str) -> list[str]:
        return self._random.choice([[], [], [name], [*name.split()[:1], "Panel"], [self._section(term)]])

    def _section(self, term: Term) -> str:
        related = self._index.column("related_names")[self._index.position[term.code]].split("; ")
        return self._random.choice([name for name in related if len(name) > 7 and name.isupper()] or [term.loinc_class])

    def _details(self, term: Term) -> list[tuple[str, str]]:
        """What the row says of the other axes, and in which field."""
        choice, details = self._random.choice, []
        specimens, methods = cues.system_cues(term.system), cues.method_cues(term.method)
        usual = term.system in ("Ser", "Plas", "Ser/Plas", "PPP", "Isolate", "Ser/Plas/Bld", "Bld/Tiss") or (
            term.system in ("Bld", "RBC") and term.loinc_class not in ("CHEM", "DRUG/TOX")
        )
        commonest = term.system == self._usual_system[term.component]
        if specimens & cues.BLOODS and self._happens(0.25):
            details.append(("Blood", "specimen"))
        if specimens and self._happens(0.2 if usual else 0.6 if commonest else 0.93):
            details.append((self.say(specimens), choice(["term", "term", "panel", "specimen"])))
        elif term.system in ("XXX", "Body fld") and self._happens(0.4):
            details.append(
                (self.say(cues.FLUIDS if term.system == "Body fld" else cues.SPECIMEN & ~cues.BLOODS), "specimen")
            )
        if methods and self._happens(0.8 if term.method in ("Confirm", "Probe.amp.tar", "IB", "MIC") else 0.3):
            if term.method == "Confirm" and self._happens(0.4):
                methods = cues.BITS["method.mass_spectrometry"]
            details.append((self.say(methods), choice(["term", "panel"])))
        if term.time == "24H" and self._happens(0.8):
            details.append((choice(["24 hr", "24H", "24-Hour"]), choice(["term", "panel"])))
        if self._happens(0.25) and (scale := _SCALE_WORDS.get(term.property, "Quant" if term.scale == "Qn" else "")):
            details.append((scale, "term"))
        if term.property in ("MCnc", "SCnc", "CCnc") and _UNDIVIDED.fullmatch(term.component) and self._happens(0.1):
            details.append(("Total", "term"))
        if challenge := term.long_name.partition(" --")[2]:
            details.append((re.split(r" (?:post|pre) ", challenge)[0] if self._happens(0.6) else challenge, "term"))
        return details

    def say(self, found: int) -> str:
        phrases = self._phrases[self._random.choice([name for name, bit in cues.BITS.items() if found & bit])]
        return phrases[0] if self._happens(0.4) else self._random.choice(phrases)

    def _unit(self, term: Term) -> str:
        if term.loinc_class == "DRUG/TOX" and term.scale == "Ord":
            return "ng/mL" if self._happens(0.35) else ""  # the cut-off
        return self._random.choice(term.example_units.split(";")) if self._happens(0.8) else ""
