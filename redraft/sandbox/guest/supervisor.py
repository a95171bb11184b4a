"""The first process of a sandbox. It takes jobs on standard input until that closes.

As process 1 it cannot be signalled from inside, and its end takes every other process with it.
It is sent as the text of `python -c`, so it is one file.

A frame is a kind, a length and a body. In: J a job, followed by its files' bytes; C cancel.
Out: H hello; R report; O and E output; B still busy; S a step's end; D the job's end; F a fault.
A job tells each step by how it differs from the one before it, which may be an earlier job's.
A session is a job whose one step, a kernel, lasts. In: X a cell; G get a file; K end the
kernel; Q end the job.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import builtins
import contextlib
import ctypes
import fcntl
import functools
import gc
import json
import math
import mmap
import os
import resource
import select
import shutil
import signal
import site
import struct
import sys
import time
import traceback
from types import CodeType
from typing import Any, NoReturn

HEADER = struct.Struct(">cI")
LENT = struct.Struct("4i")  # the descriptors that a companion is given for one step
PR_SET_PDEATHSIG, PR_SET_DUMPABLE, PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS = 1, 4, 36, 38
PRELOADED = ["bisect", "collections", "heapq", "itertools", "math", "random", "re", "string"]
PRELOADED += ["hashlib", "numbers", "pickle", "typing"]
SEEDED = {"random": "seed", "numpy.random": "seed", "torch": "manual_seed"}
PIPE_BYTES = 1 << 20
STACK_BYTES = 64 << 20
WATCH_SECONDS = 0.05
NAP_SECONDS = 0.004
GRACE_SECONDS = 1  # for an interrupted cell to stop by itself, and so keep its variables
TICKS = os.sysconf("SC_CLK_TCK")

prctl = ctypes.CDLL(None).prctl
# Files and reports pass through this buffer alone. No child inherits it, so none can search its
# memory for an earlier job's program or results.
transit = memoryview(transit_map := mmap.mmap(-1, PIPE_BYTES, flags=mmap.MAP_PRIVATE))
transit_map.madvise(mmap.MADV_DONTFORK)


def write_all(fd: int, data: bytes | memoryview) -> None:
    while data:
        data = data[os.write(fd, data) :]


def send(kind: bytes, body: Any = None) -> None:
    data = json.dumps(body).encode()
    write_all(1, HEADER.pack(kind, len(data)) + data)


def receive(size: int) -> memoryview:
    filled = 0
    while filled < size:
        count = os.readv(0, [transit[filled:size]])
        if not count:
            raise EOFError
        filled += count
    return transit[:size]


def descendants() -> dict[int, list[bytes]]:
    """Each process below this one, with the fields of /proc/PID/stat from its state on."""
    children: dict[int, dict[int, list[bytes]]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()
            children.setdefault(int(fields[1]), {})[int(name)] = fields
    found, parents = {}, [os.getpid()]
    while parents:
        below = children.pop(parents.pop(), {})
        found.update(below)
        parents.extend(below)
    return found


def signal_descendants(isolated: bool, number: int) -> None:
    for pid in [-1] if isolated else descendants():
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def kill_descendants(isolated: bool) -> None:
    with contextlib.suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
            signal_descendants(isolated, signal.SIGKILL)
            os.waitpid(-1, 0)


def proportional_memory(pid: int) -> int:
    with open(f"/proc/{pid}/smaps_rollup") as file:
        return sum(int(line.split()[1]) << 10 for line in file if line.startswith("Pss:"))


def reaped_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Meter:
    """Holds a step's whole process tree to its limits."""

    def __init__(self, limits: dict[str, Any], companions_seconds: float = 0) -> None:
        self.limits = limits
        self.earlier_steps = reaped_seconds() + companions_seconds
        self.read_at = time.monotonic()
        self.cpu = self.charged = 0.0
        self.charged_at_report = math.inf  # until the first report, only the total binds
        self.reported = False

    def broken_limit(self) -> str | None:
        elapsed = time.monotonic() - self.read_at
        if elapsed < WATCH_SECONDS:
            return None
        self.read_at += elapsed
        tree = descendants()
        cpu = sum(int(ticks) for fields in tree.values() for ticks in fields[11:15]) / TICKS
        cpu += reaped_seconds() - self.earlier_steps
        if cpu > self.cpu:
            self.charged += cpu - self.cpu
        elif not self.reported and not any(fields[0] in b"RD" for fields in tree.values()):
            # Asleep. A long gap between readings is our own delay, and is not charged.
            self.charged += min(elapsed, 2 * WATCH_SECONDS)
        self.cpu = cpu
        if self.reported:
            self.charged_at_report, self.reported = self.charged, False

        quiet_limit = self.limits["seconds_between_reports"] or self.limits["seconds"]
        quiet = self.charged - self.charged_at_report
        if self.charged > self.limits["seconds"] or quiet > quiet_limit:
            return "time"
        if sum(int(fields[17]) for fields in tree.values()) > self.limits["processes"]:
            return "processes"
        return "memory" if self.too_much_memory(tree) else None

    def too_much_memory(self, tree: dict[int, list[bytes]]) -> bool:
        limit: int = self.limits["memory_bytes"]
        resident = {pid: int(fields[21]) * mmap.PAGESIZE for pid, fields in tree.items()}
        if sum(resident.values()) > limit:  # counts shared pages twice, so look closer
            for pid in tree:
                with contextlib.suppress(OSError):
                    resident[pid] = proportional_memory(pid)
        return sum(resident.values()) > limit


def set_limit(kind: int, value: int | None, may_raise: bool = False) -> None:
    if value is not None:
        ceiling = resource.getrlimit(kind)[1]
        value = value if ceiling == resource.RLIM_INFINITY else min(value, ceiling)
        resource.setrlimit(kind, (value, ceiling if may_raise else value))


@functools.lru_cache(maxsize=8)
def compiled(source: str) -> CodeType:
    return compile(source, "<step>", "exec")


@functools.lru_cache(maxsize=8)
def defined(source: str) -> dict[str, Any]:
    names = {"__name__": "definitions", "__builtins__": builtins}
    exec(source, names)
    gc.freeze()
    return names


def become_step(step: dict[str, Any], pipes: list[int], config: dict[str, Any]) -> NoReturn:
    set_up(step, pipes, config)
    os.close(4)
    status, leave = 1, os._exit
    try:
        run_python(step["python"], step["definitions"])
        status = 0
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    except BaseException:
        traceback.print_exc()
    finally:
        with contextlib.suppress(BaseException):
            sys.stdout.flush()
            sys.stderr.flush()
        leave(status)


def set_up(step: dict[str, Any], pipes: list[int], config: dict[str, Any]) -> None:
    """In the child. `pipes` become descriptors 1 to 4; the last is for faults in setting up."""
    try:
        for target, fd in enumerate([fcntl.fcntl(fd, fcntl.F_DUPFD, 5) for fd in pipes], 1):
            os.dup2(fd, target, inheritable=target < 4)
        os.dup2(os.open(step["stdin"] or os.devnull, os.O_RDONLY), 0)
        signal.set_wakeup_fd(-1)
        _signal.signal(signal.SIGCHLD, _signal.SIG_DFL)  # the wrapper's enums would cost 0.4 ms
        os.closerange(5, 64)
        os.setsid()
        prctl(PR_SET_DUMPABLE, 1, 0, 0, 0)
        prctl(PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        limits = step["limits"]
        set_limit(resource.RLIMIT_CORE, 0)
        set_limit(resource.RLIMIT_STACK, STACK_BYTES, may_raise=True)  # as contest programs do
        set_limit(resource.RLIMIT_AS, limits["address_space_bytes"])
        set_limit(resource.RLIMIT_FSIZE, limits["file_bytes"])
        if config["counts_own_processes"]:
            set_limit(resource.RLIMIT_NPROC, limits["processes"])
        for name, value in step["environment"].items():
            os.environ[name] = value
        if step["python"] is None:
            for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
                signal.signal(ignored_by_python, signal.SIG_DFL)
            os.execvp(step["argv"][0], step["argv"])
    except BaseException as error:
        os.write(4, f"cannot start {step['argv'] or 'Python'}: {error!r}".encode())
        os._exit(1)


def run_python(source: str, definitions: str) -> None:
    for name, seed in SEEDED.items():  # so that a program's luck is the same in every run
        if name in sys.modules:
            getattr(sys.modules[name], seed)(0)
    names = defined(definitions)
    names["__name__"] = "__main__"
    exec(compiled(source), names)


def interpreter_state() -> list[object]:
    """What a companion's own work, or the program beside it, could leave changed."""
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 15  # in steps of 32 MB
    return [*process_state(), dict(sys.modules), memory]


def become_companion(step: dict[str, Any], control: int, config: dict[str, Any]) -> NoReturn:
    """Runs once for each set of descriptors that it is lent, for as long as it is as new."""
    try:
        set_up(step, [os.open(os.devnull, os.O_WRONLY)] * 3 + [control], config)
        # The program may not trace this process, or read its memory or descriptors through /proc.
        if prctl(PR_SET_DUMPABLE, 0, 0, 0, 0):
            raise OSError("the companion cannot be closed to the program")
        supervisor = _socket.socket(fileno=os.dup(4))
        as_new = interpreter_state()
        while True:
            [(_, _, lent)] = supervisor.recvmsg(1, _socket.CMSG_SPACE(LENT.size))[1]
            for target, fd in enumerate(LENT.unpack(lent), 1):
                os.dup2(fd, target)
                os.close(fd)
            run_python(step["companion"], step["definitions"])
            gc.collect()  # no finalizer may run during a later step
            supervisor.send(b".")
            for target in (4, 1, 2, 3):  # the supervisor waits for the end of the report
                os.dup2(0, target)
            supervisor.recv(1)  # the program has ended, so it can change nothing more
            if interpreter_state() != as_new:
                os._exit(0)
            supervisor.send(repr(time.process_time()).encode())
    except BaseException:
        traceback.print_exc(file=sys.__stderr__)
    finally:
        os._exit(1)


class Companion:
    """A second process beside a step's program. It is kept for as long as like steps follow.

    Only the program needs a new process, and starting one costs more than most checks do.
    """

    kept: "Companion | None" = None

    def __init__(self, step: dict[str, Any], config: dict[str, Any]) -> None:
        self.step, self.seconds = step, 0.0
        self.exit_code: int | None = None
        self.control, theirs = _socket.socketpair()
        compiled(step["companion"])
        self.pid = os.fork()
        if not self.pid:
            become_companion(step, theirs.fileno(), config)
        theirs.close()

    @classmethod
    def for_step(cls, step: dict[str, Any], config: dict[str, Any]) -> "Companion | None":
        kept, cls.kept = cls.kept, None
        step = step | {"limits": step["limits"] | {"seconds": None}}  # the meter holds that one
        if kept and kept.step == step:
            return kept
        if kept:
            kept.control.close()
            kill_descendants(config["isolated"])
        return cls(step, config) if step["companion"] else None

    def begin(self, streams: list[int]) -> int:
        """Lends it the step's streams, and gives the program's end of a socket to it."""
        link, theirs = (end.detach() for end in _socket.socketpair())
        lent = (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, LENT.pack(*streams, theirs))
        self.control.sendmsg([b"."], [lent])
        os.close(theirs)
        return link

    def has_crashed(self) -> bool:
        """Its report has ended, so either it has said that it is done, or it is gone."""
        if not self.listen():
            self.exit_code = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        return bool(self.exit_code)

    def keep_if_as_new(self) -> None:
        """After the program's end."""
        if self.exit_code is not None:
            return
        os.kill(self.pid, signal.SIGCONT)
        with contextlib.suppress(ConnectionError):
            self.control.send(b".")
        # Whatever the program has left behind is among these, at least as a zombie.
        if descendants().keys() == {self.pid} and (seconds := self.listen()):
            Companion.kept, self.seconds = self, float(seconds)

    def listen(self) -> bytes:
        try:
            return self.control.recv(64)
        except ConnectionError:
            return b""


class RunningStep:
    def __init__(self, step: dict[str, Any], config: dict[str, Any]) -> None:
        self.config = config
        kept = step["limits"]["output_bytes"]
        self.room = {b"O": kept, b"E": kept, b"R": sys.maxsize}
        if step["python"] is not None:
            compiled(step["python"])  # once, here, and not in every child
            defined(step["definitions"])
        self.companion = Companion.for_step(step, config)
        self.meter = Meter(step["limits"], self.companion.seconds if self.companion else 0)
        readers, writers = map(list, zip(*(os.pipe() for _ in range(4)), strict=True))
        self.streams = dict(zip(readers[:3], self.room, strict=True))
        self.report = readers[2]
        with contextlib.suppress(OSError):  # a user has only so much pipe memory
            fcntl.fcntl(self.report, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
        if self.companion:  # it reports, and the program talks only to it
            link = self.companion.begin(writers[:3])
            os.close(writers[2])
            writers[2] = link
        self.pid = os.fork()
        if not self.pid:
            become_step(step, writers, config)
        for fd in writers:
            os.close(fd)
        self.setup_faults = readers[3]

    def relay(self, fd: int) -> int:
        kind, size = self.streams[fd], os.readv(fd, [transit])
        if not size:
            os.close(fd)
            del self.streams[fd]
        elif kept := min(size, self.room[kind]):
            self.room[kind] -= kept
            self.meter.reported |= kind == b"R"
            write_all(1, HEADER.pack(kind, kept))
            write_all(1, transit[:kept])
        return size

    def watch(self, child_ended: int) -> tuple[str, int | None]:
        napping, heard_at, exit_code = True, time.monotonic(), None
        while True:
            # Waking for each small report would cost more than most tests do, so let them gather.
            watched = [fd for fd in self.streams if not (napping and fd == self.report)]
            timeout = NAP_SECONDS if napping else WATCH_SECONDS
            ready = select.select([0, child_ended, *watched], [], [], timeout)[0]
            if 0 in ready:
                receive(HEADER.size)
                return "cancelled", None
            if child_ended in ready:
                os.read(child_ended, 4096)
                if exit_code is None and (ended := os.waitpid(self.pid, os.WNOHANG))[0]:
                    exit_code = os.waitstatus_to_exitcode(ended[1])
            relayed = {fd: self.relay(fd) for fd in ready if fd in self.streams}
            if self.companion and relayed.get(self.report) == 0 and self.companion.has_crashed():
                return "exited", self.companion.exit_code
            if exit_code is not None and not (self.companion and self.report in self.streams):
                return "exited", exit_code
            napping = exit_code is None and 0 < relayed.get(self.report, 0) < 1 << 15
            if broken := self.meter.broken_limit():
                return broken, None
            if time.monotonic() - heard_at > 1:
                heard_at = time.monotonic()
                send(b"B")

    def finish(self, child_ended: int) -> dict[str, Any]:
        try:
            ending, exit_code = self.watch(child_ended)
            if self.companion and ending == "exited":
                self.companion.keep_if_as_new()
        finally:
            if not Companion.kept:
                kill_descendants(self.config["isolated"])
        while self.streams:
            self.relay(next(iter(self.streams)))
        fault = os.read(self.setup_faults, 4096)
        os.close(self.setup_faults)
        if fault:
            raise OSError(fault.decode())
        return {"ending": ending, "exit_code": exit_code}


class Kernel:
    """Takes each cell on descriptor 3, and reports there when it has run."""

    def __init__(self, step: dict[str, Any], config: dict[str, Any]) -> None:
        Companion.for_step(step, config)  # ends one that was kept
        self.isolated, self.limits = config["isolated"], step["limits"]
        self.meter = Meter(self.limits)
        self.filled = self.omitted = 0
        self.control, control = (end.detach() for end in _socket.socketpair())
        (self.output, output), (setup_faults, faults) = os.pipe(), os.pipe()
        compiled(step["python"])
        self.pid = os.fork()
        if not self.pid:
            become_step(step, [output, output, control, faults], config)
        for fd in (output, control, faults):
            os.close(fd)
        fault = os.read(setup_faults, 4096)
        os.close(setup_faults)
        if fault:
            raise OSError(fault.decode())
        os.set_blocking(self.output, False)

    def run_cell(self, size: int, child_ended: int) -> bool:
        """Whether the kernel lives on. It then stands still, with all that it has started."""
        signal_descendants(self.isolated, signal.SIGCONT)
        for start in range(0, size, len(transit)):
            piece = receive(min(len(transit), size - start))
            with contextlib.suppress(ConnectionError):  # the watch will see why
                write_all(self.control, piece)
        self.filled = self.omitted = 0
        ending, exit_code, report = self.watch(child_ended)
        signal_descendants(self.isolated, signal.SIGKILL if report is None else signal.SIGSTOP)
        for _ in range(PIPE_BYTES >> 16):
            if not self.gather():
                break
        write_all(1, HEADER.pack(b"O", self.filled))
        write_all(1, transit[: self.filled])
        end = {"ending": ending, "exit_code": exit_code, "report": report, "omitted": self.omitted}
        send(b"S", end)
        return report is not None

    def gather(self) -> bool:
        """Keeps the start and the end of the output. False if there is no more for now."""
        try:
            size = os.readv(self.output, [transit[self.filled :]])
        except BlockingIOError:
            return False
        self.filled += size
        kept = self.limits["output_bytes"]
        if (excess := self.filled - kept) > 0:
            transit[kept // 2 : kept] = transit[kept // 2 + excess : self.filled]
            self.filled, self.omitted = kept, self.omitted + excess
        return size > 0

    def watch(self, child_ended: int) -> tuple[str, int | None, str | None]:
        ending, watched = "exited", [0, child_ended, self.control, self.output]
        self.meter.charged = 0
        self.meter.read_at = heard_at = time.monotonic()
        while True:
            ready = select.select(watched, [], [], WATCH_SECONDS)[0]
            if 0 in ready:  # nothing is sent to a busy session, so the host has gone
                raise EOFError
            if self.output in ready and not self.gather():
                watched.remove(self.output)
            if self.control in ready:
                with contextlib.suppress(ConnectionError):
                    if report := os.read(self.control, 4096):
                        return ending, None, report.decode(errors="replace")
                watched.remove(self.control)
            if child_ended in ready:
                os.read(child_ended, 4096)
                while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                    if ended[0] == self.pid:
                        return ending, os.waitstatus_to_exitcode(ended[1]), None
            broken = self.meter.broken_limit()
            if broken == "time" and ending != "time":
                ending, self.meter.charged = "time", self.limits["seconds"] - GRACE_SECONDS
                signal_descendants(self.isolated, signal.SIGINT)
            elif broken:
                return broken, None, None
            if time.monotonic() - heard_at > 1:
                heard_at = time.monotonic()
                send(b"B")

    def end(self) -> None:
        kill_descendants(self.isolated)
        os.close(self.control)
        os.close(self.output)


def send_file(name: bytes) -> None:
    """As much as one frame holds. The kernel stands still meanwhile."""
    try:
        with open(os.open(name, os.O_RDONLY | os.O_NONBLOCK), "rb", 0) as file:
            size = file.readinto(transit) or 0
    except OSError:
        send(b"S")
        return
    write_all(1, HEADER.pack(b"O", size))
    write_all(1, transit[:size])


def run_session(step: dict[str, Any], config: dict[str, Any], child_ended: int) -> None:
    """The files outlast a kernel: the next cell starts another."""
    kernel, kind = None, b""
    try:
        while kind != b"Q":
            kind, size = HEADER.unpack(receive(HEADER.size))
            if kind == b"G":
                send_file(bytes(receive(size)))
                continue
            if kind == b"X":
                kernel = kernel or Kernel(step, config)
            if kernel and not (kind == b"X" and kernel.run_cell(size, child_ended)):
                kernel.end()
                kernel = None
    finally:
        kill_descendants(config["isolated"])


def furnish_home() -> None:
    """An environment may bring files that its libraries would otherwise make in every job."""
    skeleton = os.environ.get("REDRAFT_HOME_SKELETON")
    for name in os.listdir(skeleton) if skeleton else ():
        shutil.copytree(f"{skeleton}/{name}", name, copy_function=shutil.copyfile)


def run_job(job: dict[str, Any], config: dict[str, Any], child_ended: int) -> None:
    furnish_home()
    for name, size in job["files"].items():
        if "/" in name:
            os.makedirs(os.path.dirname(name), exist_ok=True)
        fd = os.open(name, os.O_WRONLY | os.O_CREAT, 0o644)
        for start in range(0, size, len(transit)):
            write_all(fd, receive(min(len(transit), size - start)))
        os.close(fd)
    if job["is_session"]:
        run_session(job["steps"][0], config, child_ended)
        return
    for step in job["steps"]:
        result = RunningStep(step, config).finish(child_ended)
        send(b"S", result)
        if result["exit_code"] != 0:
            break


def scratch_entries(config: dict[str, Any]) -> set[str]:
    return {f"{root}/{name}" for root in config["scratch"] for name in os.listdir(root)}


def own_limits() -> list[tuple[int, int]]:
    return [resource.getrlimit(kind) for kind in range(16)]


def process_state() -> list[object]:
    """What one process can change of another."""
    priority = os.getpriority(os.PRIO_PROCESS, 0)
    return [own_limits(), priority, os.sched_getaffinity(0), os.sched_getscheduler(0)]


def lasting_state(config: dict[str, Any]) -> list[object]:
    """What a program could change that emptying the scratch folders would not put back."""
    state = [*process_state(), *(os.stat(root).st_mode for root in config["scratch"])]
    for table in ("shm", "msg", "sem") if config["isolated"] else ():
        with contextlib.suppress(OSError), open(f"/proc/sysvipc/{table}", "rb", 0) as file:
            state.append(file.read())
    return state


def restore(config: dict[str, Any], mounts: set[str], state: list[object]) -> bool:
    """Empties the scratch folders. False if the sandbox is not as new, and must be replaced."""
    try:
        for path in scratch_entries(config) - mounts:
            is_folder = os.path.isdir(path) and not os.path.islink(path)
            (shutil.rmtree if is_folder else os.unlink)(path)
        return lasting_state(config) == state
    except (OSError, RecursionError):
        return False


def settle_in(config: dict[str, Any]) -> int:
    """Gives up privileges. Returns a descriptor that is readable when a child has ended."""
    if config["isolated"] and os.getpid() != 1:
        raise OSError("the supervisor has no process namespace of its own")
    if uid := config["become"]:
        for root in config["scratch"]:
            os.chmod(root, 0o1777)
        os.setgroups([])
        os.setresgid(uid, uid, uid)
        os.setresuid(uid, uid, uid)
    os.umask(0o022)
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)  # no tracing, and no way to our descriptors through /proc
    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    os.chdir(config["scratch"][0])
    os.environ["HOME"] = os.environ["TMPDIR"] = config["scratch"][0]
    readable, writable = os.pipe2(os.O_NONBLOCK)
    signal.set_wakeup_fd(writable, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    for ending in (signal.SIGINT, signal.SIGPROF):  # whatever the user's shell had ignored
        signal.signal(ending, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    site.setquit()  # programs call exit(), which `python -S` lacks
    for module in PRELOADED:
        __import__(module)
    return readable


def preload(modules: list[str]) -> None:
    furnish_home()
    frames = os.dup(1)
    os.dup2(2, 1)  # what an import prints must not pass for a frame
    for module in modules:
        __import__(module)
    sys.stdout.flush()
    os.dup2(frames, 1)
    os.close(frames)
    if len(os.listdir("/proc/self/task")) > 1:  # a fork would inherit their locks, but not them
        raise OSError(f"importing {', '.join(modules)} starts threads")


def serve(config: dict[str, Any]) -> None:
    child_ended = settle_in(config)
    mounts = scratch_entries(config)
    if config["preload"]:
        preload(config["preload"])
    state = lasting_state(config)
    restore(config, mounts, state)  # what the imports wrote
    gc.freeze()  # keeps a child's collector from copying every shared page
    send(b"H", f"{sys.implementation.name} {sys.version.split()[0]}")
    step: dict[str, Any] = {}
    while True:
        kind, size = HEADER.unpack(receive(HEADER.size))
        if kind == b"J":  # else a cancel that came too late
            job = json.loads(bytes(receive(size)))
            job["steps"] = [step := step | changes for changes in job["steps"]]
            run_job(job, config, child_ended)
            send(b"D", restore(config, mounts, state))


if __name__ == "__main__":
    sys.path[:] = filter(None, sys.path)
    limits_at_start = own_limits()
    try:
        serve(json.loads(sys.argv.pop()))
    except (EOFError, ConnectionError):
        pass
    except Exception as error:
        if own_limits() == limits_at_start:  # else a program has crippled us: no fault of ours
            send(b"F", str(error) or repr(error))
