"""A batch command's long run, in a process for each core."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from threading import Thread
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from mapping_workbench.common.progress import Progress, no_progress
from predictions.engine.parallel import BATCH_ROWS, cores

Item = TypeVar("Item")
Result = TypeVar("Result")

FEWEST_ROWS = 5_000

_work: Callable[..., list[Any]]


def in_processes(
    work: Callable[[Sequence[Item], Progress], list[Result]], rows: Sequence[Item], stage: str, progress: Progress
) -> list[Result]:
    """`work`'s result for each row. The engine's own threads wait for the interpreter a third of the time."""
    # Forked processes share the index and the model without copying them, but only on Linux is that safe.
    if len(rows) < FEWEST_ROWS or cores() < 2 or sys.platform != "linux":
        return work(rows, progress)
    results: list[Result] = []
    for batch in _forked(lambda start: work(rows[start : start + BATCH_ROWS], no_progress), len(rows)):
        results += batch
        progress(stage, len(results), len(rows))
    return results


def _forked(work: Callable[[int], list[Result]], rows: int) -> Iterator[list[Result]]:
    context = multiprocessing.get_context("fork")
    with threadpool_limits(1), ProcessPoolExecutor(cores(), context, _start, (work,)) as pool:
        yield from pool.map(_run, range(0, rows, BATCH_ROWS))


def _start(work: Callable[[int], list[Any]]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    Thread(target=_end_with_parent, daemon=True).start()


def _run(start: int) -> list[Any]:
    return _work(start)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
