"""How a supervisor is started, and the host's end of the conversation with it."""

import json
from contextlib import suppress
from typing import Any, Protocol

from redraft.sandbox.base import (
    Job,
    Kit,
    Listener,
    Step,
    StepResult,
    UnsupportedProgram,
    linux_path,
)
from redraft.sandbox.bundling import bundled, precompiled
from redraft.sandbox.guest import frames
from redraft.sandbox.guest.frames import HEADER

SILENCE_SECONDS = 120  # a busy supervisor speaks every second
# In an isolated sandbox, the working folder. It holds a job's files and nothing else.
JOB_FOLDER = "/redraft-job"


class Channel(Protocol):
    """The standard streams of a supervisor, wherever it runs."""

    def send(self, data: bytes) -> None: ...

    def receive(self, size: int) -> bytes:
        """Returns so many bytes, or fewer if the supervisor is gone."""

    def close(self) -> str:
        """Ends the supervisor, from any thread. Returns its last words."""


class SupervisorLost(Exception):
    """The supervisor died or fell silent. The program may or may not be the cause."""


class SupervisorFault(Exception):
    """The supervisor could not do its own part."""


def supervisor_arguments(
    kit: Kit,
    *,
    scratch: list[str],
    isolated: bool,
    counts_own_processes: bool,
    become: int | None = None,
    landlock: dict[str, Any] | None = None,
    overlay_bytes: int | None = None,
) -> list[str]:
    """Returns what follows the interpreter on a supervisor's command line.

    `scratch` lists the folders that programs may write to: first the working folder, and second the
    one for HOME and TMPDIR. `counts_own_processes` says that RLIMIT_NPROC would count this
    sandbox's processes and no others. With `landlock`, a warden starts first, on those settings.
    With `overlay_bytes`, the working folder is an overlay that may grow so much, for one job alone.
    """
    config = {
        "scratch": scratch,
        "isolated": isolated,
        "counts_own_processes": counts_own_processes,
        "become": become,
        "landlock": landlock,
        "preload": kit.preload,
        "layers": list(map(linux_path, kit.layers)),
        "overlay_bytes": overlay_bytes,
        "links": {name: linux_path(path) for name, path in kit.files},
    }
    modules = ("warden", "supervisor") if landlock else ("supervisor",)
    program = bundled("redraft.sandbox.guest", *modules)
    if overlay_bytes and not kit.python:  # each check waits for it to start
        program = precompiled(program)
    return ["-s", "-c", program, json.dumps(config)]


class Connection:
    """Gives one supervisor its jobs, one at a time."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.is_reusable = False
        self._is_cleaning_up = False  # after a job that was cancelled
        self._last_step: dict[str, Any] = {}
        try:
            self.interpreter: str = json.loads(self._next_frame()[1])
        except (SupervisorLost, SupervisorFault) as error:
            raise SupervisorFault(channel.close() or str(error)) from error

    def run(self, job: Job, listener: Listener | None) -> list[StepResult]:
        """Runs a job. If the listener cancels it, this does not wait for its processes to end."""
        self._begin(job, is_session=False)
        if listener:
            listener.start()
        results: list[StepResult] = []
        stdout, stderr = bytearray(), bytearray()
        while True:
            kind, body = self._next_frame()
            if kind == frames.REPORT and listener and not listener.feed(body):
                self._send_frame(frames.CANCEL)
                self._is_cleaning_up = self.is_reusable = True
                return [*results, StepResult("cancelled", None, bytes(stdout), bytes(stderr))]
            if kind == frames.STDOUT:
                stdout += body
            elif kind == frames.STDERR:
                stderr += body
            elif kind == frames.STEP_ENDED:
                fields = json.loads(body)
                results.append(StepResult(**fields, stdout=bytes(stdout), stderr=bytes(stderr)))
                stdout, stderr = bytearray(), bytearray()
            elif kind == frames.JOB_ENDED:
                self.is_reusable = json.loads(body)
                return results

    def wait_until_idle(self) -> None:
        """Waits for the end of a cancelled job, after which `is_reusable` is certain."""
        if self._is_cleaning_up:
            self._is_cleaning_up = self.is_reusable = False
            with suppress(SupervisorLost, SupervisorFault, UnsupportedProgram):
                self.is_reusable = json.loads(self._wait_for(frames.JOB_ENDED))

    def open_session(self, job: Job) -> None:
        self._begin(job, is_session=True)

    def run_cell(self, cell: bytes) -> tuple[dict[str, Any], bytes]:
        """Returns how a cell ended, and its output."""
        self._send_frame(frames.RUN_CELL, cell)
        output = self._wait_for(frames.STDOUT)
        return json.loads(self._wait_for(frames.STEP_ENDED)), output

    def changed_files(self, folder: str) -> list[str]:
        """Returns a session's files that were made, changed or removed since the first call."""
        self._send_frame(frames.LIST_CHANGES, folder.encode())
        names: list[str] = json.loads(self._wait_for(frames.STEP_ENDED))
        return names

    def read_bytes(self, name: str) -> bytes | None:
        """Returns one of a session's files, or None if there is no such file."""
        self._send_frame(frames.GET_FILE, name.encode())
        kind, body = self._next_frame()
        return bytes(body) if kind == frames.STDOUT else None

    def restart_kernel(self) -> None:
        self._send_frame(frames.END_KERNEL)

    def close_session(self) -> None:
        self._send_frame(frames.END_SESSION)
        self.is_reusable = json.loads(self._wait_for(frames.JOB_ENDED))

    def _begin(self, job: Job, is_session: bool) -> None:
        self.is_reusable = False
        description = {
            "steps": [self._changes(step, job) for step in job.steps],
            "files": {name: len(content) for name, content in job.files.items()},
            "removed": job.removed,
            "executables": job.executables,
            "is_session": is_session,
        }
        self._send_frame(frames.JOB, json.dumps(description).encode(), *job.files.values())

    def _changes(self, step: Step, job: Job) -> dict[str, Any]:
        """Returns how a step differs from the last. A guest is far longer than most answers."""
        fields = vars(step) | {
            "limits": step.limits._asdict(),
            "environment": dict(job.environment),
        }
        last, self._last_step = self._last_step, fields
        return {
            key: value for key, value in fields.items() if key not in last or last[key] != value
        }

    def _wait_for(self, wanted: bytes) -> bytes:
        """Returns the body of the next frame of a kind, and drops the frames before it."""
        while True:
            kind, body = self._next_frame()
            if kind == wanted:
                return body

    def _send_frame(self, kind: bytes, body: bytes = b"", *following: bytes) -> None:
        with suppress(OSError, ValueError):  # the next read says why
            self.channel.send(b"".join([HEADER.pack(kind, len(body)), body, *following]))

    def _next_frame(self) -> tuple[bytes, bytes]:
        kind, size = HEADER.unpack(self._read(HEADER.size))
        body = self._read(size)
        if kind == frames.FAULT:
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
