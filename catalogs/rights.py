"""Who may edit which sites."""

from collections.abc import Iterable

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet

from catalogs.models import Site, SiteLimit
from mapping_workbench.accounts.models import User


def is_limited(user: User) -> bool:
    return not user.is_admin and SiteLimit.objects.filter(user=user).exists()


def editable_sites(user: User) -> QuerySet[Site]:
    if not user.can_edit:
        return Site.objects.none()
    return Site.objects.filter(limits__user=user) if is_limited(user) else Site.objects.all()


def may_take_back(user: User, author_id: int) -> bool:
    """People take back their own work; QA reviewers and admins anyone's."""
    return user.can_approve or (user.can_edit and user.pk == author_id)


def require_edit_right(user: User, site_ids: Iterable[int] = ()) -> None:
    if not user.can_edit:
        raise PermissionDenied("Your role does not allow editing. An admin can change it.")
    if is_limited(user) and (other := Site.objects.filter(pk__in=set(site_ids)).exclude(limits__user=user).first()):
        raise PermissionDenied(f"You may not edit the site “{other}”. An admin can change that.")


def require_admin(user: User) -> None:
    if not user.is_admin:
        raise PermissionDenied("Only an admin may do this.")
