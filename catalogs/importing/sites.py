"""The sites that a file names, and whether its rows may go to them."""

import re
import unicodedata
from collections.abc import Sequence

from catalogs.files.errors import FileError
from catalogs.files.reader import Record
from catalogs.models import Site
from catalogs.rights import editable_sites, is_limited
from mapping_workbench.accounts.models import User

MAX_SITES = 500


def plain_name(name: str) -> str:
    """The same for names that differ only in capitals, accents, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name).casefold()) or name


class SitesInFile:
    """The sites that a file's usable rows name, gathered a part at a time.

    A name that only looks like a site's is read as that site's, unless `same_site` is False.
    """

    def __init__(self, same_site: bool | None) -> None:
        self._same_site = same_site
        self._existing = set(Site.objects.values_list("name", flat=True))
        self._by_plain_name = {plain_name(name): name for name in sorted(self._existing, reverse=True)}
        self.lookalikes: dict[str, str] = {}  # a name in the file, and the site that it looks like
        self._sites: set[str] = set()
        self._first: Record | None = None

    def spelling(self, name: str) -> str:
        if name in self._existing:
            return name
        alike = self._by_plain_name.setdefault(plain_name(name), name)
        if alike != name:
            self.lookalikes[name] = alike
        return name if self._same_site is False else alike

    def add(self, records: Sequence[Record]) -> Sequence[Record]:
        """Returns the records, each with its site's own spelling."""
        self._first = self._first or records[0]
        names = dict.fromkeys(record.site for record in records if not record.rejection)
        spellings = {name: self.spelling(name) for name in names}
        self._sites.update(spellings.values())
        if len(self._sites) > MAX_SITES + ("" in self._sites):
            raise FileError(
                f"The file names over {MAX_SITES} sites. Is the right column chosen as the site?", "columns"
            )
        if all(name == spelling for name, spelling in spellings.items()):
            return records
        return [record._replace(site=spellings.get(record.site, record.site)) for record in records]

    def require_answer(self) -> None:
        if self.lookalikes and self._same_site is None:
            name, alike = next(iter(self.lookalikes.items()))
            raise FileError(f"Say whether “{name}” is the same site as “{alike}”.", "same_site")

    def sites_for(self, user: User) -> list[str]:
        """Raises FileError if there is nothing to import, or a site that the user may not edit."""
        names = sorted(self._sites - {""})
        if self._first and not self._sites:
            raise FileError(f"No row can be used. Line {self._first.line:,}: {self._first.rejection}", "columns")
        if not names:
            raise FileError("The file does not say which site its rows are from. Name the site.", "site")
        if not user.can_edit or is_limited(user):
            editable = set(editable_sites(user).values_list("name", flat=True))
            if others := [name for name in names if name not in editable]:
                raise FileError(f"You may not edit the site “{others[0]}”. An admin can change that.", "site")
        return names
