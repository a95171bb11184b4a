"""The warden's answers to the system calls that the filter sends to it."""

import contextlib
import ctypes
import errno
import os
import signal
import struct
from collections.abc import Iterator
from typing import NamedTuple

from redraft.sandbox.guest.layers import checked, libc
from redraft.sandbox.guest.processes import descendants, read_process

# The calls that make a file, each with the positions of its folder's descriptor and of its path.
CREATIONS = {
    "open": (None, 0),
    "openat": (0, 1),
    "creat": (None, 0),
    "mkdir": (None, 0),
    "mkdirat": (0, 1),
    "mknod": (None, 0),
    "mknodat": (0, 1),
    "link": (None, 1),
    "linkat": (2, 3),
    "symlink": (None, 1),
    "symlinkat": (1, 2),
    "rename": (None, 1),
    "renameat": (2, 3),
    "renameat2": (2, 3),
}
SIGNALS = ["kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo"]
# The calls whose first argument is the process that they act on.
TARGETS = [*SIGNALS, "pidfd_open", "prlimit64"]
TARGETS += ["sched_setaffinity", "sched_setattr", "sched_setparam", "sched_setscheduler"]
PRIVATE_ELSEWHERE = ("/tmp/", "/dev/shm/")  # in the other sandboxes
# Above any step's own limit. The meter holds that, but a fork bomb would outrun it.
MAX_PROCESSES = 512
AT_FDCWD, AT_SYMLINK_NOFOLLOW = -100, 0x100
PATH_BYTES, TWO_TIMES_BYTES = 4096, 32
SIGACTION, SA_RESTART = struct.Struct("QQ"), 0x10000000  # how the kernel's structure begins


class Unsupported(Exception):
    """A program needs what only the other sandboxes give. The message says what it did."""


class Call(NamedTuple):
    """A system call that waits for its answer."""

    name: str
    pid: int
    arguments: tuple[int, ...]

    def integer(self, position: int) -> int:
        return ctypes.c_int(self.arguments[position]).value

    def memory(self, position: int, size: int) -> bytes:
        """Returns what an argument points to."""
        descriptor = os.open(f"/proc/{self.pid}/mem", os.O_RDONLY)
        try:
            return os.pread(descriptor, size, ctypes.c_long(self.arguments[position]).value)
        finally:
            os.close(descriptor)

    def path(self, folder_at: int | None, path_at: int | None) -> tuple[str, str]:
        """Returns a link to where a path starts, and the path as the warden must say it."""
        descriptor = AT_FDCWD if folder_at is None else self.integer(folder_at)
        own = f"/proc/{self.pid}/"
        start = own + ("cwd" if descriptor == AT_FDCWD else f"fd/{descriptor}")
        if path_at is None or not self.arguments[path_at]:
            return start, ""
        path = os.fsdecode(self.memory(path_at, PATH_BYTES).partition(b"\0")[0])
        if path.startswith("/proc/self/"):
            path = own + path.removeprefix("/proc/self/")
        return start, path


def _make_calls_restart(call: Call) -> None:
    """Adds SA_RESTART to a handler of SIGCHLD that is about to be installed.

    Else a child's end would fail a call that waits for the warden, and `sh` does not fork again.
    """
    with contextlib.suppress(OSError, struct.error):
        handler, flags = SIGACTION.unpack(call.memory(1, SIGACTION.size))
        if handler > signal.SIG_IGN and not flags & SA_RESTART:
            with open(f"/proc/{call.pid}/mem", "r+b", 0) as memory:
                os.pwrite(
                    memory.fileno(), SIGACTION.pack(handler, flags | SA_RESTART), call.arguments[1]
                )


class Answers:
    """Decides each call of the programs below a supervisor."""

    def __init__(self, supervisor: int, scratch: list[str]) -> None:
        self._supervisor = supervisor
        self._scratch = tuple(f"{folder}/" for folder in scratch)
        self._processes_at_most = 0

    def lets_through(self, call: Call) -> bool:
        """Returns True if the kernel is to go on with a call, and False if it has been dealt with.

        Raises the OSError that the caller is to get, or Unsupported.
        """
        if call.pid == self._supervisor:
            return True
        if call.name in CREATIONS:
            self._watch_creation(call)
            return True
        if call.name in ("clone", "fork", "vfork"):
            self._count_fork()
            return True
        if call.name == "rt_sigaction":
            _make_calls_restart(call)
            return True
        if call.name in TARGETS or call.name == "setpriority":
            return self._may_act_on_process(call)
        if call.name in ("chmod", "fchmod", "fchmodat"):
            self._change_mode(call)
            return False
        if call.name == "utimensat":
            self._change_times(call)
            return False
        if call.name in ("bind", "listen", "socket", "socketpair"):
            raise Unsupported("needs a network of its own")
        raise Unsupported(f"calls {call.name}")

    def _is_scratch(self, path: str) -> bool:
        return f"{path}/".startswith(self._scratch)

    def _watch_creation(self, call: Call) -> None:
        """Landlock does the refusing. This sees to it that no verdict comes of an unfair one."""
        try:
            start, path = call.path(*CREATIONS[call.name])
            if not path.startswith("/"):
                path = os.path.join(os.readlink(start), path)
        except OSError:  # the kernel will say what is wrong with the call
            return
        path = "/" + os.path.normpath(path).lstrip("/")
        if f"{path}/".startswith(PRIVATE_ELSEWHERE) and not self._is_scratch(path):
            raise Unsupported(f"writes to {path[:200]!r}")

    def _count_fork(self) -> None:
        self._processes_at_most += 1
        if self._processes_at_most <= MAX_PROCESSES:
            return
        tree = descendants()
        self._processes_at_most = len(tree)
        if len(tree) > MAX_PROCESSES:
            for process in tree:
                if process.pid != self._supervisor:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(process.pid, signal.SIGKILL)
            raise OSError(errno.EAGAIN, "too many processes")

    def _may_act_on_process(self, call: Call) -> bool:
        """The target is in a register, so it cannot change once it has been checked."""
        target = call.integer(1 if call.name == "setpriority" else 0)
        if target == self._supervisor and call.name in SIGNALS:
            return False  # as with process 1, nothing happens
        is_group = target < -1 and call.name == "kill"
        if not (self._is_programs_group(-target) if is_group else self._is_program(target)):
            raise OSError(errno.ESRCH, "not a process of this sandbox")
        return True

    def _is_program(self, pid: int) -> bool:
        with contextlib.suppress(OSError, IndexError, ValueError):
            while pid > 1:
                pid = read_process(f"/proc/{pid}/stat").parent
                if pid == self._supervisor:
                    return True
        return False

    def _is_programs_group(self, group: int) -> bool:
        """Each step has a session of its own, so no group holds both a program and a stranger."""
        for process in descendants():
            with contextlib.suppress(ProcessLookupError):
                if os.getpgid(process.pid) == group:
                    return group != self._supervisor
        return False

    def _change_mode(self, call: Call) -> None:
        positions = {"chmod": (None, 0, 1), "fchmod": (0, None, 1), "fchmodat": (0, 1, 2)}
        folder_at, path_at, mode_at = positions[call.name]
        with self._in_scratch(*call.path(folder_at, path_at), follows=True) as file:
            os.chmod(file, call.integer(mode_at) & 0o7777)

    def _change_times(self, call: Call) -> None:
        times = call.memory(2, TWO_TIMES_BYTES) if call.arguments[2] else None
        follows = not call.integer(3) & AT_SYMLINK_NOFOLLOW
        with self._in_scratch(*call.path(0, 1), follows=follows) as file:
            checked(libc.utimensat(AT_FDCWD, file.encode(), times, 0))

    @contextlib.contextmanager
    def _in_scratch(self, start: str, path: str, follows: bool) -> Iterator[str]:
        """Opens a file of the scratch folders, and gives a name that means that very file.

        The warden acts on it itself: the caller could change its path after a mere check.
        """
        flags = os.O_PATH | (os.O_NOFOLLOW if path and not follows else 0)
        descriptor = os.open(os.path.join(start, path) if path else start, flags)
        try:
            file = f"/proc/self/fd/{descriptor}"
            if not self._is_scratch(os.readlink(file)):
                raise OSError(errno.EROFS, "outside the scratch folders")
            yield file
        finally:
            os.close(descriptor)
