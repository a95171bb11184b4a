"""Where data and derived files live, and how a file is written safely."""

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
    """The folder for what can be made or downloaded again."""
    # platformdirs reads XDG_CACHE_HOME on Linux only.
    chosen = os.environ.get("XDG_CACHE_HOME")
    return Path(chosen, "redraft") if chosen else user_cache_path("redraft")


def data_dir() -> Path:
    """The folder for the benchmarks' rows."""
    return Path(os.environ.get("REDRAFT_DATA") or cache_dir() / "data").expanduser()


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Opens a file to be replaced. A reader sees the old one or the whole new one."""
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
    """A CRC of `name` and a file's first `size` bytes. It finds damage, not forgery."""
    value = zlib.crc32(os.fsencode(name))
    with path.open("rb") as file:
        while piece := file.read(min(size, 1 << 20)):
            value = zlib.crc32(piece, value)
            size -= len(piece)
    return value.to_bytes(CHECKSUM_BYTES)


def write_cached(path: Path, content: bytes) -> None:
    """Writes a file with its checksum, or nothing if it cannot: the content can be made again."""
    with suppress(OSError), atomic_write(path) as file:
        file.write(content)
        file.flush()
        file.write(checksum(Path(file.name), path.name))


def read_cached(path: Path) -> bytes | None:
    """What `write_cached` wrote, or None if the file is missing or damaged."""
    with suppress(OSError):
        saved = path.read_bytes()
        content = saved[:-CHECKSUM_BYTES]
        if saved[-CHECKSUM_BYTES:] == checksum(path, path.name, len(content)):
            return content
    return None


def write_file(path: Path, content: str | bytes) -> None:
    """Writes a file that the user asked for. Raises InputError if it cannot."""
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    try:
        with atomic_write(path) as file:
            file.write(data)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
