"""What the driver and a worker say to each other. Each side sends lists of these."""

from collections.abc import Hashable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol, cast

if TYPE_CHECKING:  # the first workers are started before anything slow is imported
    from redraft.sandbox.choose import SandboxName

# A worker keeps so many problems. The driver mirrors that cache, and so knows which to send.
MAX_PROBLEMS_KEPT = 512
MAX_PROBLEM_BYTES_KEPT = 16 << 20


class SandboxChoice(NamedTuple):
    """The sandbox that a worker is to open."""

    name: "SandboxName"
    image: str | None = None
    private: tuple[Path, ...] = ()
    memory_bytes: int | None = None  # for each program, in place of the usual
    was_auto: bool = False  # `name` is what `auto` took

    def settled(self, name: str) -> "SandboxChoice":
        """Returns this choice, fixed to the kind of sandbox that was opened first.

        Under `auto`, a later one could otherwise be of another kind.
        """
        was_auto = self.was_auto or self.name == "auto"
        return self._replace(name=cast("SandboxName", name), was_auto=was_auto)


class Open(NamedTuple):
    """The driver's first message. The worker answers with `Opened`."""

    sandbox: SandboxChoice | None  # None where only text is scored


class Run(NamedTuple):
    """A job. The worker answers with `Done` or `Returned`, once."""

    number: int
    call: bytes  # a pickled callable, which takes the worker's `Context`
    problem_key: Hashable | None
    problem: bytes | None  # pickled, unless the worker has it already
    private: tuple[Path, ...] = ()  # folders that its programs may not see


class Recall(NamedTuple):
    """Asks for a job back, if it has not begun."""

    number: int
    interrupts: bool  # it is also stopped if it has begun


class Opened(NamedTuple):
    """The worker's sandbox, or why it has none."""

    sandbox_name: str = ""
    runtime: str = ""
    error: Exception | None = None


class Done(NamedTuple):
    """A job that has ended."""

    number: int
    result: bytes  # what the call returned or raised, pickled
    raised: bool


class Returned(NamedTuple):
    """A job that was recalled in time."""

    number: int


class Note(NamedTuple):
    """A line for the user."""

    text: str


Order = Open | Run | Recall
Report = Opened | Done | Returned | Note


class WorkerLost(Exception):
    """The worker has ended. The message says how."""


class Connection(Protocol):
    """The driver's line to one worker."""

    machine: str  # as the user knows it

    def send(self, orders: list[Order]) -> None:
        """Sends orders to the worker.

        Never waits for a check, and never raises: `receive` tells of a loss.
        """

    def receive(self) -> list[Report]:
        """Waits for the worker's next reports. Raises WorkerLost if it has ended."""

    def hang_up(self) -> None:
        """Tells the worker to end, from any thread."""

    def close(self) -> None:
        """Hangs up, and waits until the worker has ended."""
