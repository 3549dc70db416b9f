"""A worker process that yields to the process which started it, and ends with that."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import psutil


def start_worker(*options: str, shares_session: bool = False) -> psutil.Popen:
    # Ctrl-C reaches the parent alone, whose end then stops the worker.
    if sys.platform == "win32":
        apart = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.BELOW_NORMAL_PRIORITY_CLASS}
    else:
        # Linux may share the processors evenly among sessions, and heed niceness only within each.
        apart = {"process_group": 0} if shares_session else {"start_new_session": True}
    return psutil.Popen(
        [sys.executable, "-P", "-m", "mapping_workbench", "worker", "--attached", *options],
        # This same code, whatever the working folder holds.
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        stdin=subprocess.PIPE,
        **apart,
    )


def attach(*, niceness: int) -> None:
    threading.Thread(target=_exit_at_end_of, args=[_take_standard_input()], daemon=True).start()
    if sys.platform != "win32":  # there, the parent lowers the priority
        os.nice(niceness)


def _take_standard_input() -> int:
    """Move the parent's pipe to a descriptor that nothing else knows.

    On Windows, a waiting read blocks every other use of its handle. NumPy's and SciPy's libraries look at standard
    input as they load, so importing them would hang.
    """
    pipe = os.dup(sys.stdin.fileno())
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), sys.stdin.fileno())
    return pipe


def _exit_at_end_of(pipe: int) -> None:
    """The pipe closes even when the parent is killed, so no worker is left behind."""
    while os.read(pipe, 1024):
        pass
    os._exit(0)
