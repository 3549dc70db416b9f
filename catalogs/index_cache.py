"""LOINC's indexes, translators and details in this process's memory. What is not cached is built, never in a page."""

import logging
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase

from catalogs.models import LoincRelease
from mapping_workbench.running.outages import UnavailableError
from mapping_workbench.storage import stored_digest

if TYPE_CHECKING:
    from catalogs.loinc.details import ReleaseDetails
    from catalogs.loinc.index import LoincIndex
    from catalogs.loinc.languages.recognition import Language
    from catalogs.loinc.languages.translator import Translator

Built = TypeVar("Built")

logger = logging.getLogger(__name__)

KEPT = 2  # the current release, and one whose upgrade is being previewed
PAGE_PATIENCE = 2.0  # seconds
BEING_BUILT = "LOINC's search index is being built, which usually takes less than a minute."

_lock = threading.Lock()
_indexes: dict[str, dict[str, Future[Any]]] = {}  # by the release's digest, and then by what each is
_patience: ContextVar[float | None] = ContextVar("patience", default=None)


def release_index(digest: str) -> "LoincIndex":
    # Imported late, so that commands that never search start without NumPy and SciPy.
    from catalogs.loinc.index import cached_index, open_index

    cache = settings.INDEX_CACHE_DIR
    return _in_memory(digest, "search index", lambda: cached_index(digest, cache), lambda path: open_index(path, cache))


def release_languages(digest: str) -> dict[str, "Language"]:
    """Those that the release has translations for, by code."""
    from catalogs.loinc.languages.cache import cached_languages, open_languages

    given = release_index(digest), settings.INDEX_CACHE_DIR
    return _in_memory(
        digest, "list of languages", lambda: cached_languages(*given), lambda path: open_languages(path, *given)
    )


def release_translator(digest: str, language: str) -> "Translator":
    from catalogs.loinc.languages.cache import cached_translator, open_translator

    given = language, release_index(digest), settings.INDEX_CACHE_DIR
    return _in_memory(
        digest, f"{language} glossary", lambda: cached_translator(*given), lambda path: open_translator(path, *given)
    )


def release_details(digest: str) -> "ReleaseDetails | None":
    """None until they are built. Nobody waits for that, since every page can do without them."""
    from catalogs.loinc.details import cached_details, open_details

    given = digest, settings.INDEX_CACHE_DIR
    wanted = _kept(digest, "file of details", lambda: cached_details(*given), lambda path: open_details(path, *given))
    return wanted.result() if wanted.done() and not wanted.exception() else None


def impatient_pages(respond: Callable[[HttpRequest], HttpResponseBase]) -> Callable[[HttpRequest], HttpResponseBase]:
    """Middleware. A few waiting requests would take every thread of the server."""

    def impatiently(request: HttpRequest) -> HttpResponseBase:
        token = _patience.set(PAGE_PATIENCE)
        try:
            return respond(request)
        finally:
            _patience.reset(token)

    return impatiently


def _in_memory(digest: str, name: str, cached: Callable[[], Built | None], build: Callable[[Path], Built]) -> Built:
    """A job or a command waits for what is being built. A page is told to come back."""
    wanted = _kept(digest, name, cached, build)
    if not wait([wanted], _patience.get()).done:
        raise UnavailableError(BEING_BUILT)
    return wanted.result()


def _kept(digest: str, name: str, cached: Callable[[], Built | None], build: Callable[[Path], Built]) -> Future[Built]:
    with _lock:
        _indexes[digest] = kept = _indexes.pop(digest, {})
        if name not in kept or (kept[name].done() and kept[name].exception()):
            kept[name] = _open(digest, name, cached, build)
        for unused in list(_indexes)[:-KEPT]:
            del _indexes[unused]
        return kept[name]


def _open(digest: str, name: str, cached: Callable[[], Built | None], build: Callable[[Path], Built]) -> Future[Built]:
    opened: Future[Built] = Future()
    if (found := cached()) is not None:
        opened.set_result(found)
    else:
        release = LoincRelease.objects.get(digest=digest)
        # A daemon, or Ctrl-C would wait for it.
        threading.Thread(target=_build, args=(release, name, build, opened), daemon=True).start()
    return opened


def _build(release: LoincRelease, name: str, build: Callable[[Path], Built], opened: Future[Built]) -> None:
    try:
        with local_copy(release) as path:
            logger.warning("The %s of %s is not in the cache, and is being built.", name, release)
            opened.set_result(build(path))
    except Exception as error:
        opened.set_exception(error)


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
