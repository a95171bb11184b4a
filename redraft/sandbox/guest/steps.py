"""Runs one step of a job, and relays what it writes."""

import contextlib
import fcntl
import os
import select
import sys
import time
from typing import Any

from redraft.sandbox.guest.channel import PIPE_BYTES, receive_header, send, send_transit, transit
from redraft.sandbox.guest.children import fork_step, raise_setup_fault
from redraft.sandbox.guest.frames import BUSY, REPORT, STDERR, STDOUT
from redraft.sandbox.guest.processes import Meter, kill_descendants, kill_group

# Waking for each small report would cost more than most tests do, so they may gather this long.
NAP_SECONDS = 0.004
FULL_PIPE_BYTES = 1 << 15  # a pipe that held this much may have made its writer wait
# Only the meter holds these.
TIME_LIMITS = {"seconds": None, "seconds_between_reports": None, "setup_seconds": None}


class Child:
    """A step's process. A guest's is forked ahead of its job, and waits until it is started."""

    def __init__(self, step: dict[str, Any], config: dict[str, Any]) -> None:
        self._step = step
        self._config = config
        self._is_isolated = config["isolated"]

    def fork(self) -> "Child":
        """Forks the process. In `__init__`, that would cost it a level of recursion."""
        stdout, stderr, report, faults = (os.pipe() for _ in range(4))
        self._streams = {stdout[0]: STDOUT, stderr[0]: STDERR, report[0]: REPORT}
        self._report, self._setup_faults = report[0], faults[0]
        with contextlib.suppress(OSError):  # a user has only so much pipe memory
            fcntl.fcntl(self._report, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
        theirs = [stdout[1], stderr[1], report[1], faults[1]]
        self._start_pipe = None  # a byte in it starts a process that was forked ahead
        if can_fork_ahead(self._step):
            waiting, self._start_pipe = os.pipe()
            theirs.append(waiting)
        self._pid = fork_step(self._step, theirs, self._config)
        for descriptor in theirs:
            os.close(descriptor)
        return self

    def suits(self, step: dict[str, Any]) -> bool:
        """Says whether this waiting process is as one forked for the step would be."""
        if os.waitpid(self._pid, os.WNOHANG)[0]:  # something outside has killed it
            return False
        return without_time_limits(step) == without_time_limits(self._step)

    def discard(self) -> None:
        """Ends a process that was never started."""
        kill_descendants(self._is_isolated)
        for descriptor in (*self._streams, self._setup_faults, self._start_pipe):
            if descriptor is not None:
                os.close(descriptor)

    def run(self, limits: dict[str, Any], child_ended: int) -> dict[str, Any]:
        """Runs the step to its end, and returns the fields of a `StepResult`."""
        kept = limits["output_bytes"]
        self._room = {STDOUT: kept, STDERR: kept, REPORT: sys.maxsize}
        if self._start_pipe is not None:
            with contextlib.suppress(BrokenPipeError):  # its fault, or its death, is found below
                os.write(self._start_pipe, b".")
            os.close(self._start_pipe)
        self._meter = Meter(limits, self._config["overlay_bytes"])
        try:
            ending, exit_code = self._watch(child_ended)
        finally:
            if not self._is_isolated:
                kill_group(self._pid)
            kill_descendants(self._is_isolated)
        while self._streams:
            self._relay(next(iter(self._streams)))
        raise_setup_fault(self._setup_faults)
        return {"ending": ending, "exit_code": exit_code, "seconds": self._meter.final_charge()}

    def _watch(self, child_ended: int) -> tuple[str, int | None]:
        """Relays output until the step ends, and returns how it ended, with any exit code."""
        poller = select.poll()
        for descriptor in (0, child_ended, *self._streams):
            poller.register(descriptor, select.POLLIN)
        is_napping, spoke_at = True, time.monotonic()
        while True:
            timeout = self._meter.seconds_to_reading()
            if self._report in self._streams:  # a nap ends early if the report is closed
                poller.modify(self._report, 0 if is_napping else select.POLLIN)
            ready = dict(poller.poll(1000 * (min(timeout, NAP_SECONDS) if is_napping else timeout)))
            if 0 in ready:
                receive_header()
                return "cancelled", None
            sizes = {one: self._relay(one) for one in ready if one in self._streams}
            for descriptor in sizes.keys() - self._streams.keys():
                poller.unregister(descriptor)
            if child_ended in ready:
                os.read(child_ended, 4096)
                pid, status = os.waitpid(self._pid, os.WNOHANG)
                if pid:
                    return "exited", os.waitstatus_to_exitcode(status)
            if self._report in sizes or not ready:
                is_napping = 0 < sizes.get(self._report, 0) < FULL_PIPE_BYTES
            if broken := self._meter.broken_limit():
                return broken, None
            if time.monotonic() - spoke_at > 1:
                spoke_at = time.monotonic()
                send(BUSY)

    def _relay(self, descriptor: int) -> int:
        """Sends on what a stream holds, as far as there is room. Returns how much it held."""
        kind = self._streams[descriptor]
        size = os.readv(descriptor, [transit])
        if not size:
            os.close(descriptor)
            del self._streams[descriptor]
            return 0
        if kind == STDOUT:
            self._meter.end_setup()
        self._meter.has_reported |= kind == REPORT
        self._meter.was_held_up |= size >= FULL_PIPE_BYTES
        if kept := min(size, self._room[kind]):
            self._room[kind] -= kept
            send_transit(kind, kept)
        return size


def can_fork_ahead(step: dict[str, Any]) -> bool:
    """Says whether a step's process can be set up before its job's files are there."""
    return bool(step["definitions"]) and not step["stdin"]


def without_time_limits(step: dict[str, Any]) -> dict[str, Any]:
    return step | {"limits": step["limits"] | TIME_LIMITS}
