"""Reads the rows of a published file into typed records."""

import hashlib
import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Generic, TypeVar

from pydantic import ConfigDict, ValidationError

from redraft.data.files import DataFile, digest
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
                    yield self.parsed(line, number)
        if not found:
            raise InputError(f"{self._data.path} holds no problems")

    def parsed(self, line: bytes, number: int) -> R:
        try:
            return self._kind.model_validate(json.loads(line))
        except ValidationError as error:
            problem = error.errors()[0]
            cause = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
        except ValueError as error:
            cause = str(error)
        raise InputError(f"{self._data.path}, line {number}: not a problem ({cause})")


def load_rows(data: DataFile, row_type: type[R]) -> tuple[list[R], str]:
    """The rows of a file and its hash. Tasks that share the file share one list."""
    data.fetch()
    status = data.path.stat()
    return _load_rows(data, row_type, (data.path, status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=8)
def _load_rows(data: DataFile, row_type: type[R], version: object) -> tuple[list[R], str]:
    rows = Rows(data, row_type)
    return list(rows), rows.hash


def combined_hash(*hashes: str) -> str:
    """The data hash of a task that reads several files. Run folders store it, so order matters."""
    if len(hashes) == 1:
        return hashes[0]
    return digest(repr(list(hashes)).encode())
