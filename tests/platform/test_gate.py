"""Every URL, tried as a stranger and as each role."""

import re

import pytest
from django.db import connection
from django.http import HttpResponse
from django.test.utils import CaptureQueriesContext
from django.urls import URLResolver, get_resolver, path

from mapping_workbench.accounts.models import Role
from mapping_workbench.urls import urlpatterns as product_urls

PUBLIC = {
    "health",
    "live",
    "accounts:sign_in",
    "accounts:sign_out",
    "accounts:first_admin",
    "accounts:enter_demo",
    "accounts:choose_password",
    "catalogs:loinc_notice",
}
# Stated here as well as on the views, so that loosening one takes two edits.
ABOVE_TERMINOLOGIST = {
    "accounts:people": Role.ADMIN,
    "accounts:person": Role.ADMIN,
    "accounts:new_link": Role.ADMIN,
    "api:approvals": Role.QA,
    "catalogs:concepts": Role.ADMIN,
    "catalogs:load_release": Role.ADMIN,
    "catalogs:site_approval": Role.ADMIN,
    "catalogs:site_editor": Role.ADMIN,
    "catalogs:site_inheritance": Role.ADMIN,
    "predictions:overrule": Role.ADMIN,
    "predictions:target": Role.ADMIN,
    "predictions:roll_back": Role.ADMIN,
    "qa:draw": Role.QA,
    "qa:start_audit": Role.QA,
    "qa:switch": Role.ADMIN,
    "review:approve": Role.QA,
}

urlpatterns = [path("unmarked/", lambda request: HttpResponse("private")), *product_urls]


def walk(patterns, prefix="/", namespace=""):
    for entry in patterns:
        route = prefix + re.sub(r"<[^>]+>", "1", str(entry.pattern))
        if isinstance(entry, URLResolver):
            yield from walk(entry.url_patterns, route, f"{entry.namespace}:" if entry.namespace else namespace)
        else:
            yield namespace + entry.name, route, getattr(entry.callback, "cls", entry.callback)


@pytest.fixture
def private_urls():
    return [found for found in walk(get_resolver().url_patterns) if found[0] not in PUBLIC]


def test_a_stranger_gets_nothing(client, db, private_urls):
    assert len(private_urls) > 30
    for name, url, _ in private_urls:
        for response in (client.get(url), client.post(url)):
            refusal = 401 if url.startswith("/api/v1/") else 403
            assert response.status_code == refusal or response.get("Location", "").startswith("/accounts/sign-in/"), (
                name
            )


@pytest.mark.parametrize("role", Role)
def test_each_role_gets_its_pages_and_none_above_them(client_for, make_user, private_urls, role):
    client, user = client_for(role), make_user(role)
    for name, url, view in private_urls:
        statuses = client.get(url).status_code, client.post(url).status_code
        if not user.has_role(ABOVE_TERMINOLOGIST.get(name, view.least_role)):
            assert statuses == (403, 403), name
        else:
            assert statuses[0] in (200, 302, 400, 404, 405, 409), name
            assert statuses[1] < 500, name


def test_no_url_lets_a_viewer_write(client_for, private_urls):
    client = client_for(Role.VIEWER)
    for name, url, _ in private_urls:
        with CaptureQueriesContext(connection) as queries:
            client.get(url)
            client.post(url)
        assert not [query for query in queries if query["sql"].startswith(("INSERT", "UPDATE", "DELETE"))], name


@pytest.mark.urls(__name__)
def test_a_view_that_names_no_role_is_refused_even_to_an_admin(client_for):
    assert client_for(Role.ADMIN).get("/unmarked/").status_code == 403


@pytest.mark.parametrize("headers", [{"HX-Request": "true"}, {"Sec-Fetch-Mode": "cors"}])
def test_a_script_is_told_of_an_expired_sign_in_and_not_redirected(client, db, headers):
    assert client.post("/jobs/1/retry/", headers=headers).status_code == 401


def test_pages_carry_a_strict_security_policy(client, db):
    policy = client.get("/accounts/sign-in/")["Content-Security-Policy"]
    assert "default-src 'self'" in policy
    assert "unsafe" not in policy
