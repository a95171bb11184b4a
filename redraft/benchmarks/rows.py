"""Reads the rows of a published file into typed records."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Generic, TypeVar

from pydantic import ConfigDict, ValidationError

from redraft.data.files import DataFile, digest, new_hash
from redraft.errors import InputError
from redraft.records import Record


class Row(Record):
    """The columns that a benchmark uses. Any others are ignored."""

    model_config = ConfigDict(coerce_numbers_to_str=True)


R = TypeVar("R", bound=Row)


class Rows(Generic[R]):
    """The rows of a file, one at a time, for a file that is too large to keep."""

    def __init__(self, data: DataFile, row_type: type[R]) -> None:
        self._data = data
        self._row_type = row_type
        self._hash = new_hash()

    @property
    def hash(self) -> str:
        """The hash of the whole file, once every row has been read."""
        return self._hash.hexdigest()

    def __iter__(self) -> Iterator[R]:
        is_empty = True
        for row in self._data.read_rows(self._hash):
            is_empty = False
            try:
                yield self._row_type.model_validate(row)
            except ValidationError as error:
                fault = error.errors()[0]
                column = ".".join(map(str, fault["loc"]))
                raise row.place.error(f"not a problem ({column}: {fault['msg']})") from error
        if is_empty:
            raise InputError(f"{self._data.path} holds no problems")


def load_rows(data: DataFile, row_type: type[R]) -> tuple[list[R], str]:
    """The rows of a file and its hash. Tasks that share the file share one list."""
    data.fetch()
    status = data.path.stat()
    return _load_rows(data, row_type, (data.path, status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=8)
def _load_rows(data: DataFile, row_type: type[R], version: object) -> tuple[list[R], str]:
    """Reads and caches the rows. `version` is only part of the key: a changed file is reread."""
    rows = Rows(data, row_type)
    return list(rows), rows.hash


def combined_hash(*hashes: str) -> str:
    """The data hash of a task that reads several files. Run folders store it, so order matters."""
    if len(hashes) == 1:
        return hashes[0]
    return digest(repr(list(hashes)).encode())
