"""The contract of a benchmark: it holds problems, and words a prompt for each."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from redraft.benchmarks.problem import Problem
from redraft.benchmarks.quirks import HarnessFormat, Postprocess, as_harness, cut_at_stops
from redraft.benchmarks.task import Choices, Task
from redraft.errors import InputError, InvalidRow
from redraft.records import Attempt, Mode, Verdict
from redraft.sandbox.base import Sandbox
from redraft.suites.base import Check
from redraft.templates import Templates

Submit = Callable[[Check], Future[Verdict]]
Tell = Callable[[str], None]

NOT_A_RAW_PROMPT = "the harness gives raw prompts, and this run gave an instruction in a chat"


class Review(NamedTuple):
    """What `redraft check` has found out about a project's tests, and about its prompt."""

    must_turn_green: list[str]
    must_stay_green: list[str]
    left_out: dict[str, str]  # with the cause
    warnings: list[str]


class Benchmark(ABC):
    """A subclass sets `data_hash`, adds its problems and writes `prompt`. All else has a default.

    How a reply is read and judged is said by each `Problem`.
    """

    data_hash: str  # a run does not resume once this changes
    max_new_tokens = 1024
    choices_used: tuple[str, ...] = ()  # the fields of `Choices` that only some tasks read
    takes_max_length = True  # else `--max-length` is ignored, as the harness does for some tasks
    has_visible_tests = False
    has_secret_references = False  # a hint that is drawn from one would give the answer away
    has_leaderboard = False  # a score on a part of it comes with bounds for the whole
    has_sanitizer = False  # `--extract evalplus` makes sense
    own_wording: str | None = None  # the template whose default text is not the published one
    describer: "Benchmark | None" = None  # asks the model to put each problem into words first
    harness_format = HarnessFormat()

    def __init__(self, task: Task, choices: Choices) -> None:
        self.task = task
        self.choices = choices
        self.name = task.name
        self.problems: dict[str, Problem] = {}
        self.families: dict[str, list[str]] = {}  # the forms of one problem, by its number
        self.versions: dict[str, str] = {}  # of its toolchain or libraries, once it is prepared
        self.skipped: list[InvalidRow] = []  # under --skip-invalid
        self.paths_read: set[Path] = set()  # a `Checker` loads it again once one has changed
        self.private: tuple[Path, ...] = ()  # folders that hold its answers

    @property
    def size(self) -> int:
        """How many problems the whole benchmark has. The data at hand may be a part of it."""
        return max(self.task.problems, len(self.problems))

    @property
    def pool(self) -> str:
        """The name that seeds are drawn from. Tasks with problems in common share it."""
        return self.task.pool or self.name

    @property
    def needs_preparing(self) -> bool:
        """Whether `prepare` has anything to find out."""
        return bool(self.task.needs)

    def add(self, problem: Problem, postprocess: Postprocess = cut_at_stops) -> None:
        """Adds a problem. `postprocess` is how the BigCode harness would read a completion."""
        if problem.task_id in self.problems:
            raise InputError(f"the data of {self.name} has {problem.task_id} twice")
        if not self.task.executes:
            problem = replace(problem, executes=False)
        if self.choices.as_harness:
            problem = as_harness(problem, postprocess)
        self.problems[problem.task_id] = problem

    @abstractmethod
    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str:
        """The first prompt: an instruction for a chat model, or text for a base model to go on."""

    def prompt_again(self, problem: Problem, templates: Templates) -> str:
        """What a base model is given after feedback."""
        return self.prompt(problem, "base", templates)

    def incomparable(self, mode: Mode, templates: Templates) -> str | None:
        """Why a score from these prompts cannot stand beside a published one, if it cannot."""
        if mode == "chat" and self.task.in_harness:
            return NOT_A_RAW_PROMPT
        if self.own_wording and self.own_wording not in templates.replaced:
            return (
                "the prompt is in our own words, which --prompts published or the template "
                f"{self.own_wording} replaces"
            )
        return None

    def began_as(self, data_hash: str, size: int) -> bool:
        """Whether its first problems are the whole of an earlier version of it."""
        return False

    def choose(self, task_ids: Collection[str]) -> None:  # noqa: B027
        """Learns which problems will be run. Comes before `prepare`."""

    def shows_tests(self, task_id: str) -> bool:
        """Whether that problem has visible tests."""
        return self.has_visible_tests

    def require_visible_tests(self) -> None:
        """Raises InputError unless the chosen problems have visible tests."""
        if not self.has_visible_tests:
            raise InputError(f"{self.name} has no visible tests; use --feedback-tests all")

    def prepare(self, sandbox: Sandbox, tell: Tell) -> None:  # noqa: B027
        """Raises NotReady unless what the task needs works in this sandbox. Fills `versions`."""

    def try_problems(self, submit: Submit, runtime: str, tell: Tell) -> None:  # noqa: B027
        """Raises InputError if some chosen problems cannot be judged. Comes after `prepare`."""

    def forgo_feedback(self) -> None:  # noqa: B027
        """Learns that no model will be told of a failure. Comes before any problem is used."""

    def spare_proved_references(self) -> None:  # noqa: B027
        """Lets a reference that a trial is about to run pass without a second run."""

    def reviews(self) -> dict[str, Review]:
        """Those of the chosen problems that ask for edits, by id. Comes after `try_problems`."""
        return {}

    def note_references(self, attempts: Sequence[Attempt], sandbox: Sandbox) -> None:  # noqa: B027
        """Takes the verdicts that `redraft check` gave the references, to remember them."""

    def find_id(self, written: str) -> str | None:
        """The id of the problem that a user or a samples file means."""
        if written in self.problems:
            return written
        return self._other_spellings.get(_loosely(written))

    def other_release(self, written: Collection[str]) -> tuple[set[str], str | None]:
        """Those of a samples file's ids to leave out, and what to tell the user about them."""
        return set(), None

    @cached_property
    def _other_spellings(self) -> dict[str, str]:
        """Ids by looser spellings: `2`, `Mbpp_2` and `mbpp/2` all mean `Mbpp/2`."""
        spellings = {_loosely(task_id): task_id for task_id in self.problems}
        by_number = {task_id.rpartition("/")[2]: task_id for task_id in self.problems}
        numbers_are_unique = len(by_number) == len(self.problems)
        return by_number | spellings if numbers_are_unique else spellings


def _loosely(task_id: str) -> str:
    return task_id.strip().lower().replace("_", "/")
