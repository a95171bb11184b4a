"""A JSON Lines file that is only ever appended to, and survives a kill at any moment."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from redraft.errors import InputError, RunStopped
from redraft.paths import atomic_write
from redraft.records import Record

R = TypeVar("R", bound=Record)


def read_journal(path: Path, kind: type[R]) -> Iterator[R]:
    """Passes over a last line that was torn as it was written."""
    if not path.exists():
        return
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip():
                    yield kind.model_validate(json.loads(line))
            except ValueError as error:
                if line.endswith(b"\n"):
                    raise InputError(
                        f"{path}, line {number} is damaged; delete that line to have it done again"
                    ) from error


def rewrite_journal(path: Path, records: Iterable[Record]) -> None:
    with atomic_write(path) as file:
        file.writelines(map(_line, records))


def _line(record: Record) -> bytes:
    return json.dumps(record.model_dump()).encode() + b"\n"


class Journal:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = path.open("a+b", buffering=0)
        self._mend_last_line()

    def append(self, record: Record) -> None:
        line = _line(record)
        size = self._file.seek(0, os.SEEK_END)
        try:
            while line:
                line = line[self._file.write(line) :]
        except OSError as error:
            with suppress(OSError):
                self._file.truncate(size)
            raise self._stopped(error) from error

    def sync(self) -> None:
        try:
            os.fsync(self._file.fileno())
        except OSError as error:
            raise self._stopped(error) from error

    def close(self) -> None:
        self._file.close()

    def _stopped(self, error: OSError) -> RunStopped:
        return RunStopped(f"cannot write {self._path}: {error.strerror}")

    def _mend_last_line(self) -> None:
        last = b"\n"
        with self._path.open("rb") as file:
            for last in file:  # noqa: B007
                pass
            size = file.tell()
        if not last.endswith(b"\n"):
            try:
                json.loads(last)
                self._file.write(b"\n")
            except ValueError:
                self._file.truncate(size - len(last))
