"""The rows around one in its panel, which is how people recognise a name such as "H"."""

from typing import NamedTuple

from django.db.models import QuerySet
from django.db.models.functions import Length

from catalogs.loinc.index import LoincIndex
from catalogs.models import SourceTerm
from predictions.models import Prediction

EACH_SIDE = 5


class PanelMate(NamedTuple):
    term: SourceTerm
    code: str  # its mapping's or, while it is open, its suggestion
    name: str

    @property
    def is_mapped(self) -> bool:
        return self.term.mapping_id is not None


def panel_mates(index: LoincIndex, term: SourceTerm) -> list[PanelMate]:
    return with_codes(index, nearest_in_panel(term, term.site.source_terms.select_related("mapping")))


def nearest_in_panel(term: SourceTerm, of_site: QuerySet[SourceTerm]) -> list[SourceTerm]:
    """The nearest in result count, since tests that are run together have about as many. Or else in file order."""
    if not term.panel:
        return []
    panel = of_site.alias(length=Length("panel"))
    # Given an equality, SQLite puts the name into the length too, and then no longer sees the index.
    panel = panel.filter(length=len(term.panel), panel__range=(term.panel, term.panel), kind=term.kind)
    if term.count:
        above, below = panel.filter(count__gte=term.count).exclude(pk=term.pk), panel.filter(count__lt=term.count)
    else:
        above, below = panel.filter(count=0, pk__gt=term.pk), panel.filter(count=0, pk__lt=term.pk)
    mates = [*above.order_by("count", "pk")[:EACH_SIDE], *below.order_by("-count", "-pk")[:EACH_SIDE]]
    return sorted(mates, key=lambda mate: (abs(mate.count - term.count), abs(mate.pk - term.pk)))


def with_codes(index: LoincIndex, mates: list[SourceTerm]) -> list[PanelMate]:
    suggested = dict(
        Prediction.objects.current().filter(source_term__in=mates).values_list("source_term", "suggestion")
    )
    codes = [mate.mapping.code if mate.mapping else suggested.get(mate.pk, "") for mate in mates]
    return [
        PanelMate(mate, code, found.long_name if (found := index.term(code)) else "")
        for mate, code in zip(mates, codes, strict=True)
    ]
