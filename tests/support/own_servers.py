"""Fixtures for tests that need a server whichever the suite runs on, or that crash one."""

from uuid import uuid4

import pytest

from tests.support import servers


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
    return servers.new_database(own_postgres.url, f"trial_{uuid4().hex}")


@pytest.fixture(scope="session")
def own_redis():
    yield from _or_skip(servers.redis())
