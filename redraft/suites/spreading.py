"""Spreads one answer's cases over workers that would otherwise be idle.

A check begins as one part that holds every case. While a part is slow, an offer waits in the
workers' queue, behind every other check. The worker that reaches it takes the part's second half.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

MIN_SECONDS = 0.1  # less is not worth another job
Submit = Callable[[Callable[[], None]], object]
_worker = threading.local()


def join_workers(submit: Submit) -> None:
    """Each thread that runs checks says how to queue work for it and its fellows."""
    _worker.submit = submit


@dataclass(eq=False)
class Part:
    start: int
    end: int  # it shrinks when another worker takes the rest
    results: list[Any] = field(default_factory=list)
    goes_on: Future[bool] = field(default_factory=Future)  # whether later cases still matter
    began: float = field(default_factory=time.monotonic)

    @property
    def at(self) -> int:
        return self.start + len(self.results)

    @property
    def seconds_to_share(self) -> float:
        """A guess at the time of the cases after the one that is running."""
        done, seconds = len(self.results), time.monotonic() - self.began
        if not done or seconds < MIN_SECONDS or self.goes_on.done():
            return 0
        return (self.end - self.at - 1) * seconds / done


class Spread:
    """`run` fills a part's results, and calls its second argument as they come."""

    def __init__(self, count: int, run: Callable[[Part, Callable[[], None]], bool]) -> None:
        self._run = run
        self._parts = [Part(0, count)]
        self._submit: Submit | None = getattr(_worker, "submit", None)
        self._lock = threading.Lock()
        self._is_offered = False

    def results(self) -> list[Any]:
        """In the order of the cases, up to the first part that ends the check."""
        results: list[Any] = []
        goes_on = True
        try:
            self._work(self._parts[0])
            while goes_on and self._parts:
                part = self._parts[0]
                while not part.goes_on.done() and (taken := self._take()):
                    self._work(taken)
                goes_on = part.goes_on.result()
                results += part.results[: part.end - part.start]
                with self._lock:
                    self._parts.remove(part)
            return results
        finally:
            self._drop_parts(after=-1)
            self._run = lambda part, offer: False  # an offer may wait long, and `run` holds tests

    def _work(self, part: Part) -> None:
        try:
            goes_on = self._run(part, self._offer)
        except BaseException as fault:  # raised by `results`, unless an earlier case fails
            self._drop_parts(after=part.start)
            part.goes_on.set_exception(fault)
        else:
            with self._lock:
                # A failure in a case that was taken away meanwhile is the other part's to report.
                goes_on = goes_on or part.at > part.end
                part.goes_on.set_result(goes_on)
            if not goes_on:
                self._drop_parts(after=part.start)

    def _offer(self) -> None:
        with self._lock:
            if not self._submit or self._is_offered or not self._slowest():
                return
            self._is_offered = True
        with suppress(RuntimeError):  # the workers have been shut down
            self._submit(self._help)

    def _help(self) -> None:
        self._is_offered = False
        if part := self._take():
            self._offer()
            self._work(part)

    def _slowest(self) -> Part | None:
        slow = [part for part in self._parts if part.seconds_to_share > MIN_SECONDS]
        return max(slow, key=lambda part: part.seconds_to_share, default=None)

    def _take(self) -> Part | None:
        with self._lock:
            if not (slow := self._slowest()):
                return None
            taken = Part((slow.at + slow.end + 1) // 2, slow.end)
            slow.end = taken.start
            self._parts.insert(self._parts.index(slow) + 1, taken)
            return taken

    def _drop_parts(self, after: int) -> None:
        with self._lock:
            for part in self._parts:
                if part.start > after:
                    part.end = part.start
            self._parts = [part for part in self._parts if part.start <= after]
