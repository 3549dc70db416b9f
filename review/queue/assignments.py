"""Sharing out the queue."""

from django.db import transaction

from catalogs.errors import CatalogError
from catalogs.models import Site
from catalogs.rights import editable_sites, require_edit_right
from mapping_workbench.accounts.models import User
from mapping_workbench.common.bulk import batches, insert_rows
from review.models import Assignment, Claim
from review.queue.base import Queue, groups_of_rows


@transaction.atomic
def assign(*, queue: Queue, assignee: User | None, limit: int | None = None) -> int:
    """Give the queue's first rows to a person, or to nobody. Returns how many."""
    sites_by_row = dict(queue.matching().values_list("source_term", "site")[:limit])
    site_ids = set(sites_by_row.values())
    require_edit_right(queue.user, site_ids)
    if assignee and (barred := Site.objects.filter(pk__in=site_ids).exclude(pk__in=editable_sites(assignee)).first()):
        raise CatalogError(f"{assignee} may not edit the site “{barred}”. Nothing was assigned.")
    for batch in batches(list(sites_by_row)):
        Assignment.objects.filter(source_term__in=batch).delete()
        Claim.objects.filter(pk__in=groups_of_rows(batch)).delete()  # or they would stay with their last holder
    if assignee:
        insert_rows(Assignment, ("source_term_id",), ((pk,) for pk in sites_by_row), assignee=assignee)
    return len(sites_by_row)
