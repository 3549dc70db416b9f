"""Deeds done at the same moment, each on a database connection of its own."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from django.db import connection

from catalogs.errors import CatalogError


def at_once(*deeds):
    """The results of those that were not refused."""
    start = Barrier(len(deeds))

    def attempt(deed):
        start.wait()
        try:
            return [deed()]
        except CatalogError:
            return []
        finally:
            connection.close()

    with ThreadPoolExecutor(len(deeds)) as pool:
        return [result for results in pool.map(attempt, deeds) for result in results]
