from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from mapping_workbench.accounts.models import ApiToken, Role, User
from mapping_workbench.accounts.tokens import issue_token

PEOPLE = "/accounts/people/"


def lets_in(link):
    client = Client()
    form_url = client.get(link).get("Location", link)
    client.post(form_url, {"new_password1": "a long enough phrase", "new_password2": "a long enough phrase"})
    return client.get("/jobs/").status_code == 200


def test_a_new_person_chooses_a_password_by_a_link_that_works_once(client_for):
    link = client_for("admin").post(PEOPLE, {"username": "colleague", "role": "qa"}).context["link"]
    person = User.objects.get(username="colleague")
    assert (person.role, person.has_usable_password()) == (Role.QA, False)
    assert lets_in(link)
    assert not lets_in(link)


def test_a_name_is_taken_in_any_case(client_for):
    response = client_for("admin").post(PEOPLE, {"username": "ADMIN", "role": "qa"})
    assert "That user name is taken." in response.text
    assert User.objects.count() == 1


def test_deactivating_a_person_spoils_their_link(client_for, viewer):
    client = client_for("admin")
    link = client.post(f"{PEOPLE}{viewer.pk}/link/").context["link"]
    client.post(f"{PEOPLE}{viewer.pk}/", {"role": "terminologist", "full_name": "<b>Left</b>"})
    viewer.refresh_from_db()
    assert (viewer.role, viewer.is_active) == (Role.TERMINOLOGIST, False)
    assert "no longer works" in Client().get(link).text
    assert "&lt;b&gt;Left" in client.get(PEOPLE).text


def test_admins_cannot_remove_themselves(client_for, admin):
    client_for(admin).post(f"{PEOPLE}{admin.pk}/", {"role": "viewer"})
    admin.refresh_from_db()
    assert admin.is_admin


def test_the_invite_command_lets_a_locked_out_admin_back_in(db):
    with pytest.raises(CommandError, match="--role"):
        call_command("invite", "admin")
    call_command("invite", "admin", role="admin", stdout=(printed := StringIO()))
    assert lets_in(printed.getvalue().strip())
    assert User.objects.get().is_admin


def invite(*arguments):
    call_command("invite", *arguments, stdout=(printed := StringIO()))
    return printed.getvalue().strip()


def test_only_the_newest_link_works(client_for, viewer):
    by_page = [client_for("admin").post(f"{PEOPLE}{viewer.pk}/link/").context["link"] for _ in range(2)]
    by_command = [invite("viewer") for _ in range(2)]
    assert [lets_in(link) for link in by_page + by_command] == [False, False, False, True]


def test_reloading_the_page_of_a_new_link_does_not_spoil_it(client_for, viewer):
    client, request = client_for("admin"), (f"{PEOPLE}{viewer.pk}/link/", {"link_version": viewer.link_version})
    link = client.post(*request).context["link"]
    assert "shown only once" in client.post(*request, follow=True).text
    assert lets_in(link)


@pytest.mark.parametrize("by_command", [False, True])
def test_reactivating_a_person_revives_no_session_token_or_link(client_for, viewer, by_command):
    viewer.set_unusable_password()
    viewer.save()
    admin, session, link = client_for("admin"), client_for(viewer), invite("viewer")
    script = Client(headers={"Authorization": f"Bearer {issue_token(user=viewer, name='nightly')}"})

    def statuses():
        return session.get("/jobs/").status_code, script.get("/api/v1/uploads/").status_code

    admin.post(f"{PEOPLE}{viewer.pk}/", {"role": "qa", "is_active": "on"})
    assert statuses() == (200, 200)
    admin.post(f"{PEOPLE}{viewer.pk}/", {"role": "viewer"})
    if by_command:
        invite("viewer", "--role", "viewer")
    else:
        admin.post(f"{PEOPLE}{viewer.pk}/", {"role": "viewer", "is_active": "on"})
    assert statuses() == (302, 401)
    assert not lets_in(link)
    assert lets_in(invite("viewer"))
    assert admin.get(PEOPLE).status_code == 200


def test_reloading_the_page_of_a_new_token_makes_no_second(client_for):
    client = client_for("viewer")
    made, reloaded = (client.post("/accounts/tokens/", {"name": "nightly"}) for _ in range(2))
    assert made.context["secret"]
    assert "no other was made" in reloaded.text
    assert ApiToken.objects.count() == 1
