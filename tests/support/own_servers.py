"""Fixtures for tests that need a server whichever the suite runs on, or that crash one."""

from uuid import uuid4

import pytest
from django.db import connection

from tests.support import servers


def pytest_configure(config):
    config.addinivalue_line("markers", "only_with(vendor): brings its own installation, so one of the two runs will do")


def pytest_collection_modifyitems(config, items):
    others = [
        item for item in items if any(mark.args[0] != connection.vendor for mark in item.iter_markers("only_with"))
    ]
    config.hook.pytest_deselected(items=others)
    items[:] = [item for item in items if item not in others]


def _or_skip(server):
    try:
        with server as running:
            yield running
    except servers.NotInstalledError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def own_postgres():
    # Not in UTC, so that a time which loses its zone shows.
    yield from _or_skip(servers.postgres("fsync=off", "timezone=Pacific/Auckland"))


@pytest.fixture
def own_database(own_postgres):
    """The URL of an empty database."""
    return servers.new_database(own_postgres, f"trial_{uuid4().hex}")


@pytest.fixture(scope="session")
def own_redis():
    yield from _or_skip(servers.redis())
