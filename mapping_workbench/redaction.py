"""Keeping secrets out of the log."""

import logging
import os
import re

from django.conf import settings

MASK = "[hidden]"
_SECRET_VARIABLES = ("WORKBENCH_UMLS_KEY", "WORKBENCH_STORAGE_OPTIONS", "PGPASSWORD")
_SHORTEST = 8  # masking a shorter value would garble ordinary words
_SECRET_AFTER = re.compile(
    r"""
    ( /accounts/(?:first-admin|welcome|demo)/ ) \S+  # a one-time link
    | ( \bmwb_ ) [\w-]+                              # an API token
    | ( ://[^\s:/@]*: ) [^\s/]+ (?=@)                # the password in a server's address
    """,
    re.VERBOSE,
)


class RedactingFormatter(logging.Formatter):
    """Django logs the path of a request that fails, and a library's error may quote what it was given."""

    def format(self, record: logging.LogRecord) -> str:
        text = _SECRET_AFTER.sub(rf"\1\2\3{MASK}", super().format(record))
        database_password = str(settings.DATABASES["default"].get("PASSWORD") or "")
        for secret in (settings.SECRET_KEY, database_password, *(os.getenv(name, "") for name in _SECRET_VARIABLES)):
            if len(secret) >= _SHORTEST:
                text = text.replace(secret, MASK)
        return text
