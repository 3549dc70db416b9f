"""What the catalogs do after their own writes, on a worker's rounds, for a newcomer, and when a web server starts."""

from django.dispatch import receiver

from catalogs import signals
from catalogs.importing.uploads import discard_abandoned_uploads
from catalogs.index_cache import release_details
from catalogs.models import SiteLimit
from catalogs.selectors import current_index
from catalogs.sites.tallies import note_changed_mappings, note_changed_rows, update_tallies
from catalogs.terms.search_index import merge_pending_entries
from mapping_workbench.accounts.models import User
from mapping_workbench.accounts.signals import joined
from mapping_workbench.jobs.signals import tidying
from mapping_workbench.running.signals import warming_up

signals.mappings_changed.connect(note_changed_mappings)
signals.upload_imported.connect(note_changed_rows)
signals.upload_withdrawn.connect(note_changed_rows)


@receiver(tidying)
def tidy_uploads(**_: object) -> None:
    discard_abandoned_uploads()


@receiver(tidying)
def tally_sites(**_: object) -> None:
    update_tallies()


@receiver(tidying)
def tidy_search_index(**_: object) -> None:
    merge_pending_entries()


@receiver(joined)
def limit_newcomer(person: User, **_: object) -> None:
    """Where people are limited to some sites, making a new account must not be a way round that."""
    if SiteLimit.objects.exists():
        SiteLimit.objects.create(user=person)


@receiver(warming_up)
def open_the_index(**_: object) -> None:
    if index := current_index():
        release_details(index.digest)
