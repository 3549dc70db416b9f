"""What is known of a site as a whole, and how it reaches each of its rows."""

from typing import NamedTuple

from catalogs.loinc.languages.translator import Translator
from predictions.engine.records import Row


class Profile(NamedTuple):
    unit_system: str = ""
    translator: Translator | None = None  # none for a site that writes English

    def applied_to(self, row: Row) -> Row:
        if not self.translator:
            return row._replace(unit_system=self.unit_system) if self.unit_system else row
        term, panel, specimen = map(self.translator.translate, (row.term, row.panel, row.specimen))
        return row._replace(unit_system=self.unit_system, english=(term, panel, specimen))
