"""The data folder: what is there is used as it is, and what is missing is downloaded."""

import gzip
import hashlib
import io
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from redraft.errors import InputError, RunStopped
from redraft.paths import atomic_write, data_dir

DAMAGED_GZIP = (gzip.BadGzipFile, EOFError, zlib.error)


@dataclass(frozen=True)
class DataFile(ABC):
    name: str

    @property
    def path(self) -> Path:
        return data_dir() / self.name

    @property
    def is_packed(self) -> bool:
        return self.path.name.endswith(".gz")

    def fetch(self) -> None:
        if self.path.exists():
            return
        try:
            self._save()
        except OSError as error:
            raise InputError(
                f"{self.path} is missing and cannot be written ({error.strerror}); "
                "set REDRAFT_DATA to another folder"
            ) from error

    def _save(self) -> None:
        with atomic_write(self.path) as file:
            self.download(file)

    @abstractmethod
    def download(self, file: BinaryIO) -> None:
        """Raises RunStopped if the publisher's file cannot be had, or is not what it should be."""

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        self.fetch()
        try:
            with (gzip.open if self.is_packed else open)(self.path, "rb") as file:
                yield file  # type: ignore[misc]
        except (OSError, *DAMAGED_GZIP) as error:
            raise InputError(
                f"cannot read {self.path} ({error}); remove it to download it again"
            ) from error

    def read(self) -> bytes:
        with self.open() as file:
            return file.read()


@dataclass(frozen=True)
class WebFile(DataFile):
    url: str  # of a release or a commit, so that it never changes
    md5: str | None = None  # of the unpacked text, which is how EvalPlus names its releases

    def download(self, file: BinaryIO) -> None:
        import requests  # slow to import, and rarely needed

        content = io.BytesIO()
        try:
            download_rest(self.url, content, self.name)
            text = content.getvalue()
            text = gzip.decompress(text) if self.url.endswith(".gz") else text
        except (requests.RequestException, *DAMAGED_GZIP) as error:
            raise RunStopped(
                f"cannot download {self.url} ({type(error).__name__}); try again, or save that "
                f"file as {self.path}"
            ) from error
        if self.md5 not in (None, found := digest(text)):
            raise RunStopped(f"{self.url} has the hash {found}, not {self.md5}; it was not kept")
        file.write(gzip.compress(text, 6) if self.is_packed else text)


def download_rest(url: str, file: BinaryIO, name: str, headers: Mapping[str, str] = {}) -> None:
    """Adds what the file still lacks, with a progress bar."""
    import requests
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress

    # The last byte is fetched again, since a server refuses a range that is empty.
    start = max(file.seek(0, io.SEEK_END) - 1, 0)
    wanted = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
    columns = (*Progress.get_default_columns(), DownloadColumn())
    with (
        requests.get(url, headers={**headers, **wanted}, stream=True, timeout=30) as response,
        Progress(*columns, console=Console(stderr=True)) as progress,
    ):
        response.raise_for_status()
        start = start if response.status_code == requests.codes.partial_content else 0
        file.truncate(file.seek(start))
        size = int(response.headers.get("Content-Length", 0))
        bar = progress.add_task(name, total=start + size if size else None, completed=start)
        for piece in response.iter_content(1 << 16):
            progress.advance(bar, file.write(piece))


def digest(text: bytes) -> str:
    return hashlib.md5(text, usedforsecurity=False).hexdigest()
