"""Expected outputs: the reference's own report, made once for each machine and read by piece.

A file holds the report, the inputs, an index, a footer that says where the last two start, and a
checksum of it all.
"""

import hashlib
import marshal
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, BinaryIO

from redraft.errors import RunStopped, SampleFault
from redraft.paths import CHECKSUM_BYTES, atomic_write, cache_dir, checksum
from redraft.sandbox.base import Sandbox
from redraft.suites.guest.events import HEADER, Event, Failed, Returned, Timed, frame_of
from redraft.suites.guest.plans import PlusPlan
from redraft.suites.guests import (
    EventReader,
    GuestJob,
    guest_limits,
    guest_source,
    packed,
    run_guest,
)

FOOTER = struct.Struct(">QQ")
REFERENCE_SECONDS = 600.0

_verified: dict[Path, tuple[int, ...]] = {}  # as each file was when its checksum was right


class Expected:
    """An open file of expected outputs. Its frames are the very bytes that a guest sent."""

    def __init__(self, file: BinaryIO, max_value_bytes: int) -> None:
        self._file = file
        self.max_value_bytes = max_value_bytes  # a larger result is held as its digest
        footer_at = file.seek(-FOOTER.size - CHECKSUM_BYTES, 2)
        self._inputs_at, self._index_at = FOOTER.unpack(file.read(FOOTER.size))
        self.offsets: list[int]  # of each frame, and of the end of the last
        self.seconds: list[float]
        self.reporting_seconds: float  # spent by the guest, outside the reference's own code
        index = marshal.loads(self.read(self._index_at, footer_at))
        self.offsets, (self.seconds, self.reporting_seconds) = index

    @property
    def packed_inputs(self) -> bytes:
        return self.read(self._inputs_at, self._index_at)

    @cached_property
    def inputs(self) -> list[Any]:
        inputs: list[Any] = marshal.loads(self.packed_inputs)
        return inputs

    def read(self, start: int, end: int) -> bytes:
        self._file.seek(start)
        return self._file.read(end - start)

    def value(self, test: int) -> Any:
        """Returns the reference's result for a test."""
        body = self.read(self.offsets[test] + HEADER.size, self.offsets[test + 1])
        return marshal.loads(Returned(*marshal.loads(body)).value)


@dataclass(frozen=True)
class Inputs:
    """A problem's base inputs, or its plus inputs."""

    task_id: str
    entry_point: str
    reference: str | None
    identity: bytes  # changes whenever the problem's data does
    read: Callable[[], list[Any]]

    @contextmanager
    def open(self, sandbox: Sandbox, max_value_bytes: int) -> Iterator[Expected]:
        """Opens the expected outputs, and first makes them if this machine has none."""
        path = self._path(sandbox, max_value_bytes)
        if not _is_whole(path):
            try:
                self._make(path, sandbox, max_value_bytes)
            except OSError as error:
                raise RunStopped(
                    f"cannot write expected outputs to {path.parent}: {error.strerror}; "
                    "make room there, or set XDG_CACHE_HOME"
                ) from error
        with path.open("rb") as file:
            yield Expected(file, max_value_bytes)

    def _make(self, path: Path, sandbox: Sandbox, max_value_bytes: int) -> None:
        from filelock import FileLock  # slow to import, and needed once for each machine

        locks = cache_dir() / "locks"
        locks.mkdir(parents=True, exist_ok=True)
        with FileLock(locks / path.name):
            if not _is_whole(path):  # else another worker has made it meanwhile
                with atomic_write(path) as file:
                    _record(file, self, sandbox, max_value_bytes)
                    file.flush()
                    file.write(checksum(Path(file.name), path.name))

    def known_seconds(self, sandbox: Sandbox, max_value_bytes: int) -> float:
        """Returns the time that the reference took, if it has run on this machine."""
        if not _is_whole(self._path(sandbox, max_value_bytes)):
            return 0
        with self.open(sandbox, max_value_bytes) as expected:
            return sum(expected.seconds) + expected.reporting_seconds

    def _path(self, sandbox: Sandbox, max_value_bytes: int) -> Path:
        made_by = f"{sandbox.runtime} {max_value_bytes} {CHECKSUM_BYTES} {_guest_hash()}"
        key = hashlib.sha256(self.identity + made_by.encode())
        return cache_dir() / "expected" / key.hexdigest()[:32]


@cache
def _guest_hash() -> str:
    return hashlib.sha256(guest_source("plus").encode()).hexdigest()


def _is_whole(path: Path) -> bool:
    """Says whether a file has its checksum. It is read through again only once it is touched."""
    try:
        status = path.stat()
        state = (status.st_ino, status.st_size, status.st_ctime_ns)
        if _verified.get(path) != state:
            with path.open("rb") as file:
                size = file.seek(-CHECKSUM_BYTES, 2)
                if file.read() != checksum(path, path.name, size):
                    return False
            _verified[path] = state
    except OSError:
        return False
    return True


class _Recording(EventReader):
    """Writes the reference's results to a file."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def start(self) -> None:
        super().start()
        self._file.seek(0)
        self._file.truncate()
        self.offsets = [0]
        self.timed: Timed | None = None
        self.error = ""

    def read(self, event: Event) -> None:
        match event:
            case Returned():
                self.offsets.append(self.offsets[-1] + self._file.write(frame_of(event)))
            case Timed():
                self.timed = event
            case Failed(_, raised):
                self.error = raised.error


def _record(file: BinaryIO, problem: Inputs, sandbox: Sandbox, max_value_bytes: int) -> None:
    """Runs the reference, and writes all of its file but the checksum."""
    if problem.reference is None:
        raise SampleFault(f"{problem.task_id} has no reference solution to give expected outputs")
    inputs = problem.read()
    seconds = [REFERENCE_SECONDS] * len(inputs)
    plan = PlusPlan(problem.entry_point, packed(inputs), seconds, max_value_bytes, is_timed=True)
    job = GuestJob("plus", plan, problem.reference, guest_limits(sandbox, REFERENCE_SECONDS))
    recording = _Recording(file)
    result = run_guest(job, sandbox, recording)
    if recording.timed is None:
        cause = recording.error[:300] or result.ending
        raise SampleFault(f"the reference solution of {problem.task_id} does not run: {cause}")
    inputs_at = file.tell()
    file.write(plan.inputs)
    file.write(marshal.dumps((recording.offsets, tuple(recording.timed))))
    file.write(FOOTER.pack(inputs_at, inputs_at + len(plan.inputs)))
