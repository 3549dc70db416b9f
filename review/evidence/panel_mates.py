"""The rows around one in its panel, which is how people recognise a name such as "H"."""

from typing import NamedTuple

from django.db.models.functions import Length

from catalogs.loinc.index import LoincIndex
from catalogs.models import SourceTerm
from predictions.models import Prediction

EACH_SIDE = 5


class PanelMate(NamedTuple):
    term: SourceTerm
    code: str  # its mapping's or, while it is open, its suggestion
    name: str


def panel_mates(index: LoincIndex, term: SourceTerm) -> list[PanelMate]:
    """The nearest in the order of the site's file, where tests that belong together tend to stand together."""
    if not term.panel:
        return []
    panel = SourceTerm.objects.alias(length=Length("panel")).select_related("mapping")
    panel = panel.filter(site=term.site_id, length=len(term.panel), panel=term.panel)
    before = list(panel.filter(pk__lt=term.pk).order_by("-pk")[:EACH_SIDE])
    mates = [*reversed(before), *panel.filter(pk__gt=term.pk).order_by("pk")[:EACH_SIDE]]
    suggested = dict(
        Prediction.objects.current().filter(source_term__in=mates).values_list("source_term", "suggestion")
    )
    codes = [mate.mapping.code if mate.mapping else suggested.get(mate.pk, "") for mate in mates]
    return [
        PanelMate(mate, code, found.long_name if (found := index.term(code)) else "")
        for mate, code in zip(mates, codes, strict=True)
    ]
