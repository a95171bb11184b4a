"""What a sandbox is asked, and what it answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Literal, NamedTuple, Protocol

from redraft.errors import NotReady, ProvokedFault, RunStopped

MIB = 1 << 20
MEMORY_BYTES = 4096 * MIB
SCRATCH_BYTES = 256 * MIB
PROCESSES = 64
PROJECT_SCRATCH_BYTES = 4096 * MIB

# One BLAS thread, since each reserves address space; a fixed hash seed, for a fixed set order.
ENVIRONMENT = {
    "PATH": "/usr/local/bin:/usr/bin:/bin",
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "PYTHONHASHSEED": "0",
    "PYTHONDONTWRITEBYTECODE": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
}


class Limits(NamedTuple):
    """What a step may use. Its seconds are those spent computing or asleep."""

    seconds: float = 10.0
    seconds_between_reports: float | None = None
    memory_bytes: int = MEMORY_BYTES  # for the whole process tree
    address_space_bytes: int | None = MEMORY_BYTES  # for each process; the JVM and Go need None
    processes: int = PROCESSES  # threads count too
    file_bytes: int = 64 * MIB
    output_bytes: int = MIB  # kept of each stream; the rest is dropped
    # If set, this limit holds until the step first prints, and only then does its own time begin.
    setup_seconds: float | None = None


DEFAULT_LIMITS = Limits()
# TensorFlow and PyTorch reserve much address space, and a pool has a process for each core.
LIBRARY_LIMITS = Limits(address_space_bytes=None, processes=384)
# A build starts a compiler for each core, and a project's tests may start hundreds of threads.
PROJECT_LIMITS = Limits(address_space_bytes=None, processes=2048, file_bytes=2048 * MIB)


@dataclass(frozen=True)
class Step:
    """A command, or Python source that runs in a fork of the sandbox's warm interpreter.

    What it writes to descriptor 3, its report, reaches the job's listener while it runs.
    """

    argv: tuple[str, ...] = ()
    python: str | None = None
    stdin: str | None = None  # the name of one of the job's files
    limits: Limits = DEFAULT_LIMITS
    # Python of ours that the warm interpreter itself runs, once. `python` starts with its names.
    # Its `rehearse`, if it has one, is called in a process that is forked ahead of its job.
    definitions: str = ""
    always: bool = False  # it runs even if an earlier step has failed


@dataclass(frozen=True)
class Job:
    """Steps that run in order, in one fresh folder, until one does not exit with 0."""

    steps: tuple[Step, ...]
    files: Mapping[str, bytes] = field(default_factory=dict)
    environment: Mapping[str, str] = field(default_factory=dict)
    removed: tuple[str, ...] = ()  # files of the kit's layers; they go before `files` are written
    executables: tuple[str, ...] = ()  # among `files`


@dataclass(frozen=True)
class Kit:
    """What a sandbox holds beyond the system's folders, Python and NumPy. It is read-only."""

    mounts: tuple[Path, ...] = ()  # of the host, each at its own `linux_path`
    binds: tuple[tuple[Path, str], ...] = ()  # of the host, each at another path
    files: tuple[tuple[str, Path], ...] = ()  # of the host, each linked by name into every job
    # Folders of the host, lowest first. Each job gets their contents, to change as it likes.
    layers: tuple[Path, ...] = ()
    python: PurePath | None = None  # replaces ours, and brings its own packages
    preload: tuple[str, ...] = ()  # modules that the warm interpreter imports
    environment: tuple[tuple[str, str], ...] = ()  # set before the interpreter starts
    image: str | None = None  # under Docker, in place of the usual one
    # Its name for the user, if its verdicts under Landlock are not known to be the usual ones.
    unproved_under_landlock: str = field(default="", repr=False)

    @property
    def paths(self) -> tuple[Path, ...]:
        """Returns all of the host that is shown at its own `linux_path`."""
        return tuple(dict.fromkeys([*self.mounts, *(path for _, path in self.files), *self.layers]))

    @property
    def scratch_bytes(self) -> int:
        """Returns how much each of a job's writable folders may hold."""
        return PROJECT_SCRATCH_BYTES if self.layers else SCRATCH_BYTES

    @property
    def limits(self) -> Limits:
        """Returns the limits that suit its programs, whichever suite or session runs them."""
        if self.layers:
            return PROJECT_LIMITS
        return LIBRARY_LIMITS if self.python else DEFAULT_LIMITS


def linux_path(path: PurePath) -> str:
    """Returns where a sandbox shows a path of the host. Only a Windows drive or share moves."""
    drive = path.drive.replace("\\", "/").strip("/:").lower()
    return "/".join(("", drive, *path.parts[1:])) if drive else path.as_posix()


Ending = Literal["exited", "time", "memory", "processes", "cancelled", "killed_sandbox"]


@dataclass(frozen=True)
class StepResult:
    ending: Ending
    exit_code: int | None = None  # negative for a signal
    stdout: bytes = b""
    stderr: bytes = b""
    seconds: float = field(default=0.0, compare=False)  # that it was charged; 0 if cancelled


class Listener(Protocol):
    """Reads a job's report while the job runs."""

    def start(self) -> None:
        """Forgets any earlier report. It is called before each try of a job."""

    def feed(self, report: bytes) -> bool:
        """Takes the next piece of the report. False cancels the job."""


class Sandbox(Protocol):
    """Runs jobs, for any number of threads. `run` blocks, and raises SampleFault at a fault."""

    name: str
    runtime: str  # the interpreter and libraries that programs see
    limits: Limits  # its kit's

    def run(self, job: Job, listener: Listener | None = None) -> list[StepResult]: ...

    def equipped(self, kit: Kit) -> "Sandbox":
        """Returns a sandbox of the same kind with that kit. It is closed with this one."""

    def close(self) -> None: ...


def last_line(stream: bytes) -> str:
    return stream.decode(errors="replace").strip().rpartition("\n")[2]


class SandboxUnavailable(RunStopped):
    """No program can be run. The message names the cause and its remedy."""


class NeedsOtherSandbox(NotReady):
    """The sandbox cannot judge what is left, so the same command would stop again."""


class UnsupportedProgram(ProvokedFault):
    """A program needs what Landlock cannot give. It might pass elsewhere, so it gets no verdict."""

    @classmethod
    def that(cls, does: str) -> "UnsupportedProgram":
        return cls(
            f"the landlock sandbox cannot judge a program that {does}; "
            "judge it under bubblewrap or Docker"
        )


@dataclass(eq=False)
class NoSandbox:
    """Stands for a sandbox in a run whose tasks are scored on text."""

    cause: str = "no sandbox was opened"
    name: str = "none"
    runtime: str = ""
    limits: Limits = DEFAULT_LIMITS

    def run(self, job: Job, listener: Listener | None = None) -> list[StepResult]:
        raise SandboxUnavailable(self.cause)

    def equipped(self, kit: Kit) -> Sandbox:
        return self

    def close(self) -> None:
        pass
