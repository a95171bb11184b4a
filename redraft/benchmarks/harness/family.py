"""What the harness's tasks have in common: rows, a raw prompt, stops, and post-processing."""

from abc import abstractmethod
from bisect import bisect_right
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Generic, TypeVar

from redraft.benchmarks.base import Benchmark, Choices, Extraction, Problem
from redraft.benchmarks.data import digest
from redraft.benchmarks.rows import Row, read_rows
from redraft.benchmarks.task import Task
from redraft.errors import InputError
from redraft.extraction import extract
from redraft.extraction.python.prompt import without_repeated_prompt
from redraft.models.thoughts import cut_at_stop
from redraft.python_source import parse
from redraft.records import Mode
from redraft.suites.script import Script
from redraft.templates import Templates

R = TypeVar("R", bound=Row)
S = TypeVar("S", bound=Row)
CODE_STOPS = ("\nclass", "\ndef", "\n#", "\n@", "\nprint", "\nif")


class Family(Benchmark, Generic[R]):
    row_type: type[R]
    own_wording: str | None = None  # the template whose default text is not the harness's
    styles: tuple[str, ...] = ()  # of `--prompt-style`; the first is the default

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        self.style = (choices.prompt_style or self.styles[0]) if self.styles else ""
        if self.styles and self.style not in self.styles:
            known = ", ".join(self.styles)
            raise InputError(f"{task.name} has no prompt style {self.style!r}; it has {known}")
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
        rows, content = read_rows(self.task.files[file], kind)
        self._hashes.append(content)
        return rows

    def add(self, problem: Problem, row: R) -> None:
        if problem.task_id in self.problems:
            raise InputError(f"the data of {self.name} has {problem.task_id} twice")
        self.problems[problem.task_id], self.rows[problem.task_id] = problem, row

    @abstractmethod
    def problem(self, row: R, number: int) -> Problem | None: ...

    @abstractmethod
    def instruction(self, problem: Problem, templates: Templates) -> str:
        """For a chat model."""

    def raw_prompt(self, problem: Problem, templates: Templates) -> str:
        """For a base model."""
        return self.opening(problem)

    def opening(self, problem: Problem) -> str:
        """The end of the raw prompt that is already part of the answer."""
        return ""

    def postprocess(self, problem: Problem, completion: str) -> str:
        """As the harness does it."""
        return self.opening(problem) + self.cut(completion)

    def read_completion(self, problem: Problem, completion: str) -> str:
        return self.postprocess(problem, completion)

    @abstractmethod
    def read_reply(self, problem: Problem, reply: str) -> str: ...

    def cut(self, completion: str) -> str:
        return cut_at_stop(completion, self.stops)[0]

    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str:
        return (self.raw_prompt if mode == "base" else self.instruction)(problem, templates)

    def extract(
        self, problem: Problem, text: str, *, continues_prompt: bool, method: Extraction
    ) -> str:
        if method == "none":
            return self.opening(problem) + text if continues_prompt else text
        if self.choices.as_harness:  # its files hold answers that are post-processed already
            return self.postprocess(problem, text) if continues_prompt else text
        return (self.read_completion if continues_prompt else self.read_reply)(problem, text)

    def incomparable(self, mode: Mode, templates: Templates) -> str | None:
        if mode == "chat":
            return "the harness gives raw prompts, and this run gave an instruction in a chat"
        if self.own_wording and self.own_wording not in templates.replaced:
            return f"the prompt is in our own words, which the template {self.own_wording} replaces"
        return None

    def recognise(self, generation: str) -> Collection[str]:
        openings, ids = self._openings
        nearest = openings[max(bisect_right(openings, generation) - 1, 0)]
        return ids[nearest] if nearest and generation.startswith(nearest) else ()

    @cached_property
    def _openings(self) -> tuple[list[str], dict[str, list[str]]]:
        ids: dict[str, list[str]] = {}
        for task_id, problem in self.problems.items():
            ids.setdefault(self.opening(problem).rstrip(), []).append(task_id)
        return sorted(ids), ids


class PythonFunctions(Family[R]):
    """The answer is a Python function or class, with whatever it needs."""

    has_sanitizer = True

    def given(self, problem: Problem) -> str:
        """The code that a reply may leave out: imports, helpers, and a stub for a bare body."""
        return problem.prompt

    def instruction(self, problem: Problem, templates: Templates) -> str:
        prompt = problem.prompt.strip()
        return templates.render("instruction", prompt=prompt, entry_point=problem.entry_point)

    def extract(
        self, problem: Problem, text: str, *, continues_prompt: bool, method: Extraction
    ) -> str:
        if method != "evalplus":
            return super().extract(problem, text, continues_prompt=continues_prompt, method=method)
        whole = self.read_completion(problem, text) if continues_prompt else text
        return self._extracted(problem, whole, "evalplus")

    def read_reply(self, problem: Problem, reply: str) -> str:
        return self._extracted(problem, reply, "answer")

    def read_completion(self, problem: Problem, completion: str) -> str:
        """A completion that was cut at the stops is run just as the harness would run it."""
        opening = self.opening(problem)
        is_prompt = bool(opening) and problem.prompt.strip() == opening.strip()
        if is_prompt:
            completion = without_repeated_prompt(completion, problem.prompt)
        program = opening + completion
        if is_prompt and parse(program) is None and parse(problem.prompt + completion):
            program = (
                problem.prompt + completion
            )  # it was made for the prompt with its last newline
        return program if self.cut(completion) == completion else self._run_on(problem, program)

    def harness_reference(self, problem: Problem) -> object:
        return problem.suite.tests if isinstance(problem.suite, Script) else problem.reference

    def _run_on(self, problem: Problem, program: str) -> str:
        return self._extracted(problem, program, "answer", continues_prompt=True)

    def _extracted(
        self, problem: Problem, text: str, method: Extraction, continues_prompt: bool = False
    ) -> str:
        suite = problem.suite
        return extract(
            text,
            prompt=self.given(problem),
            entry_point=problem.entry_point,
            continues_prompt=continues_prompt,
            method=method,
            tested=suite.needed_names if isinstance(suite, Script) else frozenset(),
        )
