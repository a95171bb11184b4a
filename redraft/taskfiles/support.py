"""Reads the files that rows name: their tests, support files and requirements."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from redraft.data.text import MAX_BYTES, read_text
from redraft.projects.trees import Tree
from redraft.taskfiles.litter import Litter, ProjectLitter
from redraft.taskfiles.patches import Patch
from redraft.taskfiles.root import Root
from redraft.taskfiles.sources import SETTINGS, column_in, is_problem

T = TypeVar("T")

MAX_FILES = 5000
_LITTER = Litter()


class Support:
    """The files of one task. Problems that share a file share its bytes."""

    def __init__(self, task_path: Path) -> None:
        self.task_path = task_path
        self.gives_feedback = True  # else no row needs tests that serve only for that
        self._contents: dict[Path, bytes] = {}
        self.paths_read: set[Path] = set()  # with the folders that were listed
        # These two are of all the rows, since several may share a project.
        self.hidden_paths: list[Path] = []  # or patterns
        self.patches: list[Patch] = []
        self.projects: dict[Path, tuple[Tree, tuple[str, ...]]] = {}  # by their roots
        self._project_names: dict[Path, list[str]] = {}

    def read_bytes(self, path: Path) -> bytes:
        if path not in self._contents:
            self._contents[path] = path.read_bytes()
            self.paths_read.add(path)
        return self._contents[path]

    def read_text(self, path: Path) -> str:
        self.paths_read.add(path)
        return read_text(path)

    def gather(self, root: Root, named: Iterable[tuple[str, str]]) -> dict[str, bytes]:
        """Returns files by name. `named` pairs a column with a file, folder or pattern in it."""
        return self._collect(root, named, MAX_BYTES, self.read_bytes)

    def find(self, root: Root, named: Iterable[tuple[str, str]], max_bytes: int) -> dict[str, Path]:
        """Returns the paths of the files that `gather` would read."""
        paths = self._collect(root, named, max_bytes, Path)
        self.paths_read.update(paths.values())
        return paths

    def project_names(self, root: Root) -> list[str]:
        """Returns the names of all the files and links of a project, without reading any."""
        if root.folder not in self._project_names:
            try:
                paths = list(self._walk(root.folder, ProjectLitter(root.folder)))
            except OSError as error:
                complaint = f"cannot read {error.filename}: {error.strerror}"
                raise root.origin.error("root", complaint) from error
            paths = [path for path in paths if _is_kept(path) and not self._describes_task(path)]
            self.paths_read.update(paths)
            start = len(os.path.join(root.folder, ""))
            self._project_names[root.folder] = [str(path)[start:] for path in paths]
        return self._project_names[root.folder]

    def _collect(
        self,
        root: Root,
        named: Iterable[tuple[str, str]],
        max_bytes: int,
        take: Callable[[Path], T],
    ) -> dict[str, T]:
        files: dict[str, T] = {}
        size = 0
        for column, written in named:
            try:
                for path in self._files_at(root, column, written):
                    name = path.relative_to(root.folder).as_posix()
                    if name in files:
                        continue
                    size += path.stat().st_size
                    if size > max_bytes or len(files) == MAX_FILES:
                        raise root.origin.error(
                            column,
                            f"a problem may have {MAX_FILES:,} files and {max_bytes >> 20} MiB, "
                            f"and {name} goes past that",
                        )
                    files[name] = take(path)
            except OSError as error:
                complaint = f"cannot read {error.filename}: {error.strerror}"
                raise root.origin.error(column, complaint) from error
        return dict(sorted(files.items()))

    def _files_at(self, root: Root, column: str, written: str) -> Iterator[Path]:
        for match in self._matches(root, column, written):
            for path in self._walk(match, _LITTER) if match.is_dir() else [match]:
                if path.is_file() and not self._describes_task(path):
                    yield path

    def _matches(self, root: Root, column: str, written: str) -> list[Path]:
        """Returns the path that was written, or those that it matches and that are no litter."""
        matches = root.matches(column, written)
        if matches == [root.folder / root.name_of(column, written)]:
            return matches
        self.paths_read.update(path.parent for path in matches)
        return [
            path
            for path in matches
            if not any(map(_LITTER.names.fullmatch, path.relative_to(root.folder).parts))
        ]

    def _walk(self, top: Path, litter: Litter) -> Iterator[Path]:
        """Yields the files below a folder, and the links to folders."""
        for current, folders, names in os.walk(top, onerror=_raise):
            here = Path(current)
            self.paths_read.add(here)
            folders[:] = sorted(name for name in folders if not litter.has_folder(current, name))
            yield from (here / name for name in sorted(names) if not litter.has_file(current, name))
            yield from (here / name for name in folders if (here / name).is_symlink())

    def _describes_task(self, path: Path) -> bool:
        """Says whether a file is the task's own text, which holds references and hidden tests."""
        if path == self.task_path:
            return True
        if not str(path).startswith(str(self.task_path)):  # which is quick to tell
            return False
        is_column = path.name in SETTINGS or column_in(path) is not None
        is_near = self.task_path in (path.parent, path.parent.parent)
        return is_column and is_near and is_problem(path.parent)


def _is_kept(path: Path) -> bool:
    """Says whether it is a file or a link, and not a socket or a pipe."""
    return os.path.isfile(path) or os.path.islink(path)


def _raise(error: OSError) -> None:
    raise error
