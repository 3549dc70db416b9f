"""Whose wrong passwords are counted together.

Behind a proxy every request has the proxy's address, so guessing at each name in turn would pause everyone. A browser
that has signed in under a name is therefore known by a cookie, and counted apart from all that have not.
"""

import hashlib
import secrets
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from mapping_workbench.accounts.models import User

KNOWN_FOR = timedelta(days=365)


def throttled_name(request: HttpRequest, credentials: Mapping[str, Any] | None) -> str:
    name = _folded((credentials or request.POST).get("username") or "")
    browser = request.get_signed_cookie(_cookie_for(name), default="", max_age=KNOWN_FOR)
    # The mark comes first and cannot be typed: folding leaves no name with a leading space.
    return f" {browser} {name}" if browser else name


def remember_browser(request: HttpRequest, response: HttpResponse) -> HttpResponse:
    """Call it with the answer to a sign-in."""
    response.set_signed_cookie(
        _cookie_for(_folded(request.user.get_username())),
        secrets.token_hex(8),
        max_age=KNOWN_FOR,
        path=reverse("accounts:sign_in"),
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Strict",
    )
    return response


def _folded(name: str) -> str:
    """Sign-in ignores the case of a name, so its throttle must too. Capitals can be longer: ß becomes SS."""
    return User.normalize_username(name).strip().upper()[:200]


def _cookie_for(name: str) -> str:
    """One for each name, since people share computers. The signature covers the cookie's name."""
    return f"workbench_known_{hashlib.sha256(name.encode()).hexdigest()[:32]}"
