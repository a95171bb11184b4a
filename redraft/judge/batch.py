"""Ties work to the call that asked for it."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any, Self

from redraft.errors import RunStopped


class Batch:
    """The futures of one call. Those that are unfinished when the call ends are cancelled."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._futures: list[Future[Any]] = []
        self.is_over = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self.is_over = True
            futures, self._futures = self._futures, []
        for future in reversed(futures):  # else a worker would begin each in turn
            future.cancel()

    def add(self, futures: Sequence[Future[Any]]) -> None:
        """Adds futures to the batch, from any thread.

        Raises once the call has ended, so that a helping thread stops too.
        """
        with self._lock:
            if not self.is_over:
                self._futures += futures
                return
        for future in futures:
            future.cancel()
        raise RunStopped("the checks were cancelled")
