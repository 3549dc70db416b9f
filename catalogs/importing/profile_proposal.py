"""The profile that a preview proposes for its file's site."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from django.http import QueryDict

from catalogs.files.options import ReadOptions
from catalogs.files.reader import Record
from catalogs.importing.profile_form import ProfileForm
from catalogs.models import Site
from catalogs.sites.profiles import ENGLISH, likely_language, likely_unit_system, offered_languages
from mapping_workbench.running.outages import UnavailableError

NAMES_READ = 500


class ProfileProposal:
    """It asks only what the site has not said: a single file is no reason to change that."""

    def __init__(self, site_name: str, records: Sequence[Record], posted: QueryDict | None) -> None:
        self.site = Site.objects.filter(name=site_name).first() or Site(name=site_name)
        self.languages = ENGLISH
        proposed = {"unit_system": likely_unit_system([record.unit for record in records]), "language": ""}
        with suppress(UnavailableError):  # the import does not need LOINC's index, so it need not wait for it
            self.languages = offered_languages()
            spread = records[:: len(records) // NAMES_READ + 1]
            proposed["language"] = likely_language([record.term for record in spread])
        asked = [part for part in proposed if not getattr(self.site, part)]
        answers = ProfileForm(posted, self.languages)
        answers.is_valid()
        # Only a field that was on the page has been seen, and so confirmed.
        seen = [part for part in asked if posted and part in posted]
        self._confirmed = {part: answers.cleaned_data.get(part, "") for part in seen}
        # An answer that was only left as proposed gives way to what other columns now show.
        before = {part: posted.get(f"proposed_{part}") for part in seen if posted}
        chosen = {part: answer for part, answer in self._confirmed.items() if answer != before[part]}
        form = ProfileForm(None, self.languages, initial=proposed | chosen)
        self.fields = [form[part] for part in asked]
        self.proposed = proposed

    @property
    def settled(self) -> list[str]:
        """What the site's profile already says, in words."""
        language = self.languages.get(self.site.language, self.site.language)
        return list(filter(None, [self.site.get_unit_system_display(), language]))

    def applied_to(self, options: ReadOptions) -> ReadOptions:
        confirmed = self._confirmed
        return replace(options, unit_system=confirmed.get("unit_system", ""), language=confirmed.get("language", ""))
