"""The event loop on which episodes wait, apart from any loop of the caller's."""

import asyncio
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from contextvars import Context
from functools import cache
from typing import Any, TypeVar

Result = TypeVar("Result")


def in_background(work: Coroutine[Any, Any, Result]) -> Future[Result]:
    """Starts the work. To cancel its future stops it."""
    # In the caller's context, LangGraph would take our graph for a part of the caller's own.
    return Context().run(asyncio.run_coroutine_threadsafe, work, _loop_of(os.getpid()))


@cache
def _loop_of(process: int) -> asyncio.AbstractEventLoop:
    """A forked process has none of its parent's threads, so each process has its own."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="redraft-episodes", daemon=True).start()
    return loop
