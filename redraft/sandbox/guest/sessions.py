"""Runs a session: a kernel that takes one cell after another, and files that outlast it."""

import _socket
import contextlib
import os
import select
import signal
import time
from typing import Any

from redraft.sandbox.guest.channel import (
    PIPE_BYTES,
    receive,
    receive_header,
    send,
    send_transit,
    transit,
    write_all,
)
from redraft.sandbox.guest.children import fork_step, raise_setup_fault
from redraft.sandbox.guest.frames import (
    BUSY,
    END_SESSION,
    GET_FILE,
    LIST_CHANGES,
    RUN_CELL,
    STDOUT,
    STEP_ENDED,
)
from redraft.sandbox.guest.processes import Meter, kill_descendants, signal_descendants

GRACE_SECONDS = 1  # for an interrupted cell to stop by itself, and so keep its variables
MAX_LAST_READS = 16  # of output that is still in the pipe when a cell has ended
NOT_WATCHED = ("node_modules", "__pycache__", ".git")


class Kernel:
    """A process that takes each cell on descriptor 3, and reports there when it has run."""

    def __init__(self, step: dict[str, Any], config: dict[str, Any]) -> None:
        self._is_isolated, self._limits = config["isolated"], step["limits"]
        self._meter = Meter(self._limits, config["overlay_bytes"])
        self._filled = self._omitted = 0
        self._control, their_control = (end.detach() for end in _socket.socketpair())
        self._output, their_output = os.pipe()
        setup_faults, their_faults = os.pipe()
        theirs = [their_output, their_output, their_control, their_faults]
        self._pid = fork_step(step, theirs, config)
        for descriptor in set(theirs):
            os.close(descriptor)
        raise_setup_fault(setup_faults)
        os.set_blocking(self._output, False)

    def run_cell(self, size: int, child_ended: int) -> bool:
        """Runs a cell, and says whether the kernel lives on. It then stands still."""
        signal_descendants(self._is_isolated, signal.SIGCONT)
        for start in range(0, size, PIPE_BYTES):
            piece = receive(min(PIPE_BYTES, size - start))
            with contextlib.suppress(ConnectionError):  # the watch will see why
                write_all(self._control, piece)
        self._filled = self._omitted = 0
        ending, exit_code, report = self._watch(child_ended)
        signal_descendants(self._is_isolated, signal.SIGKILL if report is None else signal.SIGSTOP)
        for _ in range(MAX_LAST_READS):
            if not self._gather():
                break
        send_transit(STDOUT, self._filled)
        end = {"ending": ending, "exit_code": exit_code, "report": report, "omitted": self._omitted}
        send(STEP_ENDED, end)
        return report is not None

    def end(self) -> None:
        kill_descendants(self._is_isolated)
        os.close(self._control)
        os.close(self._output)

    def _gather(self) -> bool:
        """Keeps the start and the end of the output. Returns False if there is no more for now."""
        try:
            size = os.readv(self._output, [transit[self._filled :]])
        except BlockingIOError:
            return False
        self._filled += size
        kept = self._limits["output_bytes"]
        excess = self._filled - kept
        if excess > 0:
            transit[kept // 2 : kept] = transit[kept // 2 + excess : self._filled]
            self._filled = kept
            self._omitted += excess
        return size > 0

    def _watch(self, child_ended: int) -> tuple[str, int | None, str | None]:
        """Returns how the cell ended, the kernel's exit status, and the kernel's report."""
        ending, watched = "exited", [0, child_ended, self._control, self._output]
        self._meter.restart()
        spoke_at = time.monotonic()
        while True:
            ready = select.select(watched, [], [], self._meter.seconds_to_reading())[0]
            if 0 in ready:  # nothing is sent to a busy session, so the host has gone
                raise EOFError
            if self._output in ready and not self._gather():
                watched.remove(self._output)
            if self._control in ready:
                with contextlib.suppress(ConnectionError):
                    if report := os.read(self._control, 4096):
                        return ending, None, report.decode(errors="replace")
                watched.remove(self._control)
            if child_ended in ready:
                os.read(child_ended, 4096)
                exit_code = self._reap()
                if exit_code is not None:
                    return ending, exit_code, None
            broken = self._meter.broken_limit()
            if broken == "time" and ending != "time":
                ending = "time"
                self._meter.restart(charged=self._limits["seconds"] - GRACE_SECONDS)
                signal_descendants(self._is_isolated, signal.SIGINT)
            elif broken:
                return broken, None, None
            if time.monotonic() - spoke_at > 1:
                spoke_at = time.monotonic()
                send(BUSY)

    def _reap(self) -> int | None:
        """Waits for each child that has ended. Returns the kernel's status, if it is among them."""
        while True:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if pid == self._pid:
                return os.waitstatus_to_exitcode(status)
            if not pid:
                return None


def send_file(name: bytes, config: dict[str, Any]) -> None:
    """Sends as much of a file as one frame holds. The kernel stands still meanwhile."""
    try:
        with open(os.open(name, os.O_RDONLY | os.O_NONBLOCK), "rb", 0) as file:
            if config["landlock"]:  # a link could lead to what only the supervisor may read
                opened = os.readlink(f"/proc/self/fd/{file.fileno()}")
                if not opened.startswith(tuple(f"{folder}/" for folder in config["scratch"])):
                    raise PermissionError
            size = file.readinto(transit) or 0
    except OSError:
        send(STEP_ENDED)
    else:
        send_transit(STDOUT, size)


def states_in(top: str) -> dict[str, tuple[int, ...]]:
    """Returns the size and times of each file in a folder. No link is followed."""
    states: dict[str, tuple[int, ...]] = {}
    folders = [""]
    while folders:
        folder = folders.pop()
        with contextlib.suppress(OSError), os.scandir(f"{top}/{folder}") as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    found = entry.stat(follow_symlinks=False)
                    state = (found.st_size, found.st_mtime_ns, found.st_ctime_ns)
                    states[folder + entry.name] = state
                elif entry.name not in NOT_WATCHED:
                    folders.append(f"{folder}{entry.name}/")
    return states


def run_session(step: dict[str, Any], config: dict[str, Any], child_ended: int) -> None:
    """Serves the host until it ends the session. A cell starts a kernel if there is none."""
    kernel, kind, at_first = None, b"", None
    try:
        while kind != END_SESSION:
            kind, size = receive_header()
            if kind == GET_FILE:
                send_file(bytes(receive(size)), config)
                continue
            if kind == LIST_CHANGES:
                states = states_in(bytes(receive(size)).decode())
                at_first = states if at_first is None else at_first
                send(STEP_ENDED, sorted({name for name, _ in at_first.items() ^ states.items()}))
                continue
            lives_on = False
            if kind == RUN_CELL:
                kernel = kernel or Kernel(step, config)
                lives_on = kernel.run_cell(size, child_ended)
            if kernel and not lives_on:
                kernel.end()
                kernel = None
    finally:
        kill_descendants(config["isolated"])
