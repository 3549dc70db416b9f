from datetime import timedelta

from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone


class Role(models.TextChoices):
    """Each role may do all that the ones before it may."""

    VIEWER = "viewer", "Viewer"
    TERMINOLOGIST = "terminologist", "Terminologist"
    QA = "qa", "QA reviewer"
    ADMIN = "admin", "Admin"


_RANKS = {role: rank for rank, role in enumerate(Role.values)}


class UserManager(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(username__iexact=username)


class User(AbstractBaseUser):
    """A person. Never deleted, since the history names them; deactivated instead."""

    username = models.CharField("user name", max_length=150, unique=True, validators=[UnicodeUsernameValidator()])
    full_name = models.CharField(max_length=150, blank=True)
    role = models.CharField(max_length=20, choices=Role, default=Role.VIEWER)
    is_active = models.BooleanField("may sign in", default=True)
    created_at = models.DateTimeField(auto_now_add=True)
    link_version = models.PositiveIntegerField(default=0)  # a one-time link works only until this rises
    is_local = models.BooleanField("may sign in without single sign-on", default=False)  # an admin always may
    sso_issuer = models.TextField(blank=True, default="")
    sso_subject = models.TextField(blank=True, default="")
    sso_confirmed_at = models.DateTimeField(null=True, blank=True)  # their last sign-on, if it showed a group

    objects = UserManager()

    USERNAME_FIELD = "username"

    class Meta:
        ordering = ["username"]
        constraints = [
            models.UniqueConstraint(
                Lower("username"), name="one_user_per_name", violation_error_message="That user name is taken."
            ),
            models.UniqueConstraint(
                fields=["sso_issuer", "sso_subject"], condition=~models.Q(sso_issuer=""), name="one_user_per_identity"
            ),
        ]

    def __str__(self) -> str:
        return self.full_name or self.username

    def has_role(self, least: Role) -> bool:
        return self.is_active and _RANKS[self.role] >= _RANKS[least]

    def is_vouched_for(self, *, within: timedelta) -> bool:
        """Only the provider knows that someone has left, and it is asked only when they sign in."""
        if self.uses_sso:
            return self.sso_confirmed_at is not None and timezone.now() - self.sso_confirmed_at < within
        return not self.must_link

    @property
    def uses_sso(self) -> bool:
        return bool(self.sso_issuer)

    @property
    def must_link(self) -> bool:
        """Their password now serves only to link this account to their single sign-on."""
        return bool(settings.SSO) and not (self.uses_sso or self.is_local or self.role == Role.ADMIN)

    @property
    def can_edit(self) -> bool:
        return self.has_role(Role.TERMINOLOGIST)

    @property
    def can_approve(self) -> bool:
        return self.has_role(Role.QA)

    @property
    def is_admin(self) -> bool:
        return self.has_role(Role.ADMIN)


class ApiToken(models.Model):
    """Lets a script act as its owner. The secret is shown once, and only its hash is kept."""

    user = models.ForeignKey(User, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=100, help_text="What it is for, such as “nightly load”.")
    digest = models.CharField(max_length=64, unique=True)
    ending = models.CharField(max_length=4)  # of the secret, to recognise it by
    created_at = models.DateTimeField(auto_now_add=True)
    expires_on = models.DateField(null=True, blank=True)  # the last day on which it works
    last_used_on = models.DateField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name

    @property
    def has_expired(self) -> bool:
        return self.expires_on is not None and self.expires_on < timezone.localdate()
