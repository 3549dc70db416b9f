"""What a row carries of its result values."""

from collections.abc import Mapping


def results_of(summary: Mapping[str, float], count: int | None, site_volume: int) -> tuple[tuple[str, float], ...]:
    """For `Row.results`: the summary, the count, and its percentage of the site's results unless the site gave that."""
    if not summary and not count:
        return ()
    counted = {"count": count, "share": 100 * count / max(site_volume, count)} if count else {}
    return tuple(sorted({**counted, **summary}.items()))
