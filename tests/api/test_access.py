"""Tokens, rate limits, and requests that cannot be read."""

import re
import socket

import pytest
from django.test import Client

from mapping_workbench.accounts.models import ApiToken, Role
from review.api import rates
from tests.api.conftest import Api


@pytest.mark.parametrize("role", Role)
def test_a_token_is_shown_once_stored_hashed_and_works_until_revoked(client_for, role):
    page = client_for(role)
    made = page.post("/accounts/tokens/", {"name": "<b>nightly</b>"})
    secret = re.search(r'value="(mwb_[^"]+)"', made.text)[1]
    assert "no-store" in made["Cache-Control"]
    assert "<b>" not in made.text
    assert secret not in page.get("/accounts/tokens/").text
    assert secret[4:-4] not in repr(ApiToken.objects.values().get())

    assert Api(secret).get("sites/").status_code == 200
    assert ApiToken.objects.get().last_used_on
    page.post(f"/accounts/tokens/{ApiToken.objects.get().pk}/revoke/")
    refused = Api(secret).get("sites/")
    assert (refused.status_code, refused["WWW-Authenticate"]) == (401, "Bearer")


def test_only_its_owner_or_an_admin_sees_and_revokes_a_token(api, client_for):
    url = f"/accounts/tokens/{ApiToken.objects.get().pk}/revoke/"
    assert url not in client_for("qa").get("/accounts/tokens/").text
    assert client_for("qa").post(url).status_code == 404
    assert api.get("sites/").status_code == 200
    client_for("admin").post(url)
    assert api.get("sites/").status_code == 401


def test_a_token_follows_its_owners_role_and_opens_no_page(api, terminologist):
    assert api.client.post("/accounts/tokens/", {"name": "another"}).status_code == 403
    assert api.client.get("/accounts/tokens/").status_code == 302
    terminologist.role = Role.VIEWER
    terminologist.save()
    assert api.post("decisions/").status_code == 403
    terminologist.is_active = False
    terminologist.save()
    assert api.get("sites/").status_code == 401


@pytest.mark.parametrize("secret", ["", "mwb_wrong", "two words", "µ"])
def test_a_wrong_token_is_refused(db, secret):
    assert Api(secret).get("sites/").status_code == 401


def test_a_signed_in_browser_needs_its_csrf_token(terminologist):
    browser = Client(enforce_csrf_checks=True)
    browser.force_login(terminologist)
    assert browser.get("/api/v1/sites/").status_code == 200
    assert "CSRF" in browser.post("/api/v1/decisions/", {}, content_type="application/json").json()["detail"]


def test_rate_limits_count_each_person_and_heavy_calls_apart(api_for, settings):
    settings.API_REQUESTS_A_MINUTE = {"light": 2, "heavy": 1}
    first, second = api_for("viewer"), api_for("viewer")
    assert [first.get("mappings/export/").status_code for _ in range(2)] == [200, 429]
    assert [api.get("sites/").status_code for api in (first, second)] == [200, 200]
    refused = second.get("sites/")
    assert (refused.status_code, refused.json()["code"]) == (429, "throttled")
    assert 0 < int(refused["Retry-After"]) <= 60
    assert api_for("qa").get("sites/").status_code == 200


def test_web_servers_count_together_in_redis_and_apart_while_it_is_away(api, settings):
    settings.API_REQUESTS_A_MINUTE = {"light": 1, "heavy": 1}
    is_shared = settings.CELERY_BROKER_URL.startswith("redis")
    assert api.get("sites/").status_code == 200
    rates.in_process.storage.reset()  # all that another process lacks
    assert api.get("sites/").status_code == (429 if is_shared else 200)
    rates.in_process.storage.reset()
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        settings.CELERY_BROKER_URL = f"redis://127.0.0.1:{unanswered.getsockname()[1]}/0"
        assert [api.get("sites/").status_code for _ in range(2)] == [200, 429]


@pytest.mark.parametrize(
    ("body", "status", "says"),
    [
        ("{", 400, "JSON"),
        ("[" * 100_000, 400, "nested"),
        (b"\xff", 400, "JSON"),
        (" " * 3_000_000, 413, "fewer rows"),
        ('{"rows": [{"site": "north", "term": "Na", "units": "mmol/L"}]}', 400, "rows.0.units"),
        ('{"rows": [{"site": "north", "term": "Na", "code": 7}]}', 400, "rows.0.code"),
        ('{"rows": [{"site": "north", "term": "N\\u0000a"}]}', 400, "rows.0.term"),
        ('{"\\ud800": 1}', 400, "no such field"),
        ('{"rows": [' + "{}," * 5_000 + "{}]}", 400, "at most 5,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_body_is_refused_with_its_cause(api, body, status, says):
    response = api.client.post("/api/v1/lookup/", body, content_type="application/json")
    assert response.status_code == status
    assert says in response.json()["detail"]
