"""JSON Lines files that survive a kill, a full disk or a loss of power at any moment."""

import json
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from redraft.errors import InputError, RunStopped
from redraft.paths import atomic_write
from redraft.records import Record

R = TypeVar("R")
AnyRecord = TypeVar("AnyRecord", bound=Record)
READ_BUFFER = 1 << 20  # a line is often longer than half of the default


def read_journal(path: Path, read: Callable[[dict[str, Any]], R]) -> Iterator[R]:
    """What `read` makes of the fields of each line."""
    return read_lines(path, lambda line: read(fields_in(line)))


def read_lines(path: Path, read: Callable[[bytes], R]) -> Iterator[R]:
    """What `read` makes of each line. A last line that was torn as it was written is skipped."""
    if not path.exists():
        return
    with path.open("rb", buffering=READ_BUFFER) as file:
        for number, line in enumerate(file, 1):
            if line.isspace():
                continue
            try:
                yield read(line)
            except ValueError as error:
                if line.endswith(b"\n"):
                    raise InputError(
                        f"{path}, line {number} is damaged; delete that line to have it done again"
                    ) from error


def fields_in(line: bytes) -> dict[str, Any]:
    fields = json.loads(line)
    if not isinstance(fields, dict):
        raise ValueError("it is not an object")
    return fields


def record_in(line: bytes, kind: type[AnyRecord]) -> AnyRecord:
    """The record that a line holds. It is quicker to read it without a dict in between."""
    try:
        return kind.model_validate_json(line)
    except ValueError:  # that refuses half of a surrogate pair, which a reply may hold
        return kind.model_validate(fields_in(line))


def rewrite_journal(path: Path, records: Iterable[Record]) -> None:
    with atomic_write(path) as file:
        file.writelines(map(_line, records))
    sync_folder(path.parent)


def sync_folder(path: Path) -> None:
    """Puts the names of new or replaced files on disk. Syncing a file covers only its content."""
    with suppress(OSError):  # some file systems cannot sync a folder
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _line(record: Record) -> bytes:
    return json.dumps(record.model_dump()).encode() + b"\n"


class Journal:
    """A file that is open for appending. A record is written whole or not at all."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = path.open("a+b", buffering=0)
        self._mend_last_line()

    def append(self, record: Record) -> None:
        unwritten = _line(record)
        size = self._file.seek(0, os.SEEK_END)
        try:
            while unwritten:
                written = self._file.write(unwritten)
                unwritten = unwritten[written:]
        except OSError as error:
            with suppress(OSError):
                self._file.truncate(size)
            raise self._stopped(error) from error

    def sync(self) -> None:
        try:
            os.fsync(self._file.fileno())
        except OSError as error:
            raise self._stopped(error) from error

    def is_in_place(self) -> bool:
        """Whether its path still leads to it."""
        try:
            return os.path.samestat(os.fstat(self._file.fileno()), self._path.stat())
        except OSError:
            return False

    def close(self) -> None:
        self._file.close()

    def _stopped(self, error: OSError) -> RunStopped:
        return RunStopped(f"cannot write {self._path}: {error.strerror}")

    def _mend_last_line(self) -> None:
        """Ends a last line that lacks only its line break, and removes one that was torn."""
        with self._path.open("rb") as file:
            last_line = b"".join(deque(file, maxlen=1))
            size = file.tell()
        if not last_line or last_line.endswith(b"\n"):
            return
        try:
            json.loads(last_line)
        except ValueError:
            self._file.truncate(size - len(last_line))
        else:
            self._file.write(b"\n")
