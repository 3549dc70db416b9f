"""LOINC's search indexes in this process's memory. One whose cache is lost is built again, but never inside a page."""

import logging
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase

from catalogs.models import LoincRelease
from mapping_workbench.running.outages import UnavailableError
from mapping_workbench.storage import stored_digest

if TYPE_CHECKING:
    from catalogs.loinc.index import LoincIndex

logger = logging.getLogger(__name__)

KEPT = 2  # the current release, and one whose upgrade is being previewed
PAGE_PATIENCE = 2.0  # seconds
BEING_BUILT = "LOINC's search index is being built, which usually takes less than a minute."

_lock = threading.Lock()
_indexes: dict[str, Future["LoincIndex"]] = {}
_patience: ContextVar[float | None] = ContextVar("patience", default=None)


def release_index(digest: str) -> "LoincIndex":
    """A job or a command waits for an index that is being built. A page is told to come back."""
    with _lock:
        known = _indexes.pop(digest, None)
        _indexes[digest] = index = known if known and not (known.done() and known.exception()) else _open(digest)
        for unused in list(_indexes)[:-KEPT]:
            del _indexes[unused]
    if not wait([index], _patience.get()).done:
        raise UnavailableError(BEING_BUILT)
    return index.result()


def impatient_pages(respond: Callable[[HttpRequest], HttpResponseBase]) -> Callable[[HttpRequest], HttpResponseBase]:
    """Middleware. A few waiting requests would take every thread of the server."""

    def impatiently(request: HttpRequest) -> HttpResponseBase:
        token = _patience.set(PAGE_PATIENCE)
        try:
            return respond(request)
        finally:
            _patience.reset(token)

    return impatiently


def _open(digest: str) -> Future["LoincIndex"]:
    # Imported late, so that commands that never search start without NumPy and SciPy.
    from catalogs.loinc.index import cached_index

    index: Future[LoincIndex] = Future()
    if (cached := cached_index(digest, settings.INDEX_CACHE_DIR)) is not None:
        index.set_result(cached)
    else:
        # A daemon, or Ctrl-C would wait for it.
        threading.Thread(target=_build, args=(LoincRelease.objects.get(digest=digest), index), daemon=True).start()
    return index


def _build(release: LoincRelease, index: Future["LoincIndex"]) -> None:
    from catalogs.loinc.index import open_index

    try:
        with local_copy(release) as path:
            logger.warning("The search index of %s is not in the cache, and is being built.", release)
            index.set_result(open_index(path, settings.INDEX_CACHE_DIR))
    except Exception as error:
        index.set_exception(error)


@contextmanager
def local_copy(release: LoincRelease) -> Iterator[Path]:
    """The release's file on this machine, whatever storage holds it."""
    name = str(release.file.name)
    if stored_digest(name) != release.digest:
        raise UnavailableError(f"The stored file of {release} is lost or damaged. An admin must load it again.")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "release")
        with release.file.storage.open(name) as stored, path.open("wb") as copy:
            shutil.copyfileobj(stored, copy)
        yield path
