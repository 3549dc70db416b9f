"""What differs between two releases."""

from collections.abc import Callable, Iterator
from heapq import merge
from itertools import groupby
from typing import NamedTuple

from catalogs.exports.formats import Download, table_download
from catalogs.exports.selection import TARGET_COLUMNS, TERM_COLUMNS, Row
from catalogs.exports.snapshots import select_release
from catalogs.models import MappingRelease, Site

Entry = tuple[tuple[int, int], str, Row]  # a row, after its place in either release and which of them it is from

LEFT_OUT = "left_out"  # one release has the mapping, and the other's filter did not take it
_SHOWN = ["loinc", "loinc_name", *TARGET_COLUMNS[1:], "decided_by", "decided_at"]


class Difference(NamedTuple):
    change: str  # added, removed, changed, or LEFT_OUT
    old: Row
    new: Row

    @property
    def row(self) -> Row:
        return self.new or self.old


def differences(old: MappingRelease, new: MappingRelease) -> Iterator[Difference]:
    """The source terms whose target differs. A new count, approval or LOINC name alone is no difference."""
    site_ids = dict(Site.objects.values_list("name", "pk"))

    def placed(release: MappingRelease, side: str) -> Iterator[Entry]:
        return (((site_ids[row["site"]], row["id"]), side, row) for row in select_release(release).rows())

    left_out_by = {"added": _left_out_by(old), "removed": _left_out_by(new), "changed": lambda row: False}
    return (
        found._replace(change=LEFT_OUT) if left_out_by[found.change](found.row) else found
        for found in _differing(merge(placed(old, "old"), placed(new, "new")))
    )


def _left_out_by(release: MappingRelease) -> Callable[[Row], bool]:
    """For a row that the release lacks: whether that may be its filter's doing, and not for want of a mapping."""
    if release.filters == []:
        return lambda row: False
    frozen = select_release(release)
    sites = {row["site"] for row in frozen.rows()}
    mapped = {row["id"] for row in frozen.site_terms() if "loinc" in row}
    return lambda row: row["site"] not in sites or row["id"] in mapped


def _differing(entries: Iterator[Entry]) -> Iterator[Difference]:
    for _, found in groupby(entries, key=lambda entry: entry[0]):
        sides = {side: row for _, side, row in found}
        before, after = sides.get("old", {}), sides.get("new", {})
        if any(before.get(column) != after.get(column) for column in TARGET_COLUMNS):
            yield Difference("changed" if before and after else "added" if after else "removed", before, after)


def comparison_download(old: MappingRelease, new: MappingRelease) -> Download:
    changes = differences(old, new)
    header = ["change", *TERM_COLUMNS, *(f"{side}_{column}" for side in ("old", "new") for column in _SHOWN)]
    rows = (
        [found.change, *map(found.row.get, TERM_COLUMNS), *map(found.old.get, _SHOWN), *map(found.new.get, _SHOWN)]
        for found in changes
    )
    return table_download(f"{old} to {new}", header, rows)
