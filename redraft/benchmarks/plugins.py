"""Lets a benchmark in a package read replies with an `extract` method of its own."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

from redraft.benchmarks.problem import Problem
from redraft.extraction.kinds import Kind, Method, Stops
from redraft.records import Answer, Judged


@dataclass(frozen=True)
class OwnExtraction(Kind):
    """Reads a reply by calling `extract(problem, text, continues_prompt=..., method=...)`."""

    extract: Callable[..., Answer | str]
    problem: Problem

    @property
    def judged(self) -> Judged:
        return self.problem.kind.judged

    def read(self, reply: str, continues_prompt: bool, method: Method, stops: Stops = ()) -> Answer:
        found = self.extract(self.problem, reply, continues_prompt=continues_prompt, method=method)
        return Answer(code=found) if isinstance(found, str) else found


def use_own_extraction(benchmark: Any) -> None:
    """Makes the benchmark's `extract` method the kind of each of its problems."""
    for task_id, problem in list(benchmark.problems.items()):
        alone = copy(benchmark)  # it is pickled with this problem, so it leaves the others behind
        alone.problems = {task_id: problem}
        benchmark.problems[task_id] = replace(problem, kind=OwnExtraction(alone.extract, problem))
