"""JSON Lines files that survive a kill, a full disk or a loss of power at any moment."""

import json
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from pydantic_core import from_json

from redraft.errors import InputError, RunStopped
from redraft.paths import atomic_write
from redraft.records import Record

R = TypeVar("R")


def read_journal(path: Path, read: Callable[[dict[str, Any]], R]) -> Iterator[R]:
    """What `read` makes of each line. A last line that was torn as it was written is skipped."""
    if not path.exists():
        return
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if not line.strip():
                continue
            try:
                fields = _parsed(line)
                if not isinstance(fields, dict):
                    raise ValueError("it is not an object")
                yield read(fields)
            except ValueError as error:
                if line.endswith(b"\n"):
                    raise InputError(
                        f"{path}, line {number} is damaged; delete that line to have it done again"
                    ) from error


def _parsed(line: bytes) -> Any:
    try:
        return from_json(line)  # twice as fast as `json`
    except ValueError:  # it refuses half of a surrogate pair, which a reply may hold
        return json.loads(line)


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
