"""Runs slow work, such as loading a model, in a thread."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def in_background(work: Callable[[], T]) -> Future[T]:
    """Starts `work` in a thread that, unlike an executor's, does not delay the exit at Ctrl-C."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()  # so that no one waiter can cancel it for the others

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
