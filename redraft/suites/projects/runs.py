"""What a way of running a project's tests offers, and what it finds."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from redraft.records import Answer, Failure
from redraft.sandbox.base import Sandbox


class Observed(NamedTuple):
    """What one run of a project's tests was seen to do. Tests go by their names, in order."""

    passed: tuple[str, ...] = ()
    failed: Mapping[str, Failure] = {}
    skipped: tuple[str, ...] = ()
    stopped: Failure | None = None  # a limit has ended the run
    load_failure: Failure | None = None  # some tests could not be built or loaded
    is_complete: bool = True  # the runner has reached its end
    exit_code: int | None = 0
    output: str = ""
    seconds: float = 0.0


class Runner(Protocol):
    """Runs a project's tests. It pickles."""

    def run(self, answer: Answer, sandbox: Sandbox, seconds: float, whole: bool = True) -> Observed:
        """Runs them on the project as the answer leaves it, for at most so long.

        Unless the `whole` run is wanted, it may stop once some test has failed.
        """

    def identity(self, sandbox: Sandbox) -> object:
        """Returns something whose `repr` changes with all that the results depend on."""
