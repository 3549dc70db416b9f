"""What LOINC says of a code, and where we use it: for the review screen, the code's page and the API alike."""

from collections import Counter, defaultdict
from typing import TYPE_CHECKING, NamedTuple

from catalogs.index_cache import release_details
from catalogs.models import Site, SourceTerm
from mapping_workbench.common.counting import AtLeast

if TYPE_CHECKING:
    from catalogs.loinc.details import AnswerList, Panel


class Use(NamedTuple):
    site: str
    rows: int
    term: str  # the site's commonest name for the test


class CodeDetails(NamedTuple):
    description: str
    synonyms: list[str]
    copyright_notice: str
    answer_lists: list["AnswerList"]
    parent_panels: list["Panel"]
    is_complete: bool  # False while the fields above are still being read from the release
    used_at: list[Use]
    loinc_org_url: str


def code_details(digest: str, code: str, *, besides: Site | None = None, most_rows: int | None = None) -> CodeDetails:
    """`digest` names the release. Uses are counted at every site but `besides`, and no further than `most_rows`."""
    from catalogs.loinc.details import NO_DETAILS  # late, as in release_index

    release = release_details(digest)
    return CodeDetails(
        *(release.of(code) if release else NO_DETAILS),
        is_complete=release is not None,
        used_at=_uses(code, besides, most_rows),
        loinc_org_url=f"https://loinc.org/{code}/",
    )


def _uses(code: str, besides: Site | None, most_rows: int | None) -> list[Use]:
    mapped = SourceTerm.objects.filter(mapping__code=code).order_by()
    rows = list((mapped.exclude(site=besides) if besides else mapped).values_list("site__name", "term")[:most_rows])
    names: dict[str, Counter[str]] = defaultdict(Counter)
    for site, term in rows:
        names[site][term] += 1
    count = AtLeast if len(rows) == most_rows else int
    uses = [Use(site, count(terms.total()), max(sorted(terms), key=terms.__getitem__)) for site, terms in names.items()]
    return sorted(uses, key=lambda use: (-use.rows, use.site))
