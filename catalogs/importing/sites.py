"""The sites that a file names, and whether its rows may go to them."""

from collections.abc import Sequence

from catalogs.files.errors import FileError
from catalogs.files.reader import Record
from catalogs.rights import editable_sites, is_limited
from mapping_workbench.accounts.models import User

MAX_SITES = 500


class SitesInFile:
    """The sites that a file's usable rows name, gathered a part at a time."""

    def __init__(self) -> None:
        self._sites: set[str] = set()
        self._first: Record | None = None

    def add(self, records: Sequence[Record]) -> None:
        self._first = self._first or records[0]
        self._sites |= {record.site for record in records if not record.rejection}
        if len(self._sites) > MAX_SITES + ("" in self._sites):
            raise FileError(
                f"The file names over {MAX_SITES} sites. Is the right column chosen as the site?", "columns"
            )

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
