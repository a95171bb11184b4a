"""Knows when every sample of a run is waiting for a reply, so that a batch can be sent."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from redraft.records import SampleKey

_QUIET_SECONDS = 0.05  # long enough for one sample to hand over to the next
# A user's feedback class may wait for another sample, in a way that is not seen here.
_MAX_QUIET_SECONDS = 600

Work = Callable[[SampleKey], Awaitable[None]]


@dataclass
class _Sample:
    waits: int = 0  # a feedback mode may ask several things at once


_current_sample: ContextVar[_Sample] = ContextVar("sample")


class Activity:
    """Counts the samples that are at work."""

    def __init__(self) -> None:
        self._working = 0
        self._changes = 0
        self._idle = asyncio.Event()
        self._watcher: asyncio.Task[None] | None = None

    def counted(self, work: Work) -> Work:
        """The same work. A sample counts for as long as it is in it, except while `waiting`."""

        async def counted_work(key: SampleKey) -> None:
            _current_sample.set(_Sample())
            self._change_by(1)
            try:
                await work(key)
            finally:
                self._change_by(-1)

        return counted_work

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Marks a wait that may last until a batch has ended."""
        sample = _current_sample.get(_Sample())
        self._change_by(0 if sample.waits else -1)
        sample.waits += 1
        try:
            yield
        finally:
            sample.waits -= 1
            self._change_by(0 if sample.waits else 1)

    async def until_idle(self) -> None:
        if self._watcher is None or self._watcher.done():
            self._idle.clear()
            self._watcher = asyncio.create_task(self._watch())
        await self._idle.wait()

    def _change_by(self, samples: int) -> None:
        self._working += samples
        self._changes += 1

    async def _watch(self) -> None:
        last_change = time.monotonic()
        while True:
            changes = self._changes
            await asyncio.sleep(_QUIET_SECONDS)
            if changes != self._changes:
                last_change = time.monotonic()
            elif self._working <= 0 or time.monotonic() - last_change > _MAX_QUIET_SECONDS:
                self._idle.set()
                return
