"""Says what an answer may do to each file of a whole project."""

import posixpath
import re
from dataclasses import dataclass
from typing import Literal

from redraft.lazy import lazy
from redraft.projects.patterns import Patterns
from redraft.projects.roles import CODE, Roles
from redraft.projects.trees import Tree

# A check gets the changes to source. Those to notes and tests are only kept in the patch.
Right = Literal["source", "notes", "test"]
MAX_FILE_BYTES = 1_000_000  # a session can send no more
MAX_NAME_BYTES = 200
_NEVER_WRITTEN = {"", ".", "..", ".git", "node_modules", "__pycache__"}
_OF_A_BUILD = re.compile(r"\..*|_?build|target|dist|out|coverage|htmlcov|.*\.egg-info")


@dataclass(frozen=True)
class Access:
    """A project's files, of which only those that an answer names are read. It pickles."""

    tree: Tree
    edit: tuple[str, ...] = ()  # paths and patterns
    command: str = ""  # that runs the tests
    fixed: frozenset[str] = frozenset()  # the hidden tests, and the files shown only as context

    def right(self, path: str) -> Right | None:
        """Returns as what a file may be changed or made, if it may."""
        entry = self.tree.entries.get(path)
        if entry.mode == "link" if entry else not self._has_room_for(path):
            return None
        role = self._roles.of(path)
        if role == "test":
            return "test"
        if path in self.fixed or role == "settings":
            return None
        if path in self.edit or (role != "support" and path in self._patterns):
            return "source"
        return "notes" if role == "notes" else None

    def sources(self, names: list[str]) -> list[str]:
        return [name for name in names if self.right(name) == "source"]

    def text(self, path: str) -> str | None:
        """Returns a file as it is saved, or None if there is none. Raises ValueError if it is no
        text, or is too large to edit."""
        if path not in self.tree:
            return None
        content = self.tree[path]
        if len(content) > MAX_FILE_BYTES:
            raise ValueError(f"{path} is too large")
        return content.decode()

    def ending_with(self, end: str) -> list[str]:
        return self.sources([name for name in self.tree if name.endswith(f"/{end}")])

    def is_own_work(self, path: str) -> bool:
        """Says whether a file that a cell has left can be part of an answer, and no build's."""
        if not self.right(path):
            return False
        if path in self.tree or path in self.edit:
            return True
        new_folders = (one for one in _parents(path) if one not in self._folders)
        if any(_OF_A_BUILD.fullmatch(posixpath.basename(one)) for one in new_folders):
            return False
        return bool(CODE.fullmatch(path)) or posixpath.splitext(path)[1] in self._suffixes

    @lazy
    def top_files(self) -> list[str]:
        return [name for name in self.tree if "/" not in name]

    def __getstate__(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def _has_room_for(self, path: str) -> bool:
        parts = path.split("/")
        if not (path.isprintable() and _NEVER_WRITTEN.isdisjoint(parts)) or '"' in path:
            return False
        if len(parts) > 20 or any(len(part.encode()) > MAX_NAME_BYTES for part in parts):
            return False
        is_below_a_file = any(one in self.tree or one in self.fixed for one in _parents(path))
        return not (is_below_a_file or path in self._folders)

    @lazy
    def _roles(self) -> Roles:
        return Roles(self.tree.keys() | self.fixed, self.command)

    @lazy
    def _patterns(self) -> Patterns:
        return Patterns(self.edit)

    @lazy
    def _folders(self) -> set[str]:
        nearest = set(map(posixpath.dirname, [*self.tree, *self.fixed]))
        return nearest.union(*map(_parents, nearest))

    @lazy
    def _suffixes(self) -> set[str]:
        return {posixpath.splitext(name)[1] for name in self.tree} - {""}


def _parents(path: str) -> list[str]:
    return [path[: found.start()] for found in re.finditer("/", path)]
