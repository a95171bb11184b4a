"""Finds the project that `--repository` means."""

from pathlib import Path
from typing import NamedTuple

from redraft.projects.git import Repository

_MANIFESTS = (
    *("pyproject.toml", "setup.py", "package.json", "go.mod", "Cargo.toml", "pom.xml"),
    *("build.gradle", "build.gradle.kts"),
)


class Source(NamedTuple):
    """The user's project."""

    repository: Repository
    folder: str  # its root, within the repository


def source_at(path: Path, *, has_command: bool) -> Source:
    """Returns the project in a folder of a repository, or else the one around that folder."""
    given = Repository(path.resolve())
    if given.text("rev-parse", "--is-inside-work-tree") == "false":
        return Source(Repository(Path(given.text("rev-parse", "--absolute-git-dir"))), "")
    top = Path(given.text("rev-parse", "--show-toplevel"))
    root = given.path
    while root != top and root.is_relative_to(top) and not (has_command or _is_project(root)):
        root = root.parent
    return Source(Repository(top), Repository(root).text("rev-parse", "--show-prefix").rstrip("/"))


def _is_project(folder: Path) -> bool:
    cmake = folder / "CMakeLists.txt"
    if cmake.is_file() and b"cmake_minimum_required" in cmake.read_bytes().lower():
        return True
    return any((folder / name).is_file() for name in _MANIFESTS)
