"""Ties the processes that an engine spawns to ours, so that none is left holding a GPU."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from redraft.errors import RunStopped

_KEY = "redraft_tether"


class Tether:
    """vLLM has no hook that runs first in each of its processes. But multiprocessing pickles
    its own configuration into every process that it spawns, at any depth, and a tether placed
    there takes hold as it is unpickled.
    """

    def __init__(self) -> None:
        self._cut = False

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Applies to the processes that are spawned inside this block."""
        inherited = _inherited(multiprocessing.current_process())
        inherited[_KEY] = self
        try:
            yield
        finally:
            inherited.pop(_KEY, None)

    def cut(self) -> None:
        """Ends the processes, and refuses any that is yet to start."""
        self._cut = True
        for child in multiprocessing.active_children():
            if _inherited(child).get(_KEY) is self:
                child.kill()
                child.join()

    def __reduce__(self) -> tuple[Any, ...]:
        if self._cut:
            raise RunStopped("the model was closed")
        return _take_hold, (os.getpid(),)


def _inherited(process: Any) -> dict[str, Any]:
    return process._config  # type: ignore[no-any-return]


def _take_hold(parent: int) -> Tether:
    # Out of the terminal's group, Ctrl-C reaches only redraft and cannot look like a crash.
    os.setsid()
    os.dup2(2, 1)  # standard output is kept for results

    def follow() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os.killpg(0, signal.SIGKILL)  # its own group, with any compiler that it has started

    threading.Thread(target=follow, daemon=True).start()
    return Tether()
