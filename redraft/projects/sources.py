"""Where a project's files come from: a folder, or a commit."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from redraft.errors import InputError
from redraft.projects.git import Repository

Mode = Literal["file", "executable", "link"]
_GIT_MODES: dict[str, Mode] = {"100755": "executable", "120000": "link"}


class Entry(NamedTuple):
    """One file. The content of a link is the path that it leads to."""

    mode: Mode
    blob: str  # the hash of its content, as git makes it


def blob_of(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()


class Source(Protocol):
    """It pickles, and holds no content."""

    def entries(self) -> dict[str, Entry]:
        """Returns every file, by its path from the project's root."""

    def contents(self, entries: Mapping[str, Entry]) -> Iterator[bytes]:
        """Yields the content of each of these files."""

    def date(self) -> datetime | None:
        """Returns when the files were so, if that is known."""


@dataclass(frozen=True)
class Folder:
    """Some files of a folder."""

    path: Path
    names: tuple[str, ...]

    def entries(self) -> dict[str, Entry]:
        return {name: self._read(name)[0] for name in self.names}

    def contents(self, entries: Mapping[str, Entry]) -> Iterator[bytes]:
        for name, entry in entries.items():
            found, content = self._read(name)
            if found != entry:
                raise InputError(f"{self.path / name} has changed since its task was read")
            yield content

    def date(self) -> None:
        return None

    def _read(self, name: str) -> tuple[Entry, bytes]:
        path = os.path.join(self.path, name)
        try:
            if os.path.islink(path):
                target = os.fsencode(os.readlink(path))
                return Entry("link", blob_of(target)), target
            with open(path, "rb") as file:
                content = file.read()
                is_executable = os.fstat(file.fileno()).st_mode & 0o100
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        return Entry("executable" if is_executable else "file", blob_of(content)), content


@dataclass(frozen=True)
class Commit:
    """The files of a commit, or of one folder in it, without any history."""

    repository: Repository
    commit: str  # its whole hash
    folder: str = ""

    def entries(self) -> dict[str, Entry]:
        listing = self.repository.run(
            "ls-tree", "-rz", "--full-tree", f"{self.commit}:{self.folder}"
        )
        entries = {}
        for line in os.fsdecode(listing).split("\0")[:-1]:
            about, _, name = line.partition("\t")
            mode, kind, blob = about.split()
            if not {"..", ".git"}.isdisjoint(name.split("/")):
                raise InputError(f"the commit {self.commit} holds the path {name!r}")
            if kind == "blob":  # and not a submodule
                entries[name] = Entry(_GIT_MODES.get(mode, "file"), blob)
        return entries

    def contents(self, entries: Mapping[str, Entry]) -> Iterator[bytes]:
        return self.repository.blobs([entry.blob for entry in entries.values()])

    def date(self) -> datetime:
        seconds = self.repository.text("log", "-1", "--format=%ct", self.commit)
        return datetime.fromtimestamp(int(seconds), UTC)
