"""Slow, blocking work that Ctrl-C need not wait for."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def in_background(work: Callable[[], T]) -> Future[T]:
    """Unlike an executor's thread, this one does not hold the process back when it exits."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()  # so that no one waiter can cancel it for the others

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
