"""What every benchmark offers: problems, and for each a prompt and a kind of answer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path

from redraft.benchmarks.plugins import OwnExtraction, with_own_extraction
from redraft.benchmarks.problem import Problem as Problem
from redraft.benchmarks.problem import Workspace as Workspace
from redraft.benchmarks.task import Choices, Task
from redraft.errors import InputError, InvalidRow
from redraft.extraction.kinds import Definition, Kind, Method, ProjectEdits
from redraft.records import Answer, Attempt, Mode, Verdict
from redraft.runtimes.environments import Environment
from redraft.runtimes.languages import LANGUAGES, Language
from redraft.sandbox.base import Sandbox
from redraft.suites.base import Check
from redraft.templates import Templates

Samples = Sequence[Sequence[Attempt]]  # of each problem
Submit = Callable[[Check], Future[Verdict]]


class Benchmark(ABC):
    """A subclass fills `problems` and writes `prompt`. All else has a default."""

    max_new_tokens = 1024
    stops: tuple[str, ...] = ()  # for base models
    has_visible_tests = False
    has_secret_references = False  # any hint that is drawn from one would give the answer away
    has_base_tests = False  # a second score is given on those alone
    has_sanitizer = False  # `--extract evalplus` makes sense
    published_with_sanitizer = False  # its leaderboards use that
    takes_max_length = True  # the harness lets some tasks set their own
    data_hash: str

    def __init__(self, task: Task, choices: Choices) -> None:
        self.task, self.choices, self.name = task, choices, task.name
        self.problems: dict[str, Problem] = {}
        self.versions: dict[str, str] = {}  # of its toolchain or libraries, once it is prepared
        self.skipped: list[InvalidRow] = []  # under --skip-invalid
        self.private: tuple[Path, ...] = ()  # folders that hold its answers

    @property
    def size(self) -> int:
        """Of the whole benchmark, of which `problems` may be a slice."""
        return max(self.task.problems, len(self.problems))

    @property
    def pool(self) -> str:
        """Tasks of one pool ask the same of any problem that they share."""
        return self.task.pool or self.name

    def completed(self, problem: Problem) -> Problem:
        """The problem with what the methods below say of it, until each benchmark says it there."""
        if type(self).extract is not Benchmark.extract:
            return with_own_extraction(self, problem)
        kind = self.answer_kind(problem)
        if self.choices.as_harness:
            read = import_module("redraft.compat.answers").read_as_harness
            kind = OwnExtraction(partial(read, copy(self)), problem)
        language = self.language_of(problem)
        return replace(
            problem,
            kind=kind,
            language=next(key for key, one in LANGUAGES.items() if one is language),
            stops=self.stops_of(problem.task_id),
            workspace=partial(Workspace, *self.workspace(problem)),
            executes=self.task.executes,
            has_base_tests=self.has_base_tests,
            published_with_sanitizer=self.published_with_sanitizer,
        )

    def language_of(self, problem: Problem) -> Language:
        return LANGUAGES.get(self.task.language, LANGUAGES["python"])

    def stops_of(self, task_id: str) -> tuple[str, ...]:
        return self.stops

    @abstractmethod
    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str: ...

    def prompt_again(self, problem: Problem, templates: Templates) -> str:
        """What a base model is given after feedback."""
        return self.prompt(problem, "base", templates)

    def answer_kind(self, problem: Problem) -> Kind:
        return Definition(problem.entry_point, completion="search")

    def extract(
        self, problem: Problem, text: str, *, continues_prompt: bool, method: Method
    ) -> Answer | str:
        """A benchmark in a package may replace this, and give the code as text."""
        stops = self.stops_of(problem.task_id)
        return self.answer_kind(problem).read(text, continues_prompt, method, stops)

    def workspace(self, problem: Problem) -> Workspace:
        return Workspace(next((n for n in self.task.needs if isinstance(n, Environment)), None))

    def incomparable(self, mode: Mode, templates: Templates) -> str | None:
        """Why a score from these prompts cannot stand beside a published one."""
        return None

    def choose(self, task_ids: Collection[str]) -> None:  # noqa: B027
        """Learns which problems will be run. Comes before `prepare`."""

    def require_visible_tests(self) -> None:
        if not self.has_visible_tests:
            raise InputError(f"{self.name} has no visible tests; use --feedback-tests all")

    def prepare(self, sandbox: Sandbox, tell: Callable[[str], None]) -> None:  # noqa: B027
        """Raises NotReady unless its checks can run in this sandbox. Comes before any request."""

    @property
    def needs_preparing(self) -> bool:
        return type(self).prepare is not Benchmark.prepare

    def try_problems(self, submit: Submit, runtime: str, tell: Callable[[str], None]) -> None:  # noqa: B027
        """After `prepare`, raises InputError if some cannot be judged."""

    def edits(self, problem: Problem) -> ProjectEdits | None:
        """Where its answer is a change to a project's files."""
        return None

    def note_references(self, attempts: Sequence[Attempt], sandbox: Sandbox) -> None:  # noqa: B027
        """Takes what `redraft check` found, for a task that remembers which cannot pass."""

    def effort(self, problem: Problem, sandbox: Sandbox) -> float:
        """A guess at how long a check takes, so that long ones can start first."""
        return 0

    def find_id(self, written: str) -> str | None:
        """The id of the problem that a user or a samples file means."""
        return written if written in self.problems else self._spellings.get(_loosely(written))

    def find_ids(self, written: str) -> Collection[str]:
        """The problems that one entry of `--ids` chooses."""
        return [found] if (found := self.find_id(written)) else []

    def first(self, ids: list[str], limit: int | None) -> list[str]:
        """The problems that `--limit` chooses."""
        return ids[:limit]

    def other_release(self, written: Collection[str]) -> tuple[set[str], str | None]:
        """Those of a file's ids that only another release has, and what to tell the user."""
        return set(), None

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """`2`, `Mbpp_2` and `mbpp/2` all mean `Mbpp/2`."""
        numbers = {task_id.rpartition("/")[2]: task_id for task_id in self.problems}
        unique = numbers if len(numbers) == len(self.problems) else {}
        return unique | {_loosely(task_id): task_id for task_id in self.problems}


def _loosely(task_id: str) -> str:
    return task_id.strip().lower().replace("_", "/")
