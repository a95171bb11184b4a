"""Starts a guest with its plan, and reads its events without trusting them."""

import marshal
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from redraft.errors import SampleFault
from redraft.records import Replay
from redraft.sandbox.base import MIB, Job, Limits, Sandbox, Step, StepResult, last_line
from redraft.sandbox.bundling import bundled
from redraft.suites.decoding import decode
from redraft.suites.guest.events import EVENTS, HEADER, MARSHAL_VERSION, Event, Started
from redraft.suites.guest.plans import ANSWER_FILE, CELLS_FILE, PLAN_FILE, GuardPlan, Plan
from redraft.suites.replays import replay_plan

MAX_FRAME_BYTES = 33 * MIB - 1024


class GuestJob(NamedTuple):
    """All that one run of a guest needs."""

    guest: str  # the name of a module in `guest/`
    plan: Plan
    code: str  # the answer
    limits: Limits
    files: Mapping[str, bytes] = {}


class EventReader(ABC):
    """Cuts a guest's report into events as it arrives. It is a sandbox's `Listener`."""

    def start(self) -> None:
        """Forgets the report so far. The sandbox calls this before each try of a job."""
        self.pending = bytearray()
        self.has_started = False
        self.is_garbled = False

    def feed(self, report: bytes) -> bool:
        self.pending += report
        try:
            while self.wants_events() and (event := self.next_event()) is not None:
                if isinstance(event, Started):
                    self.has_started = True
                else:
                    self.read(event)
        except ValueError:
            self.is_garbled = True
            return False
        return self.wants_events()

    def next_event(self) -> Event | None:
        """Takes an event from `pending`, if a whole one is there. Raises ValueError at nonsense."""
        if len(self.pending) < HEADER.size:
            return None
        kind, length = HEADER.unpack_from(self.pending)
        if kind >= len(EVENTS) or length > MAX_FRAME_BYTES:
            raise ValueError("no guest sends such a frame")
        end = HEADER.size + length
        if len(self.pending) < end:
            return None
        body = bytes(self.pending[HEADER.size : end])
        del self.pending[:end]
        return event_of(kind, body)

    @abstractmethod
    def read(self, event: Event) -> None:
        """Takes the next event. Raises ValueError if the guest cannot have sent it."""

    def wants_events(self) -> bool:
        """Says whether the job is to go on."""
        return True


def event_of(kind: int, body: bytes) -> Event:
    """Returns a frame's event. Raises ValueError unless each field has its type."""
    fields = decode(body)
    event: Event = _validator(kind)(fields) if fields else _without_fields(kind)
    return event


def _without_fields(kind: int) -> Any:
    if EVENTS[kind]._fields:
        raise ValueError("the event's fields are missing")
    return EVENTS[kind]()


@cache
def _validator(kind: int) -> Any:
    return TypeAdapter(EVENTS[kind]).validator.validate_python


def guest_source(name: str) -> str:
    """Returns a guest as one text. The events come first, as they give it its own built-ins."""
    return bundled("redraft.suites.guest", "events", name)


def packed(value: Any) -> bytes:
    """Encodes plain data for a guest."""
    return marshal.dumps(value, MARSHAL_VERSION)


def run_guest(
    job: GuestJob, sandbox: Sandbox, reader: EventReader, session: Replay | None = None
) -> StepResult:
    """Runs a guest to its end. It is a fault if it ends before it has come to the answer."""
    plan = tuple(tuple(field) if isinstance(field, GuardPlan) else field for field in job.plan)
    contents = {
        **job.files,
        PLAN_FILE: packed(plan),
        ANSWER_FILE: job.code.encode(errors="surrogatepass"),
    }
    limits = job.limits
    if session:
        contents[CELLS_FILE] = packed(tuple(replay_plan(session)))
        limits = limits._replace(setup_seconds=session.seconds * (len(session.cells) + 1))
    step = Step(python="main()", definitions=guest_source(job.guest), limits=limits)
    [result] = sandbox.run(Job((step,), contents), reader)
    if not reader.has_started and result.ending != "killed_sandbox":
        said = last_line(result.stderr) or result
        raise SampleFault(f"the checker failed before it loaded the answer: {said}")
    return result


def guest_limits(sandbox: Sandbox, seconds: float, each: float | None = None) -> Limits:
    """Returns the sandbox's limits, with a time for the whole job and one for each test."""
    return sandbox.limits._replace(seconds=seconds, seconds_between_reports=each, output_bytes=4096)
