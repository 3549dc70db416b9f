"""Making a site's orders from the panels of its results. They arrive as an upload, which can be withdrawn."""

from collections.abc import Collection
from typing import NamedTuple

from django.db import transaction
from django.db.models import Count, Max, Min

from catalogs.errors import CatalogError
from catalogs.files.csv_writer import csv_chunks
from catalogs.files.kinds import MOST_MEMBERS, ORDER, panel_names
from catalogs.files.limits import MAX_ROLE_LENGTHS
from catalogs.importing.uploads import import_file
from catalogs.mappings.locks import lock_site
from catalogs.models import Site, SourceTerm, Upload
from catalogs.rights import require_edit_right
from mapping_workbench.accounts.models import User

MOST_AT_ONCE = 5_000
# No laboratory's file has this heading for the term, so nobody's earlier choice of columns is applied to this one.
_HEADER = ("site", "derived test name", "specimen", "kind")


class ProposedOrder(NamedTuple):
    panel: str
    specimen: str  # where all its members have the same one
    members: int
    first_member: int  # the id of one of them

    @property
    def looks_like_a_department(self) -> bool:
        return self.members > MOST_MEMBERS


def proposed_orders(site: Site) -> list[ProposedOrder]:
    """One for each panel that no order has as its name or its local code yet, the busiest first."""
    terms = SourceTerm.objects.filter(site=site)
    taken = {name for order in terms.orders().values_list("term", "code") for name in panel_names(*order)}
    spellings = terms.results().exclude(panel="").values("panel", "specimen")
    counted = spellings.annotate(size=Count("*"), first=Min("pk"), busiest=Max("count")).order_by("-busiest", "first")
    proposed: dict[str, ProposedOrder] = {}
    for panel, specimen, size, first in counted.values_list("panel", "specimen", "size", "first"):
        if (name := panel.upper()) in taken or len(panel) > MAX_ROLE_LENGTHS["term"]:
            continue
        known = proposed.get(name, ProposedOrder(panel, specimen, 0, first))
        shared = specimen if specimen == known.specimen else ""
        proposed[name] = known._replace(specimen=shared, members=known.members + size)
    return list(proposed.values())


@transaction.atomic
def derive_orders(*, user: User, site: Site, panels: Collection[str]) -> Upload:
    """Make an order of each of these panels that has none. It has no count, since nobody has given one."""
    require_edit_right(user, [site.pk])
    if not 0 < len(panels) <= MOST_AT_ONCE:
        raise CatalogError(f"Choose from 1 to {MOST_AT_ONCE:,} panels.")
    lock_site(site)  # a second click waits here, and then finds the first one's orders
    wanted = {panel.upper() for panel in panels}
    rows = [
        (site.name, order.panel, order.specimen, ORDER)
        for order in proposed_orders(site)
        if order.panel.upper() in wanted
    ]
    if not rows:
        raise CatalogError(f"No order was made: each of these has one already, or is no panel of {site}.")
    content = "".join(csv_chunks(_HEADER, rows)).encode("utf-8-sig")
    upload = import_file(user=user, name="Orders derived from panels.csv", content=content)
    upload.gone_count = 0  # it adds to the site's orders, and is no newer list of them
    upload.save(update_fields=["gone_count"])
    return upload
