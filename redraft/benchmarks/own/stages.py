"""A problem's tests, of whatever kinds, as one suite."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from redraft.benchmarks.own.places import Place
from redraft.records import Answer, Verdict
from redraft.runtimes.environments import Environment
from redraft.sandbox.base import Job, Kit, Listener, Sandbox, StepResult
from redraft.suites.base import Suite
from redraft.suites.pytests import Pytest, pytest_kit


class Stage(NamedTuple):
    suite: Suite
    place: Place
    visible: bool = False


@dataclass(frozen=True)
class Stages:
    """Each stage is a job of its own, so nothing of a hidden one shows in a visible failure."""

    stages: tuple[Stage, ...]  # the visible ones first
    files: Mapping[str, bytes] = field(default_factory=dict)  # for Python's scripts and cases
    environment: Environment | None = None

    def check(self, answer: Answer, sandbox: Sandbox) -> Verdict:
        for stage in self.stages:
            if failure := stage.suite.check(answer, self.sandbox_of(stage, sandbox)).failure:
                hidden = self.stages[0].visible and not stage.visible
                return Verdict(failure=failure.updated(hidden=hidden))
        return Verdict()

    def sandbox_of(self, stage: Stage, sandbox: Sandbox) -> Sandbox:
        if isinstance(stage.suite, Pytest):
            if self.environment:
                return self.environment.equip(sandbox, preload=("pytest",))
            return sandbox.equipped(pytest_kit())
        sandbox = self.environment.equip(sandbox) if self.environment else sandbox
        return with_files(sandbox, self.files) if self.files else sandbox


class Altered:
    """A sandbox that changes each job before it runs it, and keeps the last one's results."""

    def __init__(self, sandbox: Sandbox, alter: Callable[[Job], Job]) -> None:
        self._sandbox, self._alter = sandbox, alter
        self.name, self.runtime = sandbox.name, sandbox.runtime
        self.results: list[StepResult] = []

    def run(self, job: Job, listener: Listener | None = None) -> list[StepResult]:
        self.results = self._sandbox.run(self._alter(job), listener)
        return self.results

    def equipped(self, kit: Kit) -> Sandbox:
        return Altered(self._sandbox.equipped(kit), self._alter)

    def close(self) -> None:
        """The sandbox is the run's."""


def with_files(sandbox: Sandbox, files: Mapping[str, bytes]) -> Sandbox:
    return Altered(sandbox, lambda job: replace(job, files={**files, **job.files}))


def same_value(expected: Any, actual: Any) -> bool:
    """A file cannot write a tuple, or a float to its last digit."""
    if isinstance(expected, list):
        is_alike = isinstance(actual, list | tuple) and len(expected) == len(actual)
        return is_alike and all(map(same_value, expected, actual))
    if isinstance(expected, dict):
        is_alike = isinstance(actual, dict) and expected.keys() == actual.keys()
        return is_alike and all(same_value(item, actual[key]) for key, item in expected.items())
    if isinstance(expected, float) and isinstance(actual, float):
        is_close = math.isclose(expected, actual, rel_tol=1e-6, abs_tol=1e-9)
        return is_close or (math.isnan(expected) and math.isnan(actual))
    return bool(expected == actual)
