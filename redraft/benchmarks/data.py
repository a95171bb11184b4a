"""The data folder: what is there is used as it is, and what is missing is downloaded."""

import gzip
import hashlib
import zlib
from pathlib import Path
from typing import NamedTuple

from redraft.errors import InputError, RunStopped
from redraft.paths import atomic_write, data_dir

DAMAGED_GZIP = (gzip.BadGzipFile, EOFError, zlib.error)


class DataFile(NamedTuple):
    name: str
    url: str
    md5: str  # of the unpacked text, which is how EvalPlus names its releases

    @property
    def path(self) -> Path:
        return data_dir() / self.name

    def read(self) -> bytes:
        if not self.path.exists():
            self._download()
        try:
            return gzip.decompress(self.path.read_bytes())
        except (OSError, *DAMAGED_GZIP) as error:
            raise InputError(
                f"cannot read {self.path} ({error}); remove it to download it again"
            ) from error

    def _download(self) -> None:
        import requests  # these are slow to import, and rarely needed
        from rich.console import Console
        from rich.progress import DownloadColumn, Progress

        columns = (*Progress.get_default_columns(), DownloadColumn())
        packed = bytearray()
        try:
            with (
                requests.get(self.url, stream=True, timeout=30) as response,
                Progress(*columns, console=Console(stderr=True)) as progress,
            ):
                response.raise_for_status()
                size = int(response.headers.get("Content-Length", 0))
                bar = progress.add_task(self.name, total=size or None)
                for piece in response.iter_content(1 << 16):
                    packed += piece
                    progress.update(bar, completed=len(packed))
            found = digest(gzip.decompress(packed))
        except (requests.RequestException, *DAMAGED_GZIP) as error:
            raise RunStopped(
                f"cannot download {self.url} ({type(error).__name__}); try again, or save that "
                f"file as {self.path}"
            ) from error
        if found != self.md5:
            raise RunStopped(f"{self.url} has the hash {found}, not {self.md5}; it was not kept")
        try:
            with atomic_write(self.path) as file:
                file.write(packed)
        except OSError as error:
            raise InputError(
                f"{self.path} is missing and cannot be written ({error.strerror}); "
                "set REDRAFT_DATA to another folder"
            ) from error


def digest(text: bytes) -> str:
    return hashlib.md5(text, usedforsecurity=False).hexdigest()
