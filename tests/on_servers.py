"""Runs pytest on a PostgreSQL and a Redis that are started for it."""

import os
import subprocess
import sys

from tests.support import servers

if __name__ == "__main__":
    with servers.postgres("fsync=off") as database, servers.redis() as broker:
        environment = os.environ | {"TEST_DATABASE_URL": database.url, "TEST_REDIS_URL": broker.url}
        sys.exit(subprocess.call([sys.executable, "-m", "pytest", *sys.argv[1:]], env=environment))
