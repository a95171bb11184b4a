"""Runs a command's coroutine, and prints what came of it."""

import asyncio
import json
import signal
from collections.abc import Coroutine
from pathlib import Path
from typing import Any, TypeVar

from redraft.errors import InputError, RunStopped
from redraft.paths import atomic_write
from redraft.report.text import printable

T = TypeVar("T")


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """A scheduler's SIGTERM ends a run as Ctrl-C does."""
    interrupted = False
    handlers = {ending: signal.getsignal(ending) for ending in (signal.SIGINT, signal.SIGTERM)}

    async def interruptible() -> T:
        task, loop = asyncio.current_task(), asyncio.get_running_loop()
        assert task

        def interrupt(*_: object) -> None:
            nonlocal interrupted
            if interrupted:
                raise KeyboardInterrupt
            interrupted = True
            task.cancel()
            loop.call_soon_threadsafe(int)  # wakes the loop

        for ending in handlers:
            signal.signal(ending, interrupt)
        return await work

    try:
        return asyncio.run(interruptible())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
    finally:
        for ending, handler in handlers.items():
            signal.signal(ending, handler)


def show(document: Any, text: str, *, as_json: bool) -> None:
    print(json.dumps(document, indent=2) if as_json else printable(text), flush=True)


def write_file(path: Path, text: str) -> None:
    try:
        with atomic_write(path) as file:
            file.write(text.encode(errors="backslashreplace"))
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def raise_if_stopped(stop: Exception | None) -> None:
    if isinstance(stop, RunStopped):
        raise RunStopped(
            f"{str(stop).rstrip('.')}. The run is unfinished; the same command resumes it"
        )
    if stop:
        raise stop
