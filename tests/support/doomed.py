"""`manage.py`, for trials of faults: quick heartbeats, tiny parts, and death at a chosen statement.

DIE_AT is a pattern for SQL. The process is killed just before the statement that matches it for the DIE_TIME-th time.
"""

import os
import re
import signal
from itertools import count

import django
from django.db.backends.utils import CursorWrapper

from mapping_workbench.cli import main, use_settings


def doom(pattern, time):
    matches = count(1)

    def fatally(run):
        def run_or_die(cursor, sql, *arguments):
            if re.match(pattern, sql.replace('"', "")) and next(matches) == time:
                os.kill(os.getpid(), signal.SIGKILL)
            return run(cursor, sql, *arguments)

        return run_or_die

    CursorWrapper.execute = fatally(CursorWrapper.execute)
    CursorWrapper.executemany = fatally(CursorWrapper.executemany)
    CursorWrapper.copy = fatally(lambda wrapper, sql: wrapper.cursor.copy(sql))


if __name__ == "__main__":
    use_settings()
    django.setup()
    from mapping_workbench.jobs import worker

    worker.HEARTBEAT_SECONDS = 0.5
    if os.environ.get("TINY_PARTS"):
        from predictions.predicting import open_rows
        from review.audit import auditing

        open_rows.PART_ROWS, auditing.PART_MAPPINGS = 2, 20
    if pattern := os.environ.get("DIE_AT"):
        doom(pattern, int(os.environ.get("DIE_TIME", 1)))
    main()
