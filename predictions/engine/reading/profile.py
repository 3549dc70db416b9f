"""What is known of a site as a whole, and how it reaches each of its rows."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from catalogs.loinc.languages.translator import Translator
from predictions.engine.records import Row


class Profile(NamedTuple):
    unit_system: str = ""
    translator: Translator | None = None  # none for a site that writes English

    def applied_to(self, row: Row, traits: Mapping[str, Any]) -> Row:
        """The row as the engine is given it. `traits` holds its method, reference range and so on, if it has any."""
        if self.translator:
            term, panel, specimen = map(self.translator.translate, (row.term, row.panel, row.specimen))
            row = row._replace(english=(term, panel, specimen))
        return row._replace(unit_system=self.unit_system, **traits) if self.unit_system or traits else row


NO_PROFILE = Profile()
