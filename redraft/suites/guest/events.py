"""The events by which every guest tells the host what happened.

A frame is an event's place in `EVENTS`, a length, and its fields as marshal writes them. Tests are
numbered from 0, and each gets one result, in order: `Returned`, `Exited`, `Passed`, `Skipped` or
`Failed`. The answer can write frames too, so the host trusts none of them.
"""

import builtins

# A guest has built-ins of its own, so that an answer may break the shared ones.
__builtins__ = dict(vars(builtins))  # type: ignore[assignment]

import struct
from marshal import dumps
from os import write
from typing import Any, NamedTuple

REPORT_DESCRIPTOR = 3
HEADER = struct.Struct(">BI")
# Version 2 has no back-references, so equal values of the same types give equal bytes.
MARSHAL_VERSION = 2
LOADING = -1  # in place of a test's number: before the first test
NO_SITE = -1


class Raised(NamedTuple):
    """An exception."""

    error: str  # its type and message
    is_assertion: bool
    is_out_of_memory: bool
    frames: list[tuple[int, str]]  # the answer's, outermost first: a line and a function
    test_line: int = 0  # the innermost line of the tests
    statement: str = ""  # under pytest, the outermost statement of the tests


class Started(NamedTuple):
    """The answer is about to run. Whatever goes wrong before this is our fault."""


class Loaded(NamedTuple):
    """The answer's top level has run, or the guest has compiled it."""


class Shadowed(NamedTuple):
    """The answer has its own meaning for a name that the tests take from Python or the task."""


class Collected(NamedTuple):
    """A test framework has found so many tests."""

    tests: int


class Began(NamedTuple):
    """A test that has a name begins."""

    test: int
    name: str


class Reached(NamedTuple):
    """A script's test has come to an assertion or a call. Both are numbers of sites."""

    test: int
    assertion: int
    call: int
    arguments: bytes  # of the call, encoded; empty if they are not known


class Returned(NamedTuple):
    """A test has given a value, which the host is to judge."""

    test: int
    value: bytes  # encoded


class Exited(NamedTuple):
    """A test's process has ended, and the host is to judge what it printed."""

    test: int
    status: int  # negative for a signal
    output: bytes = b""
    raised_in_thread: Raised | None = None


class Passed(NamedTuple):
    """A test that is not sealed has passed."""

    test: int
    token: str  # the plan's, so that a frame that the answer has merely read about is not enough


class Skipped(NamedTuple):
    """The tests themselves have skipped a test."""

    test: int
    token: str


class Failed(NamedTuple):
    """A test, or loading, has raised an exception."""

    test: int
    raised: Raised
    values: dict[str, bytes] = {}  # those that help to explain it, encoded


class Timed(NamedTuple):
    """The CPU time that a program took."""

    seconds: list[float]  # in each test
    overhead: float  # outside them


class Finished(NamedTuple):
    """The guest has come to its end."""

    token: str = ""
    complaint: str = ""  # why a test framework stopped early


Event = (
    Started | Loaded | Shadowed | Collected | Began | Reached | Timed | Finished
    | Returned | Exited | Passed | Skipped | Failed
)  # fmt: skip
EVENTS: tuple[Any, ...] = Event.__args__
_KINDS = {event: kind for kind, event in enumerate(EVENTS)}
_NESTED = (Exited, Failed)


def frame_of(event: Event) -> bytes:
    """Returns the bytes that carry an event."""
    fields: tuple[Any, ...] = tuple(event)
    if type(event) in _NESTED:
        fields = tuple(tuple(field) if type(field) is Raised else field for field in fields)
    body = dumps(fields, MARSHAL_VERSION)
    return HEADER.pack(_KINDS[type(event)], len(body)) + body


def write_frame(frame: bytes, descriptor: int = REPORT_DESCRIPTOR) -> None:
    """Writes the whole of a frame."""
    written = write(descriptor, frame)
    while written < len(frame):
        written += write(descriptor, memoryview(frame)[written:])


def send(event: Event) -> None:
    """Tells the host of an event."""
    write_frame(frame_of(event))
