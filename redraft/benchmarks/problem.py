"""One problem, with all that is needed to read a reply to it and to judge the answer."""

import re
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from redraft.extraction.kinds import Definition, Kind, Method, Module, Program, Stops
from redraft.extraction.project_edits import ProjectEdits
from redraft.lazy import lazy
from redraft.projects.project import Project
from redraft.records import Answer, Judged, Labels
from redraft.runtimes.environments import Environment
from redraft.sandbox.base import Kit, Limits, Sandbox
from redraft.sandbox.session import Session
from redraft.suites.base import Suite
from redraft.suites.pytests.kit import pytest_kit
from redraft.suites.script import Script

_NOT_GIVEN = Kind()
_WELL_KNOWN = {"matplotlib", "numpy", "pandas", "scikit-learn", "scipy", "seaborn", "statsmodels"}
_WELL_KNOWN |= {"sympy", "tensorflow", "torch"}


class Workspace(NamedTuple):
    """What a model's cells may use: never a hidden test, an expected value or the reference."""

    environment: Environment | None = None
    files: Mapping[str, bytes] = {}
    import_from: tuple[str, ...] = (".",)  # folders among the files
    edits: ProjectEdits | None = None  # where the files, as the cells leave them, can be the answer
    mounted: tuple[tuple[str, Path], ...] = ()  # large files of the host, by name; read-only
    project: Project | None = None  # a whole one, in place of `files`

    @property
    def names(self) -> list[str]:
        """What its folder holds. Of a whole project, only the topmost files and folders."""
        if self.project:
            return sorted({"".join(name.partition("/")[:2]) for name in self.project.tree})
        return sorted([*self.files, *dict(self.mounted)])

    @property
    def is_heavy(self) -> bool:
        """Whether a session may take far more memory than a bare Python."""
        return bool(self.environment or self.project)

    @property
    def libraries(self) -> list[str]:
        """The packages that a model may count on. Of a lock, only the well-known ones are named."""
        if self.project:
            return ["the project's own tools and dependencies"]
        if self.environment is None:
            return ["numpy", "pytest"] if self.edits else ["numpy"]
        found = (re.match(r"\w[\w.-]*", line) for line in self.environment.requirements)
        names = [name[0].lower() for name in found if name]
        if self.environment.is_locked:
            return [name for name in names if name in _WELL_KNOWN]
        return names

    def equip(self, sandbox: Sandbox, task: str = "TASK", preload: tuple[str, ...] = ()) -> Sandbox:
        """The sandbox with its libraries and large files. Raises NotReady if it lacks them."""
        if self.project:
            return self.project.equip(sandbox, for_cells=True)
        if self.environment:
            return self.environment.equip(sandbox, preload, task, self.mounted)
        if self.edits:  # the model may want to run the project's tests
            return sandbox.equipped(replace(pytest_kit(), preload=()))
        return sandbox.equipped(Kit(files=self.mounted))

    def session(
        self, sandbox: Sandbox, limits: Limits, watched: Callable[[str], bool] | None = None
    ) -> Session:
        """A session among its files, in a sandbox that `equip` has given."""
        root = self.project.folder if self.project else "."
        return Session(sandbox, limits, self.files, self.import_from, watched, root)


@dataclass(frozen=True)
class Effort:
    """A guess at how many seconds a check takes, which is the same in every sandbox."""

    seconds: float

    def __call__(self, sandbox: Sandbox) -> float:
        return self.seconds


_NO_EFFORT = Effort(0)


@dataclass(frozen=True)
class Problem:
    """A problem. It pickles, and a worker process needs nothing else to judge a reply."""

    task_id: str
    prompt: str  # what is asked, as the data set has it
    entry_point: str  # "" where no one name must be defined
    reference: str | None  # a whole answer
    suite: Suite
    labels: Labels = Labels()
    _: KW_ONLY
    kind: Kind = _NOT_GIVEN  # how a reply is read; by default, for the entry point's definition
    language: str = "python"  # a key of LANGUAGES
    stops: Stops = ()  # where a base model's completion ends
    opening: str = ""  # the end of a base model's prompt, where that is part of the answer
    workspace: Callable[[], Workspace] = Workspace  # called only if a model runs cells
    effort: Callable[[Sandbox], float] = _NO_EFFORT  # long checks are started first
    executes: bool = True  # else the suite scores the answer as text, with no sandbox
    needs_project: bool = False  # the answer runs only once it is put in its place in a project
    needs_cells: bool = False  # the prompt shows none of the files that are to be changed
    has_base_tests: bool = False  # a second score is given on those alone
    published_with_sanitizer: bool = False  # so a score under `--extract evalplus` is given too

    def __post_init__(self) -> None:
        if self.kind is _NOT_GIVEN:
            object.__setattr__(self, "kind", Definition(self.entry_point, completion="search"))

    @property
    def is_python_program(self) -> bool:
        """Whether an answer is Python that runs on its own."""
        kind = self.kind.built if isinstance(self.kind, DeferredKind) else self.kind
        is_whole = isinstance(kind, Definition | Program | Module) and not self.needs_project
        return is_whole and self.executes and self.language == "python"

    def read(self, reply: str, *, continues_prompt: bool, method: Method) -> Answer:
        """Gives the answer in a chat reply, or in a completion that continues the prompt."""
        return self.kind.read(reply, continues_prompt, method, self.stops)


@dataclass(frozen=True)
class DeferredKind(Kind):
    """A kind that is built when the first reply is read, because building it parses code."""

    build: Callable[[], Kind]  # it must pickle, as a `partial` does

    @lazy
    def built(self) -> Kind:
        return self.build()

    @property
    def judged(self) -> Judged:
        return self.built.judged

    @property
    def given_code(self) -> str:
        return self.built.given_code

    def read(self, reply: str, continues_prompt: bool, method: Method, stops: Stops = ()) -> Answer:
        return self.built.read(reply, continues_prompt, method, stops)

    def from_reply(self, reply: str) -> str:
        return self.built.from_reply(reply)


def tested_by(script: Script, definition: Definition) -> Kind:
    """The definition, together with any other name that the script takes from the answer."""
    return DeferredKind(partial(_with_tested_names, script, definition))


def _with_tested_names(script: Script, definition: Definition) -> Definition:
    return replace(definition, tested=script.needed_names)


def contest_kind(function: str) -> Kind:
    """The function, which may be a method of `Solution`, or without one a whole program."""
    if function:
        return Definition(function, tested=frozenset([function]), owner="Solution")
    return Program()
