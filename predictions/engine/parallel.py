"""Working through rows in batches, on every core."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

BATCH_ROWS = 192

Result = TypeVar("Result")


def cores() -> int:
    return min(8, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


def in_batches(work: Callable[[slice], Result], rows: int) -> Iterator[Result]:
    """`work` for each batch, in order. Threads, since a Celery worker or a web server cannot safely fork."""
    batches = [slice(start, start + BATCH_ROWS) for start in range(0, rows, BATCH_ROWS)]
    if len(batches) <= 1:
        yield from map(work, batches)
        return
    with threadpool_limits(1), ThreadPoolExecutor(cores()) as pool:
        yield from pool.map(work, batches)
