"""The gate's rule, apart from the gate because Django REST framework imports it while it loads."""

from typing import TYPE_CHECKING

from rest_framework.permissions import BasePermission

from mapping_workbench.accounts.models import User

if TYPE_CHECKING:
    from rest_framework.request import Request
    from rest_framework.views import APIView


def admits(view: object, user: object) -> bool:
    least = getattr(view, "least_role", None)
    return least is not None and isinstance(user, User) and user.has_role(least)


class HasRole(BasePermission):
    def has_permission(self, request: "Request", view: "APIView") -> bool:
        return admits(view, request.user)
