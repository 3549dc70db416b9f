from collections.abc import Callable

# Told the stage in plain words, the steps done and the steps in all.
Progress = Callable[[str, int, int], None]


def no_progress(stage: str, done: int, total: int) -> None:
    """The progress report that nobody reads."""
