"""Hands each check to an actor that can run it, and to another if that one is lost."""

import threading
from collections import deque
from collections.abc import Callable, Collection
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from queue import SimpleQueue
from typing import Any

from ray.exceptions import RayActorError

from redraft.errors import RunStopped, SampleFault
from redraft.records import Answer, Verdict

# Each core has a second check waiting for it, so that none idles through a round trip.
CHECKS_A_CORE = 2
MOST_LOSSES = 3


@dataclass(eq=False)
class RemoteActor:
    """The driver's side of one actor."""

    actor: Any
    node: str  # as the user knows it
    cores: int
    running: int = 0
    lost: str | None = None  # the cause


@dataclass(eq=False)
class PendingCheck:
    suite: Callable[[], Any]  # pickled only when its turn comes: some are large
    answer: Answer
    remotes: frozenset[RemoteActor]  # those that have what it needs
    verdict: Future[Verdict] = field(default_factory=Future)
    losses: int = 0

    def settle(self, result: Verdict | BaseException) -> None:
        with suppress(InvalidStateError):  # the run was interrupted meanwhile
            if isinstance(result, Verdict):
                self.verdict.set_result(result)
            else:
                self.verdict.set_exception(result)


class Dispatcher:
    """All its state belongs to one thread, so a check is in one place at a time and ends once."""

    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell
        self._events: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._waiting: dict[frozenset[RemoteActor], deque[PendingCheck]] = {}
        self._thread = threading.Thread(target=self._serve, name="dispatch", daemon=True)
        self._thread.start()

    def submit(self, check: PendingCheck) -> Future[Verdict]:
        self._events.put(partial(self._enqueue, check))
        return check.verdict

    def close(self) -> None:
        self._events.put(None)
        self._thread.join()

    def _serve(self) -> None:
        while event := self._events.get():
            event()

    def _enqueue(self, check: PendingCheck) -> None:
        self._waiting.setdefault(check.remotes, deque()).append(check)
        self._start_waiting(check.remotes)

    def _start_waiting(self, remotes: Collection[RemoteActor]) -> None:
        waiting = self._waiting[frozenset(remotes)]
        alive = [remote for remote in remotes if not remote.lost]
        while waiting and not alive:
            cause = next(iter(remotes)).lost
            waiting.popleft().settle(RunStopped(f"no node is left to run the checks ({cause})"))
        while waiting:
            remote = min(alive, key=lambda remote: remote.running / remote.cores)
            if remote.running >= CHECKS_A_CORE * remote.cores:
                return
            self._start(waiting.popleft(), remote)

    def _start(self, check: PendingCheck, remote: RemoteActor) -> None:
        try:
            call = remote.actor.check.remote(check.suite(), check.answer).future()
        except Exception as error:  # this thread must go on, or the run would hang
            check.settle(error)
            return
        remote.running += 1
        call.add_done_callback(lambda _: self._events.put(partial(self._end, check, remote, call)))

    def _end(self, check: PendingCheck, remote: RemoteActor, call: Future[Any]) -> None:
        remote.running -= 1
        result = call.exception() or call.result()
        if isinstance(result, RayActorError | RunStopped):  # it died, or its disk is full
            self._lose(remote, str(result).strip().partition("\n")[0])
            check.losses += 1
            if check.losses < MOST_LOSSES:
                self._waiting[check.remotes].appendleft(check)
            else:
                check.settle(SampleFault(f"{MOST_LOSSES} nodes were lost during its check"))
        else:
            check.settle(result)
        # Work that few nodes can do comes first.
        for remotes in sorted((some for some in self._waiting if remote in some), key=len):
            self._start_waiting(remotes)

    def _lose(self, remote: RemoteActor, cause: str) -> None:
        if not remote.lost:
            remote.lost = f"{remote.node}: {cause}"
            self._tell(f"Lost {remote.cores} cores, whose checks go to the others ({remote.lost})")
