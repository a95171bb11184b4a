"""Expected outputs: the reference's own report, made once for each machine and read by piece.

A file holds the report, the inputs, an index, and a footer that says where the last two start.
"""

import hashlib
import marshal
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

from redraft.benchmarks.base import Problem
from redraft.benchmarks.plus.wire import HEADER, MARSHAL_VERSION, driver_source, run_driver
from redraft.errors import RunStopped, SampleFault
from redraft.paths import atomic_write, cache_dir
from redraft.sandbox.base import Sandbox

FOOTER = struct.Struct(">QQ")
REFERENCE_SECONDS = 600.0

_locks: dict[Path, threading.Lock] = {}


class Expected:
    """Frame 0 says that the program loaded, and frame i + 1 holds the result of test i."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        footer_at = file.seek(-FOOTER.size, 2)
        inputs_at, index_at = FOOTER.unpack(file.read())
        self.packed_inputs = self.read(inputs_at, index_at)
        self.offsets: list[int]  # of each frame, and of the end of the last
        self.seconds: list[float]
        self.offsets, self.seconds = marshal.loads(self.read(index_at, footer_at))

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


@contextmanager
def open_expected(
    problem: Problem, identity: bytes, inputs: Callable[[], list[Any]], sandbox: Sandbox
) -> Iterator[Expected]:
    """`identity` changes whenever the problem's data does."""
    key = hashlib.sha256(identity + sandbox.runtime.encode() + driver_source().encode())
    path = cache_dir() / "expected" / key.hexdigest()[:32]
    with _locks.setdefault(path, threading.Lock()):
        if not path.exists():
            try:
                with atomic_write(path) as file:
                    _record(file, problem, inputs(), sandbox)
            except OSError as error:
                raise RunStopped(
                    f"cannot write expected outputs to {path.parent}: {error.strerror}; "
                    "make room there, or set XDG_CACHE_HOME"
                ) from error
    with path.open("rb") as file:
        yield Expected(file)


class _Recorder:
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


def _record(file: BinaryIO, problem: Problem, inputs: list[Any], sandbox: Sandbox) -> None:
    if problem.reference is None:
        raise SampleFault(f"{problem.task_id} has no reference solution to give expected outputs")
    packed = marshal.dumps(inputs, MARSHAL_VERSION)
    recorder = _Recorder(file)
    result = run_driver(
        sandbox,
        recorder,
        code=problem.reference,
        entry_point=problem.entry_point,
        inputs=packed,
        seconds=[REFERENCE_SECONDS] * len(inputs),
        total_seconds=REFERENCE_SECONDS,
        timed=True,
    )
    if recorder.last_kind != b"T":
        cause = recorder.last_body.decode(errors="replace")[:300] or result.ending
        raise SampleFault(f"the reference solution of {problem.task_id} does not run: {cause}")
    inputs_at = file.tell()
    file.write(packed)
    file.write(marshal.dumps((recorder.offsets, marshal.loads(recorder.last_body))))
    file.write(FOOTER.pack(inputs_at, inputs_at + len(packed)))
