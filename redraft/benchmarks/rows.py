"""Reads a data file's rows, and names the line of any that is not what its task expects."""

import hashlib
import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Generic, TypeVar

from pydantic import ConfigDict, ValidationError

from redraft.benchmarks.data import DataFile
from redraft.errors import InputError
from redraft.records import Record


class Row(Record):
    model_config = ConfigDict(coerce_numbers_to_str=True)


R = TypeVar("R", bound=Row)


class Rows(Generic[R]):
    """`hash` is that of the whole file once every row has been read."""

    def __init__(self, data: DataFile, kind: type[R]) -> None:
        self._data, self._kind = data, kind
        self._hash = hashlib.md5(usedforsecurity=False)

    @property
    def hash(self) -> str:
        return self._hash.hexdigest()

    def __iter__(self) -> Iterator[R]:
        with self._data.open() as file:
            lines = file if ".jsonl" in self._data.name else [file.read()]
            found = False
            for number, line in enumerate(lines, 1):
                self._hash.update(line)
                if line.strip():
                    found = True
                    yield self._parsed(line, number)
        if not found:
            raise InputError(f"{self._data.path} holds no problems")

    def _parsed(self, line: bytes, number: int) -> R:
        try:
            return self._kind.model_validate(json.loads(line))
        except ValidationError as error:
            problem = error.errors()[0]
            cause = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
        except ValueError as error:
            cause = str(error)
        raise InputError(f"{self._data.path}, line {number}: not a problem ({cause})")


def read_rows(data: DataFile, kind: type[R]) -> tuple[list[R], str]:
    """The rows and their hash. Tasks that share a file share its rows."""
    data.fetch()
    status = data.path.stat()
    return _read(data, kind, (data.path, status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=8)
def _read(data: DataFile, kind: type[R], version: object) -> tuple[list[R], str]:
    rows = Rows(data, kind)
    return list(rows), rows.hash
