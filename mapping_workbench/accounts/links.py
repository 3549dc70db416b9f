"""One-time links, which let people in without anyone else choosing or knowing their password."""

from django.conf import settings
from django.contrib.auth.tokens import PasswordResetTokenGenerator, default_token_generator
from django.core import signing
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from mapping_workbench.accounts.models import User

_first_admin_signer = signing.TimestampSigner(salt="first-admin")


class _DemoTokens(PasswordResetTokenGenerator):
    key_salt = "demo-sign-in"


demo_tokens = _DemoTokens()


def first_admin_link() -> str:
    return reverse("accounts:first_admin", args=[_first_admin_signer.sign("admin")])


def opens_first_admin(token: str) -> bool:
    """People are never deleted, so the link dies for good once it has made one."""
    try:
        _first_admin_signer.unsign(token, max_age=settings.PASSWORD_RESET_TIMEOUT)
    except signing.BadSignature:
        return False
    return not User.objects.exists()


def password_link(user: User) -> str:
    encoded_id = urlsafe_base64_encode(str(user.pk).encode())
    return reverse("accounts:choose_password", args=[encoded_id, default_token_generator.make_token(user)])


def demo_link(user: User) -> str:
    return reverse("accounts:enter_demo", args=[user.pk, demo_tokens.make_token(user)])
