"""Where data and derived files live."""

import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_cache_path

from redraft.errors import InputError

CHECKSUM_BYTES = 4


def cache_dir() -> Path:
    # platformdirs reads XDG_CACHE_HOME on Linux only.
    chosen = os.environ.get("XDG_CACHE_HOME")
    return Path(chosen, "redraft") if chosen else user_cache_path("redraft")


def data_dir() -> Path:
    return Path(os.environ.get("REDRAFT_DATA") or cache_dir() / "data").expanduser()


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """A reader sees the old file or the whole new one, whenever the writer is killed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def checksum(path: Path, name: str, size: int = sys.maxsize) -> bytes:
    """Of a cached file's name and its first `size` bytes. It finds damage, not forgery."""
    value = zlib.crc32(os.fsencode(name))
    with path.open("rb") as file:
        while piece := file.read(min(size, 1 << 20)):
            value, size = zlib.crc32(piece, value), size - len(piece)
    return value.to_bytes(CHECKSUM_BYTES)


def write_cached(path: Path, content: bytes) -> None:
    """For what can be made again, and so is no loss if the cache cannot be written."""
    with suppress(OSError), atomic_write(path) as file:
        file.write(content)
        file.flush()
        file.write(checksum(Path(file.name), path.name))


def read_cached(path: Path) -> bytes | None:
    """None if it is missing or damaged."""
    with suppress(OSError):
        saved = path.read_bytes()
        content = saved[:-CHECKSUM_BYTES]
        if saved[-CHECKSUM_BYTES:] == checksum(path, path.name, len(content)):
            return content
    return None


def write_file(path: Path, content: str | bytes) -> None:
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    try:
        with atomic_write(path) as file:
            file.write(data)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
