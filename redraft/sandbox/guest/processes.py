"""Finds the processes below the supervisor, ends them, and holds them to their limits."""

import contextlib
import math
import mmap
import os
import resource
import signal
import time
from typing import Any, NamedTuple

from redraft.sandbox.guest.layers import checked, libc

PIDFD_SEND_SIGNAL = 424
WATCH_SECONDS = 0.05
TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")
AWAKE = (b"R", b"D")  # computing, or waiting for a core or the disk
# With no namespace, /proc lists the whole machine. These processes are not below us, and so never
# will be. Each id has its folder's inode, which differs for a later process with the same id.
_strangers: dict[int, int] = {}


class Process(NamedTuple):
    pid: int
    parent: int
    state: bytes
    seconds: float  # of CPU, with that of the children that it has waited for
    threads: int
    resident_bytes: int


def read_process(path: str) -> Process:
    """Reads a process's or a thread's `stat` file."""
    with open(path, "rb") as file:
        start, _, rest = file.read().rpartition(b")")
    fields = rest.split()
    return Process(
        pid=int(start.partition(b" ")[0]),
        parent=int(fields[1]),
        state=fields[0],
        seconds=sum(map(int, fields[11:15])) / TICKS_PER_SECOND,
        threads=int(fields[17]),
        resident_bytes=int(fields[21]) * mmap.PAGESIZE,
    )


def descendants() -> list[Process]:
    """Returns each process below this one."""
    children: dict[int, list[Process]] = {}
    own = os.getpid()
    strangers = {0: 0}
    for entry in os.scandir("/proc"):
        if not entry.name.isdigit():
            continue
        pid, inode = int(entry.name), entry.inode()
        if _strangers.get(pid) == inode:
            strangers[pid] = inode
            continue
        with contextlib.suppress(OSError, IndexError, ValueError):
            process = read_process(f"/proc/{pid}/stat")
            children.setdefault(process.parent, []).append(process)
            if process.parent in strangers and pid != own:
                strangers[pid] = inode
    _strangers.clear()
    _strangers.update(strangers)
    found = children.pop(own, [])
    for process in found:
        found += children.pop(process.pid, [])
    return found


def signal_descendants(is_isolated: bool, number: int) -> None:
    """Signals each process below this one. In a namespace of our own, that is all others."""
    for pid in [-1] if is_isolated else [process.pid for process in descendants()]:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def kill_directly(pid: int) -> bool:
    """Kills a process by the one call that does not wait for a warden. Says whether it could."""
    with contextlib.suppress(OSError):
        folder = os.open(f"/proc/{pid}", os.O_RDONLY)
        try:
            checked(libc.syscall(PIDFD_SEND_SIGNAL, folder, signal.SIGKILL, None, 0))
            return True
        finally:
            os.close(folder)
    return False


def kill_group(leader: int) -> None:
    """Ends a child's process group, which is far quicker than searching for descendants."""
    with contextlib.suppress(ChildProcessError, ProcessLookupError):
        if not os.waitpid(-leader, os.WNOHANG)[0] and kill_directly(leader):  # it is mostly alone
            os.waitpid(leader, 0)
        while True:
            if not os.waitpid(-leader, os.WNOHANG)[0]:
                os.killpg(leader, signal.SIGKILL)
                os.waitpid(-leader, 0)


def kill_descendants(is_isolated: bool) -> None:
    """Ends each process below this one, and waits for it."""
    with contextlib.suppress(ChildProcessError):
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                signal_descendants(is_isolated, signal.SIGKILL)
                os.waitpid(-1, 0)


def is_awake(process: Process) -> bool:
    """Says whether any thread of a process has work to do."""
    if process.state in AWAKE or process.threads == 1:
        return process.state in AWAKE
    folder = f"/proc/{process.pid}/task"
    try:
        return any(
            read_process(f"{folder}/{one}/stat").state in AWAKE for one in os.listdir(folder)
        )
    except (OSError, IndexError, ValueError):  # a thread has just ended
        return True


def proportional_bytes(process: Process) -> int:
    """Returns a process's memory, with its share of each page that others have too."""
    try:
        with open(f"/proc/{process.pid}/smaps_rollup") as file:
            return sum(int(line.split()[1]) << 10 for line in file if line.startswith("Pss:"))
    except OSError:
        return process.resident_bytes


def reaped_seconds() -> float:
    """Returns the CPU time of all the children that this process has waited for."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def written_bytes() -> int:
    """Returns how much has been written to the working folder's file system."""
    usage = os.statvfs(".")
    return (usage.f_blocks - usage.f_bfree) * usage.f_frsize


class Meter:
    """Holds a step's whole process tree to its limits.

    A step is charged its CPU time and its sleep, and not its waits for a core. Sleep is sampled: if
    every thread is asleep at a reading, the time since the last reading counts.
    """

    def __init__(self, limits: dict[str, Any], overlay_bytes: int | None) -> None:
        self._limits = limits
        self._overlay_bytes = overlay_bytes  # an overlay lies in memory, and has no size of its own
        self._earlier_steps = reaped_seconds()
        self._cpu = 0.0
        self._setup_seconds = limits["setup_seconds"]
        self.restart()

    def restart(self, charged: float = 0.0) -> None:
        """Begins to count time anew."""
        self.charged = charged
        self._read_at = time.monotonic()
        self._sleep_owed = 0.0
        self._charged_at_report = math.inf  # until the first report, only the total binds
        self.has_reported = False
        self.was_held_up = False  # by us, in that we had not read its pipes

    def end_setup(self) -> None:
        """Begins the step's own time, if it had some for setting up."""
        if self._setup_seconds:
            self._setup_seconds = None
            self._charge(descendants(), 0.0)
            self.restart()
            self.has_reported = True

    def seconds_to_reading(self) -> float:
        return max(self._read_at + WATCH_SECONDS - time.monotonic(), 0)

    def final_charge(self) -> float:
        """Returns the step's whole time, once all its processes have been waited for."""
        return self.charged + max(reaped_seconds() - self._earlier_steps - self._cpu, 0)

    def broken_limit(self) -> str | None:
        """Takes a reading if one is due, and names the limit that the step has broken, if any."""
        elapsed = time.monotonic() - self._read_at
        if elapsed < WATCH_SECONDS:
            return None
        self._read_at += elapsed
        tree = descendants()
        self._charge(tree, elapsed)
        if self._is_out_of_time():
            return "time"
        if sum(process.threads for process in tree) > self._limits["processes"]:
            return "processes"
        limit = self._limits["memory_bytes"]
        # The first sum is quick, but counts shared pages twice.
        is_large = sum(process.resident_bytes for process in tree) > limit
        if is_large and sum(map(proportional_bytes, tree)) > limit:
            return "memory"
        if self._overlay_bytes and written_bytes() > self._overlay_bytes:
            return "memory"
        return None

    def _charge(self, tree: list[Process], elapsed: float) -> None:
        cpu = sum(process.seconds for process in tree) + reaped_seconds() - self._earlier_steps
        computed = max(cpu - self._cpu, 0)
        self._cpu += computed
        elapsed = min(elapsed, 2 * WATCH_SECONDS)  # a longer gap is our own delay
        if not (self.was_held_up or any(map(is_awake, tree))):
            self._sleep_owed += elapsed
        # A sample may be unlucky, so no stretch of time is charged more than its length.
        slept = min(self._sleep_owed, max(elapsed - computed, 0))
        self._sleep_owed -= slept
        self.charged += computed + slept
        if self.has_reported:
            self._charged_at_report = self.charged
        self.has_reported = self.was_held_up = False

    def _is_out_of_time(self) -> bool:
        if self._setup_seconds:
            return bool(self.charged > self._setup_seconds)
        total = self._limits["seconds"]
        between_reports = self._limits["seconds_between_reports"] or total
        return bool(
            self.charged > total or self.charged - self._charged_at_report > between_reports
        )
