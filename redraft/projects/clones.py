"""A public repository at a fixed commit, in the data folder."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock

from redraft.data.download import DownloadFailed
from redraft.data.files import DataFile
from redraft.errors import InputError
from redraft.paths import data_dir
from redraft.projects.git import Repository
from redraft.projects.sources import Commit

HOST = "https://github.com"


@dataclass(frozen=True)
class Clone(DataFile):
    """Its name is OWNER/NAME. A clone of the user's serves if it has the commit, and is only read.

    Ours holds each commit without its history, so an interrupted download loses just one.
    """

    commit: str  # its whole hash

    @property
    def path(self) -> Path:
        return next(filter(Path.exists, self._places), self._ours)

    @property
    def is_there(self) -> bool:
        return bool(self.found())

    def found(self) -> Commit | None:
        """Returns the commit, unless it has yet to be downloaded."""
        for place in filter(Path.is_dir, self._places):
            repository = Repository(place.resolve())
            if not repository.lack_of(self.commit):
                return Commit(repository, self.commit)
        return None

    def source(self) -> Commit:
        """Returns the commit, which it downloads if need be."""
        if found := self.found():
            return found
        self.fetch()
        found = self.found()
        assert found
        return found

    def fetch(self) -> None:
        if self.found():
            return
        url = f"{HOST}/{self.name}"
        try:
            self._ours.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{self._ours}.lock"):
                self._download_commit(url)
        except (InputError, OSError) as error:
            raise DownloadFailed(f"cannot download {url}; try again, or {self._by_hand}") from error

    @property
    def _by_hand(self) -> str:
        for place in filter(Path.is_dir, self._places[:-1]):
            if complaint := Repository(place).lack_of(self.commit):
                return f"mend your clone, which does not serve ({complaint})"
        return f"put a clone of it at {self._places[0]}"

    def download(self, file: BinaryIO) -> None:
        raise TypeError("a repository is no single file")

    def _download_commit(self, url: str) -> None:
        self._ours.mkdir(exist_ok=True)
        repository = Repository(self._ours)
        (self._ours / "shallow.lock").unlink(missing_ok=True)  # what a kill has left
        repository.run("init", "--bare", "--quiet", "--template=", ".")
        wanted = f"{self.commit}:refs/commits/{self.commit}"
        try:
            repository.run(
                *("fetch", "--depth=1", "--no-tags", "--keep", url, wanted),
                environment={"GIT_TERMINAL_PROMPT": "0"},
                shows_progress=True,
            )
        finally:
            if not repository.run("for-each-ref", "--count=1"):
                shutil.rmtree(self._ours)

    @property
    def _ours(self) -> Path:
        return data_dir() / "repositories" / f"{self.name}.downloaded"

    @property
    def _places(self) -> list[Path]:
        names = (self.name, self.name.replace("/", "__"), self.name.partition("/")[2])
        folders = (data_dir() / "repositories", data_dir())
        return [*(folder / name for folder in folders for name in names), self._ours]
