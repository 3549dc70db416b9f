"""A site's rules, and who may edit it."""

from collections.abc import Iterable

from django.db import transaction

from catalogs.models import Site, SiteLimit
from catalogs.rights import require_admin
from mapping_workbench.accounts.models import User


def set_second_approval(*, user: User, site: Site, required: bool) -> None:
    require_admin(user)
    site.needs_approval = required
    site.save(update_fields=["needs_approval"])


def set_inheritance(*, user: User, site: Site, inherits: bool) -> None:
    """Whether the local code, unit and specimen identify a test here. Mappings already inherited stay."""
    require_admin(user)
    site.panels_inherit = inherits
    site.save(update_fields=["panels_inherit"])


@transaction.atomic
def limit_to_sites(*, user: User, person: User, sites: Iterable[Site] | None) -> None:
    """Let `person` edit only these sites; None lifts the limit."""
    require_admin(user)
    if sites is None:
        SiteLimit.objects.filter(user=person).delete()
    else:
        SiteLimit.objects.get_or_create(user=person)[0].sites.set(sites)
