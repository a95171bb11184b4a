"""Starts worker processes on this machine, and is the driver's end of their pipes.

A worker is a fresh interpreter. A fork would inherit the driver's threads, locks and memory, and
multiprocessing's `spawn` would run a user's main module again.
"""

import atexit
import importlib
import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from typing import NamedTuple, Self
from weakref import WeakSet

from redraft.judge.cores import local_cores
from redraft.judge.messages import Order, Report, WorkerLost

GREETING = b"redraft worker\n"  # whatever comes before it was printed while Python started
MAX_STARTED_EARLY = 2
ENDING_SECONDS = 10
_NEEDED_BY_PROBLEMS = ("redraft.benchmarks.", "redraft.suites.")
# A worker only compares arrays, and each thread of a BLAS library costs it time and memory.
_ONE_BLAS_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


class Surroundings(NamedTuple):
    """What a worker takes over from its driver, however long ago its process was started."""

    folder: str
    environment: dict[str, str]
    import_path: list[str]  # where plug-ins are found
    modules: list[str]  # of the benchmarks and suites that the driver has loaded

    @classmethod
    def here(cls) -> Self:
        modules = [name for name in list(sys.modules) if name.startswith(_NEEDED_BY_PROBLEMS)]
        return cls(os.getcwd(), os.environ | _ONE_BLAS_THREAD, _import_path(), modules)

    def adopt(self) -> None:
        os.chdir(self.folder)
        os.environ.clear()
        os.environ.update(self.environment)
        sys.path[:] = self.import_path
        importlib.invalidate_caches()


class WorkerProcess:
    """A `Connection` to a child process. The child ends when its standard input does."""

    machine = "this machine"
    main_module = "redraft.judge.worker_main"

    def __init__(self) -> None:
        """Returns at once, while the worker loads. Raises OSError."""
        program = f"import sys; sys.path[:] = sys.argv[1:]; from {self.main_module} import main"
        self.process = subprocess.Popen(
            [sys.executable, "-c", f"{program}; main()", *_import_path()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # a terminal's Ctrl-C is for the driver alone
        )
        assert self.process.stdin and self.process.stdout
        self._orders = self.process.stdin
        self._reports = self.process.stdout
        self._writing = threading.Lock()
        self._has_greeted = False
        _processes.add(self)

    def begin(self) -> None:
        """Comes before the first order."""
        self._write(Surroundings.here())

    def send(self, orders: list[Order]) -> None:
        self._write(orders)

    def receive(self) -> list[Report]:
        try:
            if not self._has_greeted:
                self._has_greeted = any(line.endswith(GREETING) for line in self._reports)
            reports: list[Report] = pickle.load(self._reports)
        except (EOFError, pickle.UnpicklingError) as error:
            self.discard()
            raise WorkerLost(_ending(self.process.returncode)) from error
        return reports

    def hang_up(self) -> None:
        if not self._has_greeted:  # it is still loading, so it has nothing to tidy
            self.process.kill()
        self._write([])
        with self._writing, suppress(OSError):
            self._orders.close()

    def close(self) -> None:
        self.hang_up()
        try:
            self.process.wait(ENDING_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    def discard(self) -> None:
        """Closes it, and the pipe that it reports through, which no other thread may be reading."""
        self.close()
        self._reports.close()

    def disown(self) -> None:
        """Lets go of the pipes in a fork, which must neither use them nor keep them open."""
        nothing = os.open(os.devnull, os.O_RDWR)
        for pipe in (self._orders, self._reports):
            if not pipe.closed:
                os.dup2(nothing, pipe.fileno(), inheritable=False)
        os.close(nothing)

    def _write(self, message: object) -> None:
        with self._writing, suppress(OSError, ValueError):  # `receive` says why
            self._orders.write(pickle.dumps(message))
            self._orders.flush()


_processes: WeakSet[WorkerProcess] = WeakSet()
spares: list[WorkerProcess] = []  # started early, and not yet taken


def start_early(workers: int | None) -> None:
    """Starts the first workers of a checker that is about to be opened."""
    wanted = min(workers or local_cores(), MAX_STARTED_EARLY)
    with suppress(OSError):  # the checker will try again, and say what is wrong
        while len(spares) < wanted:
            spares.append(WorkerProcess())


@atexit.register
def end_spares() -> None:
    """Ends the workers that were started early, and turned out not to be needed."""
    with suppress(IndexError):
        while True:
            spares.pop().discard()


def take_process() -> WorkerProcess:
    """One that was started early, or else a new one. Raises OSError."""
    try:
        process = spares.pop(0)
    except IndexError:
        process = WorkerProcess()
    process.begin()
    return process


def _import_path() -> list[str]:
    return [os.path.abspath(folder) for folder in sys.path]


def _ending(status: int) -> str:
    if status < 0:
        return f"a worker was killed by signal {-status}"
    return f"a worker ended with status {status}"


def _disown_all() -> None:
    for process in _processes:
        process.disown()
    _processes.clear()
    spares.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_all)
