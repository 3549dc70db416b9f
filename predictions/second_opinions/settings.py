"""What an admin sets for second opinions, and the budget's use."""

from collections.abc import Collection

from django.db import transaction
from django.db.models import F
from django.utils import timezone
from django.views.decorators.debug import sensitive_variables

from catalogs.errors import CatalogError
from catalogs.models import Site, Upload
from catalogs.rights import require_admin
from mapping_workbench.accounts.models import User
from mapping_workbench.jobs.models import ACTIVE_STATES, Job
from predictions.language_model.context import is_personal
from predictions.language_model.service import Service, address_fault, key_fault
from predictions.models import LanguageModel, LanguageModelKey, SiteDescription, TokenUse
from predictions.second_opinions.keys import key_for, store_key
from predictions.second_opinions.schedule import ASK, request_weighing

# They are taken from patients' results, so they are sent only if ticked, as a context column is.
SAMPLE_ANSWERS, MEDIAN = "Sample answers", "Median result"


def offered_columns() -> list[str]:
    """The headings that an admin may tick."""
    kept = Upload.objects.filter(state=Upload.State.IMPORTED).values_list("kept__context", flat=True)
    headings = {heading for context in kept for heading in context or () if not is_personal(heading)}
    return [SAMPLE_ANSWERS, MEDIAN, *sorted(headings - {SAMPLE_ANSWERS, MEDIAN})]


@sensitive_variables("key")
@transaction.atomic
def save_settings(
    *,
    user: User,
    is_on: bool,
    address: str,
    name: str,
    monthly_budget: int,
    timeout: int,
    context_columns: Collection[str] = (),
    key: str | None = None,
) -> LanguageModel:
    """A key of None keeps the stored one, unless the address has changed. Any asking that is under way stops."""
    require_admin(user)
    if fault := (address and address_fault(address)) or key_fault(key or ""):
        raise CatalogError(fault)
    if is_on and not name:
        raise CatalogError("Name the model, as the service knows it.")
    if key and not address:
        raise CatalogError("A key needs the address of its service.")
    if unknown := set(context_columns) - set(offered_columns()):
        raise CatalogError(f"The column “{min(unknown)}” cannot be sent.")
    chosen = LanguageModel(1, is_on, address, name, monthly_budget, timeout, sorted(context_columns))
    LanguageModel.lock()
    chosen.save()
    store_key(address, key)
    end_asking("It was stopped, because the settings were saved.")
    request_weighing()
    return chosen


def describe_site(*, user: User, site: Site, text: str) -> None:
    require_admin(user)
    SiteDescription.objects.update_or_create(site=site, defaults={"text": text})


def require_on() -> LanguageModel:
    if not (chosen := LanguageModel.get()).is_on:
        raise CatalogError("Second opinions are off. An admin can turn them on.")
    return chosen


def has_key(chosen: LanguageModel) -> bool:
    return LanguageModelKey.objects.filter(pk=chosen.address).exists()


def service_of(chosen: LanguageModel) -> Service:
    if not chosen.address:
        raise CatalogError("No service's address is set. Download the questions instead, or ask an admin.")
    return Service(chosen.address, chosen.name, key_for(chosen.address), chosen.timeout)


def end_asking(message: str) -> None:
    """The worker finds that the job is no longer its own, before it sends another question."""
    asking = Job.objects.filter(kind=ASK, state__in=ACTIVE_STATES)
    asking.update(state=Job.State.DONE, message=message, finished_at=timezone.now())


def tokens_used() -> int:
    """In this calendar month."""
    return TokenUse.objects.filter(pk=_month()).values_list("tokens", flat=True).first() or 0


def tokens_left(chosen: LanguageModel) -> int:
    return max(chosen.monthly_budget - tokens_used(), 0)


def count_tokens(tokens: int) -> None:
    month, _ = TokenUse.objects.get_or_create(pk=_month())
    TokenUse.objects.filter(pk=month.pk).update(tokens=F("tokens") + tokens)


def _month() -> str:
    return f"{timezone.localdate():%Y-%m}"
