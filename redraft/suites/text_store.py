"""Keeps large texts on disk until they are needed: APPS's tests alone take over 1 GB."""

import tempfile
import threading
import weakref
from dataclasses import dataclass
from typing import Any

from redraft.errors import RunStopped
from redraft.paths import cache_dir


class TextStore:
    def __init__(self) -> None:
        try:
            cache_dir().mkdir(parents=True, exist_ok=True)
            # Not in /tmp, which is often memory.
            self._file = tempfile.TemporaryFile(dir=cache_dir())  # noqa: SIM115
        except OSError as error:
            raise _no_room(error) from error
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def put(self, text: str) -> "StoredText":
        try:
            with self._lock:
                start = self._file.seek(0, 2)
                size = self._file.write(text.encode(errors="surrogatepass"))
                self._file.flush()
        except OSError as error:
            raise _no_room(error) from error
        return StoredText(self, start, size)

    def read(self, start: int, size: int) -> str:
        with self._lock:
            self._file.seek(start)
            return self._file.read(size).decode(errors="surrogatepass")


@dataclass(frozen=True)
class StoredText:
    store: TextStore
    start: int
    size: int

    def __str__(self) -> str:
        return self.store.read(self.start, self.size)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another machine gets the text itself."""
        return str, (str(self),)


def _no_room(error: OSError) -> RunStopped:
    return RunStopped(f"cannot write to {cache_dir()}: {error.strerror}; set XDG_CACHE_HOME")
