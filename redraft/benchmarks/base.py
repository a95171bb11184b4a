"""What every benchmark offers. Checking one answer is apart from summarizing them all."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from redraft.records import Attempt, Mode, Verdict
from redraft.sandbox.base import Sandbox
from redraft.templates import Templates

Extraction = Literal["answer", "evalplus", "none"]
Tests = Literal["base", "plus"]


@dataclass(frozen=True)
class Problem:
    task_id: str
    prompt: str  # as the data set has it
    entry_point: str
    reference: str | None  # a whole program


class Benchmark(Protocol):
    name: str
    problems: Mapping[str, Problem]
    size: int  # of the whole benchmark, of which `problems` may be a slice
    data_hash: str
    max_new_tokens: int
    stops: tuple[str, ...]  # for base models
    has_visible_tests: bool
    has_base_tests: bool  # a second score is given on those alone
    published_with_sanitizer: bool  # its leaderboards use `--extract evalplus`

    def find_id(self, written: str) -> str | None:
        """The id of the problem that a user or a samples file means."""

    def other_release(self, written: Collection[str]) -> tuple[set[str], str | None]:
        """Those of a file's ids that only another release has, and what to tell the user."""

    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str: ...

    def extract(
        self, problem: Problem, text: str, *, continues_prompt: bool, method: Extraction
    ) -> str: ...

    def check(self, problem: Problem, code: str, sandbox: Sandbox) -> Verdict:
        """Blocks. Runs the visible tests first, so that a hidden failure means they passed."""

    def effort(self, problem: Problem, sandbox: Sandbox) -> float:
        """A guess at how long a check takes, so that long ones can start first."""


class Summarizer(Protocol):
    def __call__(self, problems: Sequence[Sequence[Attempt]]) -> dict[str, float]:
        """Metrics from each problem's samples. Needs no data, so a run folder is enough."""
