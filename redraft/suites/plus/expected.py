"""Expected outputs: the reference's own report, made once for each machine and read by piece.

A file holds the report, the inputs, an index, a footer that says where the last two start, and a
checksum of it all.
"""

import hashlib
import marshal
import struct
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

from redraft.errors import RunStopped, SampleFault
from redraft.paths import CHECKSUM_BYTES, atomic_write, cache_dir, checksum
from redraft.sandbox.base import Limits, Listener, Sandbox, StepResult
from redraft.suites.driver import guest_source, run_guest
from redraft.suites.guest.reporting import HEADER, INPUTS, MARSHAL_VERSION

FOOTER = struct.Struct(">QQ")
REFERENCE_SECONDS = 600.0

_locks: dict[Path, threading.Lock] = {}
_verified: dict[Path, tuple[int, ...]] = {}  # as each file was when its checksum was right


class Expected:
    """Frame 0 says that the program loaded, and frame i + 1 holds the result of test i."""

    def __init__(self, file: BinaryIO, whole_bytes: int) -> None:
        self._file = file
        self.whole_bytes = whole_bytes  # a larger result is held as its digest
        footer_at = file.seek(-FOOTER.size - CHECKSUM_BYTES, 2)
        self._inputs_at, self._index_at = FOOTER.unpack(file.read(FOOTER.size))
        self.offsets: list[int]  # of each frame, and of the end of the last
        self.seconds: list[float]
        self.reporting_seconds: float  # spent by the driver, outside the reference's own code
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
        start, end = self.offsets[test + 1 : test + 3]
        return marshal.loads(self.read(start + HEADER.size, end))


@dataclass(frozen=True)
class Inputs:
    """A problem's base inputs, or its plus inputs."""

    task_id: str
    entry_point: str
    reference: str | None
    identity: bytes  # changes whenever the problem's data does
    read: Callable[[], list[Any]]

    @contextmanager
    def open(self, sandbox: Sandbox, whole_bytes: int) -> Iterator[Expected]:
        path = self._path(sandbox, whole_bytes)
        with _locks.setdefault(path, threading.Lock()):
            if not _is_whole(path):
                try:
                    with atomic_write(path) as file:
                        _record(file, self, self.read(), sandbox, whole_bytes)
                        file.flush()
                        file.write(checksum(Path(file.name), path.name))
                except OSError as error:
                    raise RunStopped(
                        f"cannot write expected outputs to {path.parent}: {error.strerror}; "
                        "make room there, or set XDG_CACHE_HOME"
                    ) from error
        with path.open("rb") as file:
            yield Expected(file, whole_bytes)

    def known_seconds(self, sandbox: Sandbox, whole_bytes: int) -> float:
        """What the reference took, if it has run on this machine."""
        if not _is_whole(self._path(sandbox, whole_bytes)):
            return 0
        with self.open(sandbox, whole_bytes) as expected:
            return sum(expected.seconds) + expected.reporting_seconds

    def _path(self, sandbox: Sandbox, whole_bytes: int) -> Path:
        made_by = f"{sandbox.runtime} {whole_bytes} {CHECKSUM_BYTES} {guest_source('plus')}"
        key = hashlib.sha256(self.identity + made_by.encode())
        return cache_dir() / "expected" / key.hexdigest()[:32]


def _is_whole(path: Path) -> bool:
    """A file may be large, so it is read through again only once it has been touched."""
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


class _ReferenceReport:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def start(self) -> None:
        self._file.seek(0)
        self._file.truncate()
        self.offsets = [0]
        self.last_kind = b""
        self.last_body = b""
        self._pending = bytearray()

    def feed(self, report: bytes) -> bool:
        self._file.write(report)
        pending = self._pending
        pending += report
        while len(pending) >= HEADER.size:
            kind, length = HEADER.unpack_from(pending)
            end = HEADER.size + length
            if len(pending) < end:
                break
            if kind in b"LV":
                self.offsets.append(self.offsets[-1] + end)
            else:
                self.last_kind, self.last_body = kind, bytes(pending[HEADER.size : end])
            del pending[:end]
        return True


def _record(
    file: BinaryIO, problem: Inputs, inputs: list[Any], sandbox: Sandbox, whole_bytes: int
) -> None:
    if problem.reference is None:
        raise SampleFault(f"{problem.task_id} has no reference solution to give expected outputs")
    packed = marshal.dumps(inputs, MARSHAL_VERSION)
    recorder = _ReferenceReport(file)
    result = run_driver(
        sandbox,
        recorder,
        code=problem.reference,
        entry_point=problem.entry_point,
        inputs=packed,
        seconds=[REFERENCE_SECONDS] * len(inputs),
        total_seconds=REFERENCE_SECONDS,
        whole_bytes=whole_bytes,
        timed=True,
    )
    if recorder.last_kind != b"T":
        cause = recorder.last_body.decode(errors="replace")[:300] or result.ending
        raise SampleFault(f"the reference solution of {problem.task_id} does not run: {cause}")
    inputs_at = file.tell()
    file.write(packed)
    file.write(marshal.dumps((recorder.offsets, marshal.loads(recorder.last_body))))
    file.write(FOOTER.pack(inputs_at, inputs_at + len(packed)))


def run_driver(
    sandbox: Sandbox,
    listener: Listener,
    *,
    code: str,
    entry_point: str,
    inputs: bytes,
    seconds: Sequence[float],
    total_seconds: float,
    whole_bytes: int,
    reporting_seconds: float = 0,
    iterate: bool = False,
    timed: bool = False,
    first: int = 0,
    goes_on: bool = False,
) -> StepResult:
    """A result of more than `whole_bytes` is reported as its digest.

    It begins with the test numbered `first`, and `goes_on` after one that raises.
    """
    plan = {"entry_point": entry_point, "seconds": seconds, "iterate": iterate, "timed": timed}
    plan |= {"whole_bytes": whole_bytes, "first": first, "goes_on": goes_on}
    # The driver's own timer sees CPU time alone. This one also catches a program that sleeps.
    limits = Limits(
        seconds=total_seconds + reporting_seconds,
        seconds_between_reports=max(seconds) + 0.5 + reporting_seconds,
        output_bytes=4096,
    )
    return run_guest(sandbox, "plus", listener, code, plan, limits, {INPUTS: inputs})
