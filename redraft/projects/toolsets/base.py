"""What a language's tools give to a project."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path, PurePath
from typing import NamedTuple, Self

from redraft.projects.trees import Tree
from redraft.runtimes.dependencies import Dependency
from redraft.sandbox.base import Kit, Sandbox
from redraft.sandbox.connection import JOB_FOLDER


class Pinned(NamedTuple):
    """The Python packages that a benchmark has chosen, in place of a project's own for tests."""

    installed: tuple[str, ...]
    wished: tuple[str, ...]  # each is installed if it has a wheel
    if_needed: tuple[str, ...]
    date: datetime  # of the list; it holds for what its packages need, and for the build's tools
    version: str  # the project's


class Needs(NamedTuple):
    """All that a row says about what its project is built with."""

    tree: Tree  # with the reference and the tests in place, since either may add a dependency
    command: str  # that runs the tests
    language: str | None = None  # if the row names one
    date: datetime | None = None  # nothing that was published later is installed
    folder: str = "project"  # the name of the project's root, in a job's folder
    requirements: tuple[str, ...] = ()
    python: str | None = None
    environment: Path | None = None  # a virtual environment of the user's
    pinned: Pinned | None = None

    @property
    def root(self) -> str:
        """The project's root, as the sandbox shows it."""
        return f"{JOB_FOLDER}/{self.folder}"


class Tools(NamedTuple):
    """What one toolset adds to a project's sandbox."""

    versions: Mapping[str, str] = {}  # of compilers and packages; a change means a new build
    mounts: tuple[Path, ...] = ()  # read-only, each at its own path
    binds: tuple[tuple[Path, str], ...] = ()  # read-only, each at another path
    layers: tuple[Path, ...] = ()  # writable, in the job's folder, beneath the project's files
    path: tuple[str, ...] = ()  # put before the system's programs
    variables: Mapping[str, str] = {}
    build: str = ""  # bash, run once at the project's root. Every job finds what it left.
    build_mounts: tuple[Path, ...] = ()  # which only that and `rebuild` see
    rebuild: str = ""  # bash, which a check runs first if it has changed one of these files:
    rebuilt_for: str = ""  # a regular expression
    python: PurePath | None = None  # for a model's cells
    image: str | None = None  # under Docker


class Toolset(ABC):
    """One language's compilers and fetched dependencies. A subclass is a frozen dataclass."""

    @classmethod
    @abstractmethod
    def of(cls, needs: Needs) -> Self | None:
        """Returns the toolset, if the project uses this language. It only reads files."""

    @property
    @abstractmethod
    def dependencies(self) -> tuple[Dependency, ...]:
        """What `redraft setup` must bring, in order. That runs none of the project's code."""

    @abstractmethod
    def tools(self, sandbox: Sandbox) -> Tools:
        """Returns what a sandbox of this kind must be given, once the dependencies are there."""

    def other_copies(self, kit: Kit) -> list[Path]:
        """Returns the folders of this machine that a kit shows, and that may hold the project."""
        return []
