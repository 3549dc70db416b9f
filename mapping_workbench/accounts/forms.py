from datetime import date, timedelta
from typing import Any

from django import forms
from django.contrib.auth.forms import BaseUserCreationForm
from django.utils import timezone

from mapping_workbench.accounts.models import ApiToken, User

USUAL_TOKEN_LIFE = timedelta(days=90)
ROLE_HELP = (
    "A viewer reads and exports. A terminologist also uploads and decides. "
    "A QA reviewer also approves, and undoes others' work. An admin also manages people, LOINC and the model."
)


class FirstAdminForm(BaseUserCreationForm):
    class Meta:
        model = User
        fields = ["username", "full_name"]


class NewPersonForm(forms.ModelForm):
    class Meta:
        model = User
        fields = ["username", "full_name", "role"]
        help_texts = {"role": ROLE_HELP}


class PersonForm(forms.ModelForm):
    class Meta:
        model = User
        fields = ["full_name", "role", "is_active"]
        help_texts = {"role": ROLE_HELP, "is_active": "People are never deleted, because the history names them."}

    def __init__(self, *args: Any, editor: User, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance == editor:  # so that one admin always remains
            for name in ("role", "is_active"):
                self.fields[name].disabled = True
                self.fields[name].help_text = "Only another admin can change this for you."


class TokenForm(forms.ModelForm):
    expires_on = forms.DateField(
        label="Last day",
        required=False,
        initial=lambda: timezone.localdate() + USUAL_TOKEN_LIFE,
        widget=forms.DateInput({"type": "date"}, format="%Y-%m-%d"),
        help_text="Leave it empty for a token that never expires.",
    )

    class Meta:
        model = ApiToken
        fields = ["name", "expires_on"]

    def clean_expires_on(self) -> date | None:
        if (day := self.cleaned_data["expires_on"]) and day < timezone.localdate():
            raise forms.ValidationError("That day has passed.")
        return day
