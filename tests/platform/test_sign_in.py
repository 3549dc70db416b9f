from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.db.models import F
from django.test import Client

from mapping_workbench.accounts import links
from mapping_workbench.accounts.models import Role, User

pytestmark = pytest.mark.django_db

PASSWORD = "a long enough phrase"
NEW_ADMIN = {"username": "first", "password1": PASSWORD, "password2": PASSWORD}


@pytest.fixture
def people(terminologist, qa):
    for user in (terminologist, qa):
        user.set_password(PASSWORD)
        user.save()


def signs_in(username, password=PASSWORD):
    client = Client()
    client.post("/accounts/sign-in/", {"username": username, "password": password})
    return client.get("/jobs/").status_code == 200


def test_a_name_may_be_typed_in_any_case(people):
    assert signs_in("Terminologist")
    assert not signs_in("terminologist", "wrong")


def test_guessing_pauses_that_name_alone_and_only_for_a_while(people):
    for spelling in ("terminologist", "Terminologist", "TERMINOLOGIST", "terminologisT", " terminologist"):
        assert not signs_in(spelling, "a guess")
    assert not signs_in("terminologist")
    assert signs_in("qa")
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=6))
    assert signs_in("terminologist")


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
