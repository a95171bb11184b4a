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

    def matches(self, column: str, written: str) -> list[Path]:
        """Returns the path that a column holds if it exists, or else those that it matches."""
        name = self.name_of(column, written)
        try:
            if (self.folder / name).exists():
                return [self.folder / name]
            found = sorted(self.folder.glob(name))
        except (OSError, ValueError) as error:
            raise self.origin.error(column, f"{written} is no path or pattern ({error})") from error
        if not found:
            raise self.origin.error(column, f"there is no {written} in {self.folder}")
        return found

    def test_ids(self, column: str, written: Iterable[str]) -> tuple[str, ...]:
        """Returns pytest's ids, such as `tests/test_a.py::test_b`, with patterns expanded."""
        ids = []
        for one in written:
            path, colons, test = one.partition("::")
            for match in self.matches(column, path):
                ids.append(self.name_of(column, str(match)) + colons + test)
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
