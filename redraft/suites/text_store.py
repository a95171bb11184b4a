"""Keeps large texts on disk until they are needed: APPS's tests alone take over 1 GB."""

import os
import tempfile
import threading
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

from redraft.errors import RunStopped
from redraft.paths import cache_dir


class TextStore:
    def __init__(self, existing: Path | None = None) -> None:
        """Opens an existing file for reading, or else a new temporary one."""
        self.file = existing.open("rb") if existing else _temporary_file()
        self.identity = uuid4().hex
        self._lock = threading.Lock()
        weakref.finalize(self, self.file.close)

    def put(self, text: str) -> "StoredText":
        return StoredText(self, *self.write(text.encode(errors="surrogatepass")))

    def write(self, data: bytes) -> tuple[int, int]:
        """Gives its start and size."""
        try:
            with self._lock:
                start = self.file.seek(0, 2)
                size = self.file.write(data)
                self.file.flush()
        except OSError as error:
            raise no_room(error) from error
        return start, size

    def read(self, start: int, size: int) -> bytes:
        with self._lock:
            self.file.seek(start)
            return self.file.read(size)


@dataclass(frozen=True)
class StoredText:
    store: TextStore
    start: int
    size: int

    def __str__(self) -> str:
        return self.store.read(self.start, self.size).decode(errors="surrogatepass")

    def pieces(self, size: int = 1 << 20) -> Iterator[bytes]:
        for at in range(0, self.size, size):
            yield self.store.read(self.start + at, min(size, self.size - at))

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles the text itself, for another machine."""
        return str, (str(self),)

    def reduce_for_this_machine(self) -> tuple[Any, ...]:
        """Pickles a link to the open file, for another process here, if the system allows that."""
        link = f"/proc/{os.getpid()}/fd/{self.store.file.fileno()}"
        if not os.path.exists(link):
            return self.__reduce__()
        return _in_other_process, (self.store.identity, link, self.start, self.size)


_others: weakref.WeakValueDictionary[str, TextStore] = weakref.WeakValueDictionary()


def _in_other_process(identity: str, link: str, start: int, size: int) -> StoredText:
    """A text in another process's store, which is opened here once for all its texts."""
    store = _others.get(identity)
    if store is None:
        store = _others[identity] = TextStore(Path(link))
    return StoredText(store, start, size)


def _temporary_file() -> IO[bytes]:
    try:
        cache_dir().mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryFile(dir=cache_dir())  # not in /tmp, which is often memory
    except OSError as error:
        raise no_room(error) from error


def no_room(error: OSError) -> RunStopped:
    return RunStopped(f"cannot write to {cache_dir()}: {error.strerror}; set XDG_CACHE_HOME")
