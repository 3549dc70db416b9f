"""UMLS concepts for test names and specimens. Asking sends them to another host, so it is off without a key."""

import json
import logging
import os
import sqlite3
import threading
import time
from collections.abc import Iterable
from contextlib import closing
from functools import cache
from http.client import HTTPException
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

from mapping_workbench.folders import cache_folder

SEARCH_URL = "https://uts-ws.nlm.nih.gov/rest/search/current"
MOST_CONCEPTS = 3
MOST_BYTES = 1_000_000
# These are seconds. A large upload must not wait hours, so what exceeds the budget is asked after the cooldown.
TIMEOUT, BETWEEN_REQUESTS, BUDGET, COOLDOWN = 10, 0.06, 120, 600

logger = logging.getLogger(__name__)


def concepts_of(texts: Iterable[str]) -> dict[str, list[str]]:
    """Find up to three concept ids for each text. There are none without a key, or while the service fails."""
    if not (key := os.environ.get("WORKBENCH_UMLS_KEY", "").strip()):
        return {}
    return _service(os.environ.get("WORKBENCH_UMLS_URL") or SEARCH_URL, key, cache_folder()).concepts_of(texts)


class _NoAnswerError(Exception):
    """The answer is not cached, and cannot be had now."""


class _Service:
    def __init__(self, url: str, key: str, folder: Path) -> None:
        self._url, self._key, self._folder = url, key, folder
        self._lock = threading.Lock()
        self._spent = self._paused_until = self._last_asked = 0.0

    def concepts_of(self, texts: Iterable[str]) -> dict[str, list[str]]:
        found = {}
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self._lock, closing(sqlite3.connect(self._folder / "umls.sqlite3", isolation_level=None)) as answers:
                answers.execute("CREATE TABLE IF NOT EXISTS answer (question TEXT PRIMARY KEY, concepts TEXT)")
                for text in filter(None, dict.fromkeys(texts)):
                    try:
                        found[text] = self._look_up(answers, text)
                    except _NoAnswerError:
                        continue
        except (OSError, sqlite3.Error) as error:
            logger.warning("UMLS features are left out: their cache in %s cannot be used (%s).", self._folder, error)
        return found

    def _look_up(self, answers: sqlite3.Connection, text: str) -> list[str]:
        concepts = self._search(answers, text, "exact") or self._search(answers, text, "words")
        if not concepts:
            concepts = [concept for token in text.split() for concept in self._search(answers, token, "exact")[:1]]
        return concepts[:MOST_CONCEPTS]

    def _search(self, answers: sqlite3.Connection, text: str, kind: str) -> list[str]:
        question = urlencode({"string": text, "searchType": kind})
        if cached := answers.execute("SELECT concepts FROM answer WHERE question = ?", [question]).fetchone():
            return cached[0].split()
        if (concepts := self._ask(question)) is None:
            raise _NoAnswerError
        answers.execute("INSERT OR REPLACE INTO answer VALUES (?, ?)", [question, " ".join(concepts)])
        return concepts

    def _ask(self, question: str) -> list[str] | None:
        if (started := time.monotonic()) < self._paused_until:
            return None
        time.sleep(max(self._last_asked + BETWEEN_REQUESTS - started, 0))
        self._last_asked = time.monotonic()
        try:
            with urlopen(f"{self._url}?{question}&{urlencode({'apiKey': self._key})}", timeout=TIMEOUT) as response:
                results = json.loads(response.read(MOST_BYTES))["result"]["results"]
            concepts = [str(result["ui"]) for result in results if result["ui"] != "NONE"][:MOST_CONCEPTS]
        except (OSError, HTTPException, ValueError, LookupError, TypeError) as error:
            # The key travels in the URL, which the error's own words may quote.
            cause = f"HTTP {status}" if (status := getattr(error, "code", None)) else type(error).__name__
            logger.warning("UMLS gave no answer (%s). New names go without its features for a while.", cause)
            self._pause()
            return None
        self._spent += time.monotonic() - started
        if self._spent > BUDGET:
            self._pause()
        return concepts

    def _pause(self) -> None:
        self._spent, self._paused_until = 0, time.monotonic() + COOLDOWN


_service = cache(_Service)
