"""A batch command's progress."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as ProgressBars

from mapping_workbench.common.progress import Progress


@contextmanager
def shown_progress(*, quiet: bool) -> Iterator[Progress]:
    """A bar on a terminal, and a line for each stage in a log."""
    console = Console(stderr=True, quiet=quiet)
    columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with ProgressBars(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:
        bar = bars.add_task("")

        def report(stage: str, done: int, total: int) -> None:
            if stage != bars.tasks[0].description and not console.is_terminal:
                console.out(stage, highlight=False)
            bars.update(bar, description=stage, completed=done, total=max(total, 1))

        yield report
