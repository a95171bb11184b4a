"""The folder where a row's paths start, and what those paths mean."""

import os
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from redraft.taskfiles.origin import Origin


class Root(NamedTuple):
    """A row's `root`. A file's name is its path from there, with forward slashes."""

    folder: Path
    origin: Origin

    def name_of(self, column: str, written: str) -> str:
        """Returns the name of a path that a column holds. Raises InputError if it lies outside."""
        path = Path(os.path.normpath(self.folder / written))
        if not path.is_relative_to(self.folder):
            raise self.origin.error(
                column,
                f"{written} lies outside {self.folder}; set root to a folder that holds every file",
            )
        return path.relative_to(self.folder).as_posix()

    def test_ids(self, column: str, written: Iterable[str]) -> tuple[str, ...]:
        """Returns pytest's ids, such as `tests/test_a.py::test_b`, with patterns expanded."""
        ids = []
        for one in written:
            path, colons, test = one.partition("::")
            names = [self.name_of(column, path)]
            if not (self.folder / names[0]).exists():
                matches = sorted(self.folder.glob(names[0]))
                names = [self.name_of(column, str(match)) for match in matches] or names
            ids += [name + colons + test for name in names]
        return tuple(ids)

    def package_of(self, module: str) -> PurePosixPath:
        """Returns the outermost package that a Python file lies in, or else the file itself."""
        path = PurePosixPath(module)
        for folder in reversed(path.parents[:-1]):
            if (self.folder / folder / "__init__.py").is_file():
                return folder
        if path.parent.name in ("", "src"):
            return path
        return path.parent  # a package needs no __init__.py
