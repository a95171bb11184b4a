"""What every kind of row has, and what it builds."""

import os
import re
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar, Self

from pydantic import ConfigDict, Field, SkipValidation

from redraft.benchmarks.problem import Problem
from redraft.benchmarks.task import Choices
from redraft.records import Record
from redraft.runtimes.dependencies import Dependency
from redraft.runtimes.environments import Environment
from redraft.runtimes.languages import TOOLCHAINS
from redraft.suites.base import Suite
from redraft.taskfiles.digests import in_hashed_order
from redraft.taskfiles.origin import Origin
from redraft.taskfiles.root import Root
from redraft.taskfiles.stages import RowStage
from redraft.taskfiles.support import Support
from redraft.taskfiles.trials import Findings, Trial
from redraft.taskfiles.values import LanguageKey, Paths, Seconds, Text, Word, Words
from redraft.templates import Templates

TEST_COLUMNS = ("test", "visible_test", "cases", "pytest", "visible_pytest", "input_output")
CLOSING_FENCE = ("\n```",)  # where a base model stops, after a prompt that opens a fence
# Fields that are worked out from a row. No user writes them.
_DERIVED = ("origin", "is_data_set", "test_start", "test_ends", "preamble", "timeouts_in_all")
# The files that these name go into a digest, and their paths do not.
_PATH_COLUMNS = {"root", "files", "pytest", "visible_pytest"}
_NOT_OF_A_REQUIREMENT = re.compile(r"(^|\s)#.*|\s--hash[= ]\S+")


@dataclass(frozen=True, kw_only=True)
class Built:
    """A row's problem, and what its task needs besides to prompt for it and to prove it."""

    problem: Problem
    digest: str
    trial: Trial[RowStage[Suite]]
    instruction: Callable[[Templates, Choices], str]  # renders the prompt for a chat model
    completion: Callable[[Templates, Choices], str] | None = None  # for a base model, if not code
    code_start: str = ""  # the prompt, where a base model can simply continue it
    left_out: tuple[str, ...] = ()  # support files that hold the answer
    file_characters: int | None = None  # of the files, where an answer may have to write them out

    def knowing(self, findings: Findings) -> Self:
        """Returns the same, with what its trial has settled in the problem's suite."""
        return replace(self, problem=replace(self.problem, suite=self.trial.suite(findings)))


class TaskRow(Record):
    """A row of a task file, typed. A kind's fields are the columns that apply to it."""

    model_config = ConfigDict(coerce_numbers_to_str=True, arbitrary_types_allowed=True)

    describes: ClassVar[str]  # completes "this column does not apply to ..."
    marks: ClassVar[tuple[str, ...]] = ()  # columns that make a row of this kind
    is_built_late: ClassVar[bool] = False  # only if it is used, and once every row has been read

    task_id: Word
    prompt: Text = ""
    language: LanguageKey = "python"
    files: Paths = ()
    root: Word = "."
    requirements: Words = ()
    timeout: Seconds = 10
    groups: Words = ()

    origin: SkipValidation[Origin] = Field(exclude=True)
    is_data_set: bool = Field(False, exclude=True)  # --columns names its prompt

    @classmethod
    @cache
    def columns(cls) -> tuple[str, ...]:
        return tuple(name for name in cls.model_fields if name not in _DERIVED)

    @classmethod
    def claims(cls, columns: Mapping[str, Any]) -> bool:
        """Says whether a row with these columns, not yet validated, is of this kind."""
        return any(mark in columns for mark in cls.marks)

    def checked(self, support: Support) -> Self:
        """Returns the row with what it leaves implicit filled in.

        Raises InputError unless its columns go together.
        """
        self._require_prompt()
        if not self.requirements:
            return self
        self._require_python("requirements")
        return self.updated(requirements=tuple(self._packages(support)))

    @abstractmethod
    def build(self, support: Support) -> Built:
        """Builds the problem of a checked row. Raises InputError if its files do not serve."""

    def quick_digest(self) -> str | None:
        """Returns the digest that `build` would give, where that is known without building."""
        return None

    def late_digest(self, support: Support) -> str:
        """Returns the digest of a row that is built late, with as little work as may be."""
        return self.build(support).digest

    def hashed_columns(self) -> dict[str, Any]:
        return in_hashed_order(self.model_dump(exclude=_PATH_COLUMNS, exclude_defaults=True))

    def find_root(self) -> Root:
        beside = self.origin.at("root").path.parent
        return Root((beside / os.path.expanduser(self.root)).resolve(), self.origin)

    @property
    def python_environment(self) -> Environment | None:
        return Environment(tuple(sorted(set(self.requirements)))) if self.requirements else None

    @property
    def dependency(self) -> Dependency | None:
        """What `redraft setup` must install for it."""
        if self.language == "python":
            return self.python_environment
        return TOOLCHAINS[self.language].packages

    def _require_prompt(self) -> None:
        if not self.prompt:
            raise self.origin.lacks("prompt")

    def _require_python(self, column: str) -> None:
        if self.language != "python":
            raise self.origin.error(column, f"{column} is for Python alone")

    def _packages(self, support: Support) -> Iterator[str]:
        """Yields the packages under `requirements`, and those in any file that it names."""
        for written in self.requirements:
            text = written
            if written.endswith(".txt") and "\n" not in written:
                path = self.find_root().folder / written
                if not path.is_file():
                    raise self.origin.error("requirements", f"there is no file {path}")
                text = support.read_text(path)
            for line in text.replace("\\\n", " ").split("\n"):
                package = _NOT_OF_A_REQUIREMENT.sub("", line).strip()
                if package.startswith(("-", ".", "/")):
                    complaint = f"{package} should be a package, such as six>=1"
                    raise self.origin.error("requirements", complaint)
                if package:
                    yield package
