"""The one copy of a repository that a task folder keeps."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from redraft.errors import InputError
from redraft.history.fixes import Fix
from redraft.paths import write_file
from redraft.projects.git import Repository


class Store:
    """A bare repository with two commits for each fix: the project before it, and after it.

    They are made anew, so they hold no author, message or earlier history.
    """

    def __init__(self, path: Path) -> None:
        self.repository = Repository(path)

    def create(self, like: Repository) -> None:
        """Makes it, or finishes what an interrupted command began."""
        path = self.repository.path
        if (path / "refs/.keep").exists():
            return
        if path.is_dir() and any(path.iterdir()) and not (path / ".gitattributes").exists():
            raise InputError(f"{path} exists already, and `redraft init` did not make it")
        write_file(path / ".gitattributes", "* -text\n")  # for a repository that holds this one
        hashes = like.text("rev-parse", "--show-object-format")
        self.repository.run("init", "--bare", "--template=", f"--object-format={hashes}", ".")
        write_file(path / "refs/.keep", "")  # git needs this folder, and would not keep it empty

    def add(self, fix: Fix) -> None:
        """Makes the fix's commits, whose trees must be within reach."""
        when = f"{fix.commit.seconds} +0000"
        signature = f"author redraft <> {when}\ncommitter redraft <> {when}\n"
        parent = self._write(f"tree {fix.before}\n{signature}\nBefore {fix.commit.hash}\n")
        commit = self._write(f"tree {fix.after}\nparent {parent}\n{signature}\n{fix.commit.hash}\n")
        # As a file, since git's own lock would outlast a kill.
        write_file(self.repository.path / "refs/tags" / tag_of(fix), f"{commit}\n")

    def copy(self, fix: Fix, source: "Store") -> None:
        """Takes a fix from another store, with those of its objects that are not here yet."""
        listed = source.repository.run("rev-list", "--objects", "--no-object-names", tag_of(fix))
        found = self.repository.run("cat-file", "--batch-check", given=listed).splitlines()
        if lacking := [line.split()[0] + b"\n" for line in found if line.endswith(b" missing")]:
            pack = source.repository.run("pack-objects", "--stdout", given=b"".join(lacking))
            self.repository.run("index-pack", "--stdin", given=pack)
        commit = source.repository.commit_of(tag_of(fix))
        write_file(self.repository.path / "refs/tags" / tag_of(fix), f"{commit}\n")

    def compact(self) -> None:
        """Stores the versions of each file as differences."""
        if len(list(self.repository.path.glob("objects/pack/*.pack"))) > 1:
            self.repository.run("repack", "-adnq", "--no-write-bitmap-index")

    def _write(self, commit: str) -> str:
        arguments = ("hash-object", "-w", "-t", "commit", "--stdin")
        return self.repository.run(*arguments, given=commit.encode()).decode().strip()


def tag_of(fix: Fix) -> str:
    return f"fix-{fix.commit.task_id}"


@contextmanager
def borrowing_from(repository: Repository) -> Iterator[Store]:
    """Gives a temporary store that reads a repository's objects. Fixes are tried in it."""
    objects = repository.path / repository.text("rev-parse", "--git-path", "objects")
    with tempfile.TemporaryDirectory(prefix="redraft-", ignore_cleanup_errors=True) as folder:
        store = Store(Path(folder, "repository.git"))
        store.create(repository)
        write_file(
            store.repository.path / "objects/info/alternates", os.fsencode(objects.resolve())
        )
        yield store
