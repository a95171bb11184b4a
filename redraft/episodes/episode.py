"""An episode, as its caller holds it."""

import asyncio
import os
import threading
import weakref
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from copy import deepcopy
from typing import Any, Self

from redraft.episodes.paused import PausedSample
from redraft.episodes.replies import GivenReply, reply_to
from redraft.episodes.step import Step
from redraft.errors import InputError, SampleFault


class Episode:
    """One sample of one problem, which takes a reply at a time. `Checker.episode` opens it.

    It frees its session when it is done, closed or no longer referred to.
    """

    def __init__(self, sample: PausedSample, *, thinking: bool) -> None:
        self._sample = sample
        self._thinking = thinking
        self._process = os.getpid()
        self._stepping = threading.Lock()
        opening = sample.begin()
        # The waiting graph refers to the sample and not to this, which can therefore be collected.
        self._stop = weakref.finalize(self, _stop, sample, self._process)
        step = opening.result()
        if step.outcome:
            raise SampleFault(f"the episode could not begin: {step.outcome.fault}")
        self._opening = step.messages
        self._tools = list(sample.request.tools)
        self._is_over = False

    @property
    def messages(self) -> list[dict[str, Any]]:
        """The opening of the conversation, as OpenAI's dicts."""
        return deepcopy(self._opening)

    @property
    def tools(self) -> list[dict[str, Any]]:
        """The functions to offer the model. There are none unless `cell_style` is `tool`."""
        return deepcopy(self._tools)

    def step(self, reply: GivenReply, *, finish_reason: str = "stop") -> Step:
        """Takes the model's reply, and runs its cells or judges it.

        A fault ends the episode, with an outcome that has no verdict. An interrupt closes it.
        """
        with self._resumed(reply, finish_reason) as step:
            return step.result()

    async def astep(self, reply: GivenReply, *, finish_reason: str = "stop") -> Step:
        """As `step`, without blocking the event loop. To cancel it closes the episode."""
        with self._resumed(reply, finish_reason) as step:
            return await asyncio.wrap_future(step)

    def close(self) -> None:
        """Stops any check, and frees the session."""
        self._is_over = True
        self._stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @contextmanager
    def _resumed(self, given: GivenReply, finish_reason: str) -> Iterator[Future[Step]]:
        if os.getpid() != self._process:
            raise InputError("an episode belongs to the process that opened it")
        if not self._stepping.acquire(blocking=False):
            raise InputError("this episode is still at work on its last reply")
        try:
            if self._is_over:
                raise InputError("this episode is over; open another with `checker.episode`")
            reply = reply_to(self._sample.request, given, finish_reason, thinking=self._thinking)
            try:
                step = self._sample.resume(reply)
                yield step
            except BaseException:
                self.close()
                raise
            if step.result().done:
                self.close()
        finally:
            self._stepping.release()


def _stop(sample: PausedSample, owner: int) -> None:
    if os.getpid() == owner:
        sample.stop()
