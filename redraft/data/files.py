"""The data folder: what is there is used as it is, and what is missing is downloaded."""

import gzip
import hashlib
import io
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from redraft.data.download import DownloadFailed, download
from redraft.data.json_values import json_values
from redraft.data.places import Placed, as_row, readable
from redraft.data.text import DAMAGED_GZIP
from redraft.errors import InputError, RunStopped
from redraft.paths import atomic_write, data_dir

MAX_PUBLISHED_ROW = 1 << 30


def new_hash(content: bytes = b"") -> "hashlib._Hash":
    """The hash that names data. It is MD5, by which EvalPlus names its releases."""
    return hashlib.md5(content, usedforsecurity=False)


def digest(content: bytes) -> str:
    return new_hash(content).hexdigest()


@dataclass(frozen=True)
class DataFile(ABC):
    """A published file, and its place in the data folder."""

    name: str

    @property
    def path(self) -> Path:
        return data_dir() / self.name

    @property
    def is_there(self) -> bool:
        return self.path.exists()

    @property
    def is_packed(self) -> bool:
        return self.path.name.endswith(".gz")

    def fetch(self) -> None:
        """Downloads it, unless it is there."""
        if self.path.exists():
            return
        try:
            self._save()
        except DownloadFailed as error:
            raise DownloadFailed(f"{error}; try again, or {self._by_hand}") from error
        except OSError as error:
            raise InputError(
                f"{self.path} is missing and cannot be written ({error.strerror}); "
                "set REDRAFT_DATA to another folder"
            ) from error

    @property
    def _by_hand(self) -> str:
        """How a user can supply it without a download."""
        return f"save that file as {self.path}"

    def _save(self) -> None:
        with atomic_write(self.path) as file:
            self.download(file)

    @abstractmethod
    def download(self, file: BinaryIO) -> None:
        """Writes its content. Raises RunStopped if that cannot be had, or is not as expected."""

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Its unpacked bytes, as a file."""
        self.fetch()
        opener = gzip.open if self.is_packed else open
        try:
            with opener(self.path, "rb") as file:
                yield file  # type: ignore[misc]
        except (OSError, *DAMAGED_GZIP) as error:
            raise InputError(
                f"cannot read {self.path} ({error}); remove it to download it again"
            ) from error

    def read(self) -> bytes:
        with self.open() as file:
            return file.read()

    def read_rows(self, hash: "hashlib._Hash | None" = None) -> Iterator[Placed]:
        """Its rows, which are JSON. `hash` is fed its unpacked bytes on the way."""
        self.fetch()
        on_bytes = hash.update if hash else None
        try:
            for value, place in json_values(self.path, MAX_PUBLISHED_ROW, on_bytes):
                yield readable(as_row(value, place))
        except InputError as error:
            raise InputError(f"{error}; remove the file to download it again") from error


@dataclass(frozen=True)
class WebFile(DataFile):
    """A file at a URL, small enough to be held in memory."""

    url: str  # of a release or a commit, so that it never changes
    md5: str | None = None  # of the unpacked content

    def download(self, file: BinaryIO) -> None:
        received = io.BytesIO()
        download(self.url, received, self.name)
        content = received.getvalue()
        if self.url.endswith(".gz"):
            try:
                content = gzip.decompress(content)
            except DAMAGED_GZIP as error:
                raise DownloadFailed(f"cannot download {self.url} ({error})") from error
        found = digest(content)
        if self.md5 and found != self.md5:
            raise RunStopped(f"{self.url} has the hash {found}, not {self.md5}; it was not kept")
        file.write(gzip.compress(content, 6) if self.is_packed else content)
