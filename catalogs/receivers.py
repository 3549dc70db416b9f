"""What the catalogs do after their own writes, on a worker's rounds, and when a web server starts."""

from django.dispatch import receiver

from catalogs import signals
from catalogs.importing.uploads import discard_abandoned_uploads
from catalogs.models import Action, Upload
from catalogs.selectors import current_index
from catalogs.sites.tallies import note_changed_mappings, note_changed_rows, update_tallies
from mapping_workbench.jobs.signals import tidying
from mapping_workbench.running.signals import warming_up


@receiver(signals.mappings_changed)
def tally_changed_mappings(action: Action, **_: object) -> None:
    note_changed_mappings(action)


@receiver([signals.upload_imported, signals.upload_withdrawn])
def tally_changed_rows(upload: Upload, **_: object) -> None:
    note_changed_rows(upload)


@receiver(tidying)
def tidy_uploads(**_: object) -> None:
    discard_abandoned_uploads()


@receiver(tidying)
def tally_sites(**_: object) -> None:
    update_tallies()


@receiver(warming_up)
def open_the_index(**_: object) -> None:
    current_index()
