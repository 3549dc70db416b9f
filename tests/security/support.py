"""Hostile text, and every URL."""

import re
from typing import NamedTuple

from django.urls import URLResolver, get_resolver

# A formula, which also breaks out of either kind of attribute, a title and a text area, and climbs out of a folder.
HOSTILE = """=A1" x-injected ' x-injected </title></textarea><x-injected>../"""


class Url(NamedTuple):
    name: str
    route: str
    view: object

    def filled(self, value=1):
        return re.sub(r"<[^>]+>", str(value), self.route)


def every_url(patterns=None, prefix="/", namespace=""):
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(entry.pattern)
        if isinstance(entry, URLResolver):
            yield from every_url(entry.url_patterns, route, f"{entry.namespace}:" if entry.namespace else namespace)
        else:
            yield Url(namespace + entry.name, route, getattr(entry.callback, "cls", entry.callback))
