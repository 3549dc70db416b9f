import re
from copy import deepcopy
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.contrib.sessions.models import Session
from django.db.models import F
from django.test import Client
from django.utils import timezone

from mapping_workbench.accounts import links
from mapping_workbench.accounts.models import ApiToken, Role, User

pytestmark = pytest.mark.django_db

PASSWORD = "a long enough phrase"
NEW_ADMIN = {"username": "first", "password1": PASSWORD, "password2": PASSWORD}


@pytest.fixture
def people(terminologist, qa):
    for user in (terminologist, qa):
        user.set_password(PASSWORD)
        user.save()


def signs_in(username, password=PASSWORD, client=None):
    client = client or Client()
    client.post("/accounts/sign-out/")
    client.post("/accounts/sign-in/", {"username": username, "password": password})
    return client.get("/jobs/").status_code == 200


def test_a_name_may_be_typed_in_any_case(people):
    assert signs_in("Terminologist")
    assert not signs_in("terminologist", "wrong")


def test_a_refused_sign_in_is_logged_by_a_known_name_only(people, caplog):
    assert not signs_in("QA", "wrong")
    assert not signs_in(PASSWORD)
    assert caplog.messages == ["A sign-in as qa was refused.", "A sign-in as an unknown name was refused."]


def test_guessing_pauses_that_name_alone_and_only_for_a_while(people):
    for spelling in ("terminologist", "Terminologist", "TERMINOLOGIST", "terminologisT", " terminologist"):
        assert not signs_in(spelling, "a guess")
    assert not signs_in("terminologist")
    assert signs_in("qa")
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=6))
    assert signs_in("terminologist")


def guess(username, client=None):
    assert not any(signs_in(username, "a guess", client) for _ in range(5))


def test_behind_one_address_guessing_at_every_name_keeps_nobody_from_their_own_browser(people):
    browsers = {"terminologist": Client(), "qa": Client()}
    for name, browser in browsers.items():
        assert signs_in(name, client=browser)
        guess(name)
    assert signs_in("Terminologist", client=browsers["terminologist"])
    assert signs_in("qa", client=browsers["qa"])
    # Their signing in gives the guesser no more tries, and a browser is known under one name only.
    assert not signs_in("qa")
    assert not signs_in("qa", client=browsers["terminologist"])


def test_a_known_browser_has_five_tries_too_and_a_forged_one_none_of_its_own(people):
    known = Client()
    assert signs_in("qa", client=known)
    guess("qa", known)
    assert not signs_in("qa", client=known)
    guess("qa")
    (forged := Client()).cookies.load({name: "forged" for name in known.cookies if "known" in name})
    assert not signs_in("qa", client=forged)


def test_an_admins_link_lets_a_new_browser_in_during_the_guessing(people, qa):
    guess("qa")
    form = (browser := Client()).get(links.password_link(qa))["Location"]
    browser.post(form, {"new_password1": PASSWORD, "new_password2": PASSWORD})
    assert signs_in("qa", client=browser)


def test_a_sign_in_ends_after_twelve_hours_however_busy_and_is_then_forgotten(people):
    browser = Client()
    assert signs_in("qa", client=browser)
    ends = Session.objects.get().expire_date
    assert timedelta(hours=11.9) < ends - timezone.now() <= timedelta(hours=12)
    assert browser.get("/").status_code == 200
    assert Session.objects.get().expire_date == ends
    Session.objects.update(expire_date=timezone.now())
    assert browser.get("/jobs/").status_code == 302
    assert signs_in("terminologist")
    assert Session.objects.count() == 1


def test_signing_out_ends_the_session_on_the_server(people):
    browser = Client()
    assert signs_in("qa", client=browser)
    (copy := Client()).cookies = deepcopy(browser.cookies)
    browser.post("/accounts/sign-out/")
    assert copy.get("/jobs/").status_code == 302


def test_signing_in_leads_to_no_other_host(people, client):
    values = {"username": "qa", "password": PASSWORD, "next": "https://example.invalid/"}
    assert client.post("/accounts/sign-in/", values)["Location"] == "/"


def test_a_token_works_until_the_end_of_its_last_day(client_for):
    page, today = client_for("viewer"), timezone.localdate()
    assert f'value="{today + timedelta(days=90)}"' in page.get("/accounts/tokens/").text
    assert "has passed" in page.post("/accounts/tokens/", {"name": "old", "expires_on": today - timedelta(1)}).text
    made = page.post("/accounts/tokens/", {"name": "brief", "expires_on": today})
    script = Client(headers={"Authorization": "Bearer " + re.search(r"mwb_[\w-]+", made.text)[0]})
    assert script.get("/api/v1/sites/").status_code == 200
    ApiToken.objects.update(expires_on=today - timedelta(1))
    assert script.get("/api/v1/sites/").status_code == 401
    assert "Expired" in page.get("/accounts/tokens/").text


def test_a_deactivated_person_is_out_at_once(people, terminologist, client_for):
    client = client_for(terminologist)
    User.objects.filter(pk=terminologist.pk).update(is_active=False)
    assert client.get("/jobs/").status_code == 302
    assert not signs_in("terminologist")


def test_changing_a_password_takes_the_old_one_and_ends_other_sign_ins(people, terminologist, client_for):
    here, elsewhere = client_for(terminologist), client_for(terminologist)
    new = {"new_password1": "another long phrase", "new_password2": "another long phrase"}
    assert here.post("/accounts/password/", new | {"old_password": "wrong"}).status_code == 200
    assert here.post("/accounts/password/", new | {"old_password": PASSWORD}).status_code == 302
    assert (here.get("/jobs/").status_code, elsewhere.get("/jobs/").status_code) == (200, 302)
    assert signs_in("terminologist", "another long phrase")


def test_the_first_admin_needs_the_printed_link_and_a_good_password(client):
    link = links.first_admin_link()
    assert client.post("/accounts/first-admin/admin:1:guess/", NEW_ADMIN).status_code == 410
    assert client.post(link, NEW_ADMIN | {"password1": "password", "password2": "password"}).status_code == 200
    assert not User.objects.exists()
    assert client.post(link, NEW_ADMIN).status_code == 302
    assert Client().post(link, NEW_ADMIN | {"username": "second"}).status_code == 410
    assert list(User.objects.values_list("username", "role")) == [("first", Role.ADMIN)]


def test_a_demo_link_is_worthless_outside_the_demo(client, admin, settings):
    link = links.demo_link(admin)
    assert client.get(link).status_code == 410
    settings.DEMO = True
    assert client.get(link).status_code == 302
    assert Client().get(link).status_code == 410
