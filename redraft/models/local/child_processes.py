"""Ties the processes that an engine spawns to ours, so that none is left holding a GPU."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from redraft.errors import RunStopped

_KEY = "redraft_child_processes"
_POLL_SECONDS = 0.2


class ChildProcesses:
    """The processes that an engine spawns. Each ends when its parent does.

    vLLM has no hook that runs first in each of its processes. But multiprocessing pickles its own
    configuration into every process that it spawns, at any depth. This object is placed there, and
    unpickling it starts a watchdog in the new process.
    """

    def __init__(self) -> None:
        self._is_closed = False

    @contextmanager
    def tracking(self) -> Iterator[None]:
        """Tracks the processes that are spawned inside this block."""
        config = _inherited_config(multiprocessing.current_process())
        config[_KEY] = self
        try:
            with _main_script_hidden():
                yield
        finally:
            config.pop(_KEY, None)

    def close(self) -> None:
        """Ends the processes, and refuses any that is yet to start."""
        self._is_closed = True
        for child in multiprocessing.active_children():
            if _inherited_config(child).get(_KEY) is self:
                child.kill()
                child.join()

    def __reduce__(self) -> tuple[Any, ...]:
        if self._is_closed:
            raise RunStopped("the model was closed")
        return _start_watchdog, (os.getpid(),)


@contextmanager
def _main_script_hidden() -> Iterator[None]:
    """Keeps a spawned process from importing the user's script, which would start its run again."""
    names = vars(sys.modules["__main__"])
    origin: dict[str, Any] = {key: names[key] for key in ("__file__", "__spec__") if key in names}
    names["__spec__"] = None
    names.pop("__file__", None)  # `inspect`, which torch uses, fails at a `__file__` of None
    try:
        yield
    finally:
        names.update(origin)


def _inherited_config(process: Any) -> dict[str, Any]:
    return process._config  # type: ignore[no-any-return]


def _start_watchdog(parent: int) -> ChildProcesses:
    """Runs first in a new process, and kills it once its parent is gone."""
    # Out of the terminal's group, Ctrl-C reaches only redraft and cannot look like a crash.
    os.setsid()
    os.dup2(2, 1)  # standard output is kept for results

    def watch_parent() -> None:
        while os.getppid() == parent:
            time.sleep(_POLL_SECONDS)
        os.killpg(0, signal.SIGKILL)  # its own group, with any compiler that it has started

    threading.Thread(target=watch_parent, daemon=True).start()
    return ChildProcesses()
