"""Changing a person."""

from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.models import Session
from django.db import transaction
from django.utils import timezone

from mapping_workbench.accounts.links import spoil_links
from mapping_workbench.accounts.models import User


@transaction.atomic
def save_person(person: User) -> None:
    """Whoever is deactivated or reactivated starts afresh: no session, token or link from before lets them in."""
    was_active = User.objects.filter(pk=person.pk).values_list("is_active", flat=True).first()
    person.save()
    if was_active not in (None, person.is_active):
        spoil_links(person)
        person.api_tokens.filter(revoked_at=None).update(revoked_at=timezone.now())
        _end_sessions(person)


def _end_sessions(person: User) -> None:
    # The table has no column for the person, but holds only the sign-ins of the last few hours.
    for session in Session.objects.filter(expire_date__gt=timezone.now()):
        if session.get_decoded().get(SESSION_KEY) == str(person.pk):
            session.delete()
