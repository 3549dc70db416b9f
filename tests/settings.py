"""The product's settings in a throw-away data folder.

TEST_DATABASE_URL and TEST_REDIS_URL name servers to test on. DATABASE_URL and REDIS_URL may hold real work,
so they are never used.
"""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

_scratch = tempfile.mkdtemp(prefix="workbench-tests-")
atexit.register(shutil.rmtree, _scratch, ignore_errors=True)

for _name in [name for name in os.environ if name.startswith("WORKBENCH_")]:
    del os.environ[_name]
os.environ |= {
    "WORKBENCH_DATA_DIR": _scratch,
    "WORKBENCH_CACHE_DIR": str(Path(__file__).resolve().parent.parent / "build" / "test-cache"),
    "DATABASE_URL": os.environ.get("TEST_DATABASE_URL", ""),
    "REDIS_URL": os.environ.get("TEST_REDIS_URL", ""),
}

from mapping_workbench.settings import *  # noqa: E402, F403
from mapping_workbench.settings import DATABASES  # noqa: E402

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]  # a real hasher is slow on purpose
# A file, as in the product: an in-memory SQLite database locks differently between threads.
_on_sqlite = DATABASES["default"]["ENGINE"].endswith("sqlite3")
DATABASES["default"]["TEST"] = {"NAME": f"{_scratch}/test.sqlite3" if _on_sqlite else f"test_workbench_{os.getpid()}"}
