"""The one permission gate. A view that does not say who may use it is refused to everyone."""

from collections.abc import Callable
from typing import Any, TypeVar

from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.utils.cache import add_never_cache_headers
from django.utils.deprecation import MiddlewareMixin
from rest_framework.views import APIView

from mapping_workbench.accounts.models import Role, User
from mapping_workbench.accounts.permissions import admits

View = TypeVar("View", bound=Callable[..., Any])


class SignedInRequest(HttpRequest):
    """The type of the request in a view behind `allow`."""

    user: User
    htmx: Any


def allow(least: Role) -> Callable[[View], View]:
    """Open a view, or an API view's class, to this role and those above it."""

    def mark(view: View) -> View:
        view.least_role = least  # type: ignore[attr-defined]
        return view

    return mark


def public(view: View) -> View:
    """Open a view to people who have not signed in."""
    view.is_public = True  # type: ignore[attr-defined]
    return view


class GateMiddleware(MiddlewareMixin):
    def process_view(self, request: HttpRequest, view: Callable[..., Any], *_: Any) -> HttpResponse | None:
        # An API view authenticates for itself, and then applies the same rule through HasRole.
        if getattr(view, "is_public", False) or issubclass(getattr(view, "cls", object), APIView):
            return None
        if not request.user.is_authenticated:
            return _ask_to_sign_in(request)
        if not admits(view, request.user):
            raise PermissionDenied("Your role does not allow this. An admin can change it.")
        return None

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        """After signing out on a shared computer, Back and the browser's cache must show nothing."""
        add_never_cache_headers(response)
        return response


def _ask_to_sign_in(request: HttpRequest) -> HttpResponse:
    # A script would follow a redirect and take the sign-in page's 200 for a saved decision.
    if "HX-Request" in request.headers or request.headers.get("Sec-Fetch-Mode", "navigate") != "navigate":
        return HttpResponse("Your sign-in has expired, and nothing was saved.", status=401, content_type="text/plain")
    return redirect_to_login(request.get_full_path() if request.method == "GET" else "/")
