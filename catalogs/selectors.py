"""The reads that other apps share."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.db.models import QuerySet

from catalogs.bulk import batches
from catalogs.models import ExclusionReason, LoincRelease, LoincTerm, SourceTerm

if TYPE_CHECKING:
    from catalogs.loinc.index import LoincIndex

ROW_FIELDS = ("term", "unit", "panel", "specimen", "site__name", "code")


def training_history() -> QuerySet[SourceTerm, tuple[Any, ...]]:
    """Today's mappings to learn from, oldest first: ROW_FIELDS, then the code or EXCLUDED, then the trust."""
    # A test that LOINC has no code for is a real test, so it must not teach EXCLUDED.
    terms = SourceTerm.objects.mapped().exclude(mapping__exclusion_reason=ExclusionReason.NO_SUITABLE_CODE)
    return terms.order_by("mapping_id").values_list(*ROW_FIELDS, "mapping__code", "mapping__trust")


def loinc_names(codes: Iterable[str]) -> dict[str, str]:
    """The long common names of those codes that the current release has."""
    names = LoincTerm.objects.current().values_list("code", "long_name")
    return {code: name for batch in batches(list(set(codes))) for code, name in names.filter(code__in=batch)}


def current_index() -> "LoincIndex | None":
    """The current release's search index, kept in memory. None until a release is loaded."""
    release = LoincRelease.current()
    return release_index(release.digest) if release else None


@lru_cache(maxsize=1)
def release_index(digest: str) -> "LoincIndex":
    # Imported late, so that pages and commands that never search start without NumPy and SciPy.
    from catalogs.loinc.index import cached_index, open_index

    if (index := cached_index(digest, settings.INDEX_CACHE_DIR)) is not None:
        return index
    with local_copy(LoincRelease.objects.get(digest=digest)) as path:
        return open_index(path, settings.INDEX_CACHE_DIR)


@contextmanager
def local_copy(release: LoincRelease) -> Iterator[Path]:
    """The release's file on this machine, whatever storage holds it."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "release")
        with release.file.open("rb") as stored, path.open("wb") as copy:
            shutil.copyfileobj(stored, copy)
        yield path
