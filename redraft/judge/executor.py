"""What a checker asks of the place where its work runs."""

from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from redraft.benchmarks.problem import Problem

CLOSED = "the checker has been closed"
Machines = frozenset[str] | None  # None is any machine


@dataclass(eq=False, slots=True, weakref_slot=True)
class Job:
    """A call for a worker. To cancel its future stops it, even if it has begun."""

    call: bytes  # a pickled callable, which takes the worker's `Context`
    machines: Machines = None  # those that have what it needs
    problem: Problem | None = None
    problem_key: Hashable | None = None  # under which a worker keeps the problem
    private: tuple[Path, ...] = ()  # folders that its programs may not see
    future: Future[Any] = field(default_factory=Future)
    losses: int = 0  # the workers that ended while they had it
    is_recalled: bool = False


class Executor(Protocol):
    cores: int
    sandbox_name: str
    runtime: str  # the interpreter and libraries that programs see

    def pack(self, value: object) -> bytes:
        """Pickles a value for its workers."""

    def wait_for_room(self) -> None:
        """Blocks while the queue is full. Comes before each `submit`."""

    def submit(self, jobs: Sequence[Job]) -> None:
        """Queues the jobs. Never raises: a fault is the exception of a job's future."""

    def prove(
        self, call: bytes, purpose: str, versions: Callable[[Any], str]
    ) -> tuple[Any, Machines]:
        """Runs a call on each machine, to find those that serve the purpose with the same versions.

        Gives the result of one of them, and which they are. Raises if there is none.
        """

    def close(self) -> None: ...


def settle(future: Future[Any], value: Any = None, error: BaseException | None = None) -> None:
    """Gives a future its value or its error, unless it has been cancelled meanwhile."""
    with suppress(InvalidStateError):
        if error is None:
            future.set_result(value)
        else:
            future.set_exception(error)
