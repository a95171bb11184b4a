"""From a data file's rows to problems. A row that is not what its task expects is named by line."""

import hashlib
import json
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Generic, TypeVar

from pydantic import ConfigDict, ValidationError

from redraft.benchmarks.base import Benchmark, Problem
from redraft.benchmarks.task import Choices, Task
from redraft.data.files import DataFile, digest
from redraft.errors import InputError
from redraft.extraction.kinds import Definition, Kind
from redraft.records import Mode, Record
from redraft.suites.script import Script
from redraft.suites.sealing import unprotected
from redraft.templates import Templates


class Row(Record):
    model_config = ConfigDict(coerce_numbers_to_str=True)


R = TypeVar("R", bound=Row)
S = TypeVar("S", bound=Row)


class Rows(Generic[R]):
    """`hash` is that of the whole file once every row has been read."""

    def __init__(self, data: DataFile, kind: type[R]) -> None:
        self._data, self._kind = data, kind
        self._hash = hashlib.md5(usedforsecurity=False)

    @property
    def hash(self) -> str:
        return self._hash.hexdigest()

    def __iter__(self) -> Iterator[R]:
        with self._data.open() as file:
            lines = file if ".jsonl" in self._data.name else [file.read()]
            found = False
            for number, line in enumerate(lines, 1):
                self._hash.update(line)
                if line.strip():
                    found = True
                    yield self.parsed(line, number)
        if not found:
            raise InputError(f"{self._data.path} holds no problems")

    def parsed(self, line: bytes, number: int) -> R:
        try:
            return self._kind.model_validate(json.loads(line))
        except ValidationError as error:
            problem = error.errors()[0]
            cause = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
        except ValueError as error:
            cause = str(error)
        raise InputError(f"{self._data.path}, line {number}: not a problem ({cause})")


class Dataset(Benchmark, Generic[R]):
    """A benchmark whose problems are the rows of a published file."""

    row_type: type[R]
    own_wording: str | None = None  # the template whose default text is not the published one
    styles: tuple[str, ...] = ()  # of `--prompt-style`; the first is the default

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        self.style = (choices.prompt_style or self.styles[0]) if self.styles else ""
        if self.styles and self.style not in self.styles:
            known = ", ".join(self.styles)
            raise InputError(f"{task.name} has no prompt style {self.style!r}; it has {known}")
        self.published_raw = task.in_harness  # its published scores come from raw prompts
        self.rows: dict[str, R] = {}
        self._hashes: list[str] = []
        for number, row in enumerate(self.read_rows()):
            if problem := self.problem(row, number):
                self.add(problem, row)
        if not self.problems:
            raise InputError(f"the data of {task.name} holds no problems")

    @property
    def data_hash(self) -> str:  # type: ignore[override]
        return self._hashes[0] if len(self._hashes) == 1 else digest(repr(self._hashes).encode())

    def read_rows(self) -> Iterable[R]:
        return self.read(0, self.row_type)

    def read(self, file: int, kind: type[S]) -> list[S]:
        rows, content = _read_rows(self.task.files[file], kind)
        self._hashes.append(content)
        return rows

    def add(self, problem: Problem, row: R) -> None:
        if problem.task_id in self.problems:
            raise InputError(f"the data of {self.name} has {problem.task_id} twice")
        if self.choices.as_harness:
            problem = replace(problem, suite=unprotected(problem.suite))
        self.problems[problem.task_id], self.rows[problem.task_id] = problem, row

    @abstractmethod
    def problem(self, row: R, number: int) -> Problem | None: ...

    def answer_kind(self, problem: Problem) -> Kind:
        """By default the prompt is the start of a Python function."""
        start = problem.prompt.lstrip()
        return Definition(problem.entry_point, problem.prompt, tested_names(problem), start=start)

    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str:
        return (self.raw_prompt if mode == "base" else self.instruction)(problem, templates)

    def instruction(self, problem: Problem, templates: Templates) -> str:
        """For a chat model."""
        prompt = problem.prompt.strip()
        return templates.render("instruction", prompt=prompt, entry_point=problem.entry_point)

    def raw_prompt(self, problem: Problem, templates: Templates) -> str:
        """For a base model."""
        return self.opening(problem)

    def opening(self, problem: Problem) -> str:
        """The end of the raw prompt that is already part of the answer."""
        return self.answer_kind(problem).start.rstrip()

    def variables(self, problem: Problem) -> dict[str, str]:
        """For a template that serves every language."""
        language, name = self.language_of(problem), problem.entry_point
        return {"language": language.name, "fence": language.tags[0], "entry_point": name}

    def incomparable(self, mode: Mode, templates: Templates) -> str | None:
        if mode == "chat" and self.published_raw:
            return "the harness gives raw prompts, and this run gave an instruction in a chat"
        if self.own_wording and self.own_wording not in templates.replaced:
            return f"the prompt is in our own words, which the template {self.own_wording} replaces"
        return None


def tested_names(problem: Problem) -> frozenset[str]:
    return problem.suite.needed_names if isinstance(problem.suite, Script) else frozenset()


def _read_rows(data: DataFile, kind: type[R]) -> tuple[list[R], str]:
    """The rows and their hash. Tasks that share a file share its rows."""
    data.fetch()
    status = data.path.stat()
    return _read(data, kind, (data.path, status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=8)
def _read(data: DataFile, kind: type[R], version: object) -> tuple[list[R], str]:
    rows = Rows(data, kind)
    return list(rows), rows.hash
