"""How a supervisor is started, and the host's end of the conversation with it."""

import itertools
import json
import random
import struct
from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import Any, Protocol

from redraft.sandbox.base import Job, Kit, Listener, Step, StepResult

HEADER = struct.Struct(">cI")
# A busy supervisor speaks every second.
SILENCE_SECONDS = 120
# Above the ids of people and services, and within the 65,536 that a rootless container maps.
_FIRST_UID, _UIDS = 60_600, 4_900
_uid_counter = itertools.count(random.SystemRandom().randrange(_UIDS))


class Channel(Protocol):
    """The standard streams of a supervisor, wherever it runs."""

    def send(self, data: bytes) -> None: ...

    def receive(self, size: int) -> bytes:
        """Fewer bytes than asked for mean that the supervisor is gone."""

    def close(self) -> str:
        """Ends the supervisor, from any thread. Returns its last words."""


class SupervisorLost(Exception):
    """The supervisor died or fell silent. The program may or may not be the cause."""


class SupervisorFault(Exception):
    """The supervisor could not do its own part."""


@cache
def _supervisor_source() -> str:
    return files("redraft.sandbox.guest").joinpath("supervisor.py").read_text("utf-8")


def supervisor_arguments(
    kit: Kit,
    *,
    scratch: list[str],
    isolated: bool,
    counts_own_processes: bool,
    become: int | None = None,
) -> list[str]:
    """What follows the interpreter on the command line.

    `counts_own_processes`: RLIMIT_NPROC would count this sandbox's processes and no others.
    """
    config = {
        "scratch": scratch,
        "isolated": isolated,
        "counts_own_processes": counts_own_processes,
        "become": become,
        "preload": kit.preload,
    }
    return ["-s", "-c", _supervisor_source(), json.dumps(config)]


class Worker:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.reusable = False
        self._last_step: dict[str, Any] = {}
        try:
            self.interpreter: str = json.loads(self._next_frame()[1])
        except (SupervisorLost, SupervisorFault) as error:
            raise SupervisorFault(channel.close() or str(error)) from error

    def run(self, job: Job, listener: Listener | None) -> list[StepResult]:
        self._begin(job, is_session=False)
        if listener:
            listener.start()

        results: list[StepResult] = []
        output = {b"O": bytearray(), b"E": bytearray()}
        while True:
            kind, body = self._next_frame()
            if kind == b"R" and listener and not listener.feed(body):
                listener = None
                self._send(HEADER.pack(b"C", 0))
            elif kind in output:
                output[kind] += body
            elif kind == b"S":
                stdout, stderr = (bytes(stream) for stream in output.values())
                results.append(StepResult(**json.loads(body), stdout=stdout, stderr=stderr))
                output = {stream: bytearray() for stream in output}
            elif kind == b"D":
                self.reusable = json.loads(body)
                return results

    def open_session(self, job: Job) -> None:
        self._begin(job, is_session=True)

    def run_cell(self, cell: bytes) -> tuple[dict[str, Any], bytes]:
        """How it ended, and its output."""
        self._send(HEADER.pack(b"X", len(cell)) + cell)
        output = self._wait_for(b"O")
        return json.loads(self._wait_for(b"S")), output

    def read_file(self, name: str) -> str | None:
        self._send(HEADER.pack(b"G", len(name.encode())) + name.encode())
        kind, body = self._next_frame()
        return body.decode(errors="replace") if kind == b"O" else None

    def restart_kernel(self) -> None:
        self._send(HEADER.pack(b"K", 0))

    def close_session(self) -> None:
        self._send(HEADER.pack(b"Q", 0))
        self.reusable = json.loads(self._wait_for(b"D"))

    def _begin(self, job: Job, is_session: bool) -> None:
        self.reusable = False
        header = {
            "steps": [self._changes(step, job) for step in job.steps],
            "files": {name: len(content) for name, content in job.files.items()},
            "is_session": is_session,
        }
        body = json.dumps(header).encode()
        self._send(b"".join([HEADER.pack(b"J", len(body)), body, *job.files.values()]))

    def _changes(self, step: Step, job: Job) -> dict[str, Any]:
        """A driver's source is far longer than most answers, so it is not sent again."""
        told = vars(step) | {"limits": vars(step.limits), "environment": dict(job.environment)}
        last, self._last_step = self._last_step, told
        return {key: told[key] for key in told if key not in last or told[key] != last[key]}

    def _wait_for(self, wanted: bytes) -> bytes:
        return next(body for kind, body in iter(self._next_frame, None) if kind == wanted)

    def _send(self, data: bytes) -> None:
        with suppress(OSError, ValueError):  # the next read says why
            self.channel.send(data)

    def _next_frame(self) -> tuple[bytes, bytes]:
        kind, size = HEADER.unpack(self._read(HEADER.size))
        body = self._read(size)
        if kind == b"F":
            raise SupervisorFault(json.loads(body))
        return kind, body

    def _read(self, size: int) -> bytes:
        try:
            data = self.channel.receive(size)
        except (OSError, ValueError) as error:
            raise SupervisorLost(f"the sandbox stopped answering ({error})") from error
        if len(data) < size:
            raise SupervisorLost("the sandbox ended unexpectedly")
        return data


def spare_uid() -> int:
    """The kernel counts processes by user, so a shared id would let one sandbox starve another."""
    return _FIRST_UID + next(_uid_counter) % _UIDS
