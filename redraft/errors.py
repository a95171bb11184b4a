"""The ways in which a command can stop. None of them ever counts against a model."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple


class RedraftError(Exception):
    """Carries one line for the user, and the exit status that goes with it."""

    exit_status = 1


class InputError(RedraftError):
    """The user's input is wrong: the same command would fail again."""

    exit_status = 2


class NotSetUp(InputError):
    """Only what this machine lacks keeps a problem from being judged."""


class InvalidRow(NamedTuple):
    task_id: str | None  # None where not even that can be read
    cause: str  # it begins with the file and the line
    lacks_setup: bool = False

    @classmethod
    def of(cls, task_id: str, error: InputError) -> "InvalidRow":
        return cls(task_id, str(error), isinstance(error, NotSetUp))

    @property
    def error(self) -> InputError:
        return (NotSetUp if self.lacks_setup else InputError)(self.cause)


class InvalidRows(InputError):
    """Rows of a user's task that cannot be judged."""

    def __init__(self, rows: Sequence[InvalidRow], advice: str = "") -> None:
        others = f". It is one of {len(rows)} rows that cannot be judged" if rows[1:] else ""
        advice = advice or ("Mend them, or pass --skip-invalid" if rows[1:] else "")
        super().__init__(rows[0].cause + others + (advice and f". {advice}"))
        self.rows = rows


class RunStopped(RedraftError):
    """Nothing more can be done for now (a bad key, a spent budget, a full disk). Resumable."""


class BrokenServing(RunStopped):
    """The replies show a fault in how the model is served."""

    gist: Hashable = None  # what they have in common, if they are one and the same


class SampleFault(RedraftError):
    """One request or check failed for good through no fault of the model. The others go on."""


class ProvokedFault(SampleFault):
    """A fault that another reply would not have met. It is no verdict, but must earn nothing."""


class NotReady(RunStopped):
    """A task needs something that this machine lacks. Names the command that brings it."""
