"""Runs git. A user's repository is only read, so a partial clone fetches nothing."""

import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

from redraft.errors import InputError

_GIT = ("git", "--literal-pathspecs", "--no-replace-objects", "-c", "core.quotePath=false")
BLOBS_AT_ONCE = 500
# Git sets these for a hook, and they would lead every command to that hook's repository.
_OF_A_HOOK = {
    "GIT_DIR",
    "GIT_COMMON_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
}


@dataclass(frozen=True)
class Repository:
    """A git repository, bare or with a work tree."""

    path: Path

    def text(self, *arguments: str) -> str:
        return os.fsdecode(self.run(*arguments)).strip()

    def run(
        self,
        *arguments: str,
        given: bytes = b"",
        environment: Mapping[str, str] = {},
        shows_progress: bool = False,
    ) -> bytes:
        """Returns what git prints. Raises InputError if it fails."""
        inherited = {name: one for name, one in os.environ.items() if name not in _OF_A_HOOK}
        try:
            done = subprocess.run(
                [*_GIT, "-C", self.path, *arguments],
                input=given,
                stdout=subprocess.PIPE,
                stderr=None if shows_progress else subprocess.PIPE,
                env={**inherited, "GIT_NO_LAZY_FETCH": "1", **environment},
            )
        except OSError as error:
            raise InputError(f"cannot run git: {error.strerror}") from error
        if done.returncode:
            raise InputError(f"git, in {self.path}: {os.fsdecode(done.stderr or b'').strip()}")
        return done.stdout

    def commit_of(self, revision: str) -> str:
        return self.text("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")

    def lack_of(self, commit: str) -> str | None:
        """Says why a commit's files cannot be read here, if they cannot."""
        try:
            self.run("cat-file", "-e", f"{commit}^{{tree}}")
        except InputError as error:
            return " ".join(str(error).split())
        return None

    def blobs(self, ids: Sequence[str]) -> Iterator[bytes]:
        """Yields the contents of files, as they are stored."""
        for start in range(0, len(ids), BLOBS_AT_ONCE):
            wanted = ids[start : start + BLOBS_AT_ONCE]
            stream = BytesIO(self.run("cat-file", "--batch", given="\n".join(wanted).encode()))
            for blob in wanted:
                size = stream.readline().split()[-1]
                if not size.isdigit():
                    raise InputError(f"{self.path} lacks the object {blob}")
                yield stream.read(int(size) + 1)[:-1]
