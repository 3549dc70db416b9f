"""A site's rules, and who may edit it."""

from collections.abc import Iterable

from django.db import transaction
from django.db.models import Exists, Max, OuterRef, Subquery

from catalogs.bulk import batches, insert_rows
from catalogs.lookup import Relatives, TermKey
from catalogs.models import Action, Mapping, Site, SiteLimit, SourceTerm, Trust, Upload, UploadRow
from catalogs.rights import require_admin
from catalogs.services.history import hold_all, record_selected
from catalogs.targets import Target
from mapping_workbench.accounts.models import User


def set_second_approval(*, user: User, site: Site, required: bool) -> None:
    require_admin(user)
    site.needs_approval = required
    site.save(update_fields=["needs_approval"])


@transaction.atomic
def set_inheritance(*, user: User, site: Site, inherits: bool) -> Action | None:
    """Whether the local code, unit and specimen identify a test here.

    If they do, open rows inherit now, in the action that is returned. If not, mappings already inherited stay.
    """
    require_admin(user)
    site.panels_inherit = inherits
    site.save(update_fields=["panels_inherit"])
    return _fill_open_rows(user, site) if inherits else None


def _fill_open_rows(user: User, site: Site) -> Action | None:
    terms = SourceTerm.objects.filter(site=site).exclude(code="")
    same_test = {field: OuterRef(field) for field in ("code", "unit", "specimen")}
    heirs = terms.open().filter(Exists(terms.mapped().filter(**same_test)))
    hold_all(terms.filter(code__in=heirs.values("code")))
    # As on import, the mapping belongs to an upload of its row, so a later file's code may replace it.
    uploads = UploadRow.objects.filter(source_term=OuterRef("pk"), upload__state=Upload.State.IMPORTED)
    rows = heirs.values_list("pk", Subquery(uploads.order_by("upload_id").values("upload")[:1]), *TermKey._fields[1:])
    action = Action(kind=Action.Kind.INHERIT, user=user, description=f"Let the open rows of {site} inherit mappings")
    made = {"trust": Trust.IMPORTED, "decided_by": user, "decided_at": action.created_at}
    latest = Mapping.with_past.aggregate(pk=Max("pk", default=0))["pk"]
    for batch in batches(list(rows)):
        keys = {(pk, upload): TermKey(site.name, *texts) for pk, upload, *texts in batch}
        relatives = Relatives(keys.values())
        copies = [(*ids, found.pk, *found.target) for ids, key in keys.items() if (found := relatives.ancestor(key))]
        insert_rows(Mapping, ("source_term_id", "upload_id", "inherited_from_id", *Target._fields), copies, **made)
    inherited = Mapping.with_past.filter(pk__gt=latest, **made)
    return record_selected(action, inherited) if inherited.exists() else None


@transaction.atomic
def limit_to_sites(*, user: User, person: User, sites: Iterable[Site] | None) -> None:
    """Let `person` edit only these sites; None lifts the limit."""
    require_admin(user)
    if sites is None:
        SiteLimit.objects.filter(user=person).delete()
    else:
        SiteLimit.objects.get_or_create(user=person)[0].sites.set(sites)
