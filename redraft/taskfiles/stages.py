"""A row's tests, by the suite that runs them. Each is a stage of the problem's one suite."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

from redraft.data.places import Place
from redraft.data.text import decode
from redraft.records import Answer, Failure, Status
from redraft.sandbox.base import Sandbox
from redraft.suites.apps import AppsSuite
from redraft.suites.base import Suite
from redraft.suites.compiled import Compiled
from redraft.suites.pytests.suite import Pytest
from redraft.suites.script import Script
from redraft.suites.stages import Stage
from redraft.taskfiles.inline_tests import taken_from_solution

S = TypeVar("S", bound=Suite, covariant=True)
Settled = Mapping[str, Any]  # fields of a suite that a trial has found. They are stored as JSON.
Selection = tuple[tuple[str, ...], tuple[str, ...] | None]  # a Pytest's `tests` and `visible`

# With an answer that does nothing, these errors can only be the tests' own doing.
_BROKEN_TESTS = re.compile(
    "ModuleNotFoundError|SyntaxError|IndentationError|RecursionError|FixtureLookupError"
    "|No test ran|pytest stopped"
)


class ReferenceRun(NamedTuple):
    failure: Failure | None
    settled: Settled = {}


@dataclass(frozen=True)
class RowStage(Generic[S]):
    """Tests of one sort from one column. As it is, this class serves `cases`."""

    suite: S
    place: Place
    visible: bool = False
    only_first: bool = False  # only its first test is visible

    is_code: ClassVar[bool] = False  # then it may be written so that nothing can fail it

    def as_stage(self) -> Stage:
        return Stage(self.suite, self.place, self.visible, self.only_first)

    def with_fields(self, fields: Settled) -> Self:
        """Returns the stage with these fields of its suite replaced."""
        suite: Any = self.suite
        return replace(self, suite=replace(suite, **fields)) if fields else self

    def with_first_visible(self) -> Self:
        """Returns the stage with its first test visible, if its shape has no place for a mark."""
        return self

    def needed_names(self) -> frozenset[str]:
        """Returns the names that the tests take from the answer."""
        return frozenset()

    def selections(self) -> list[Selection]:
        """Returns the tests that it chooses among the files, for the problem's digest."""
        return []

    def try_reference(self, reference: Answer, sandbox: Sandbox) -> ReferenceRun:
        return ReferenceRun(self.suite.check(reference, sandbox).failure)

    def is_broken(self, failure: Failure) -> bool:
        """Says whether the failure of an answer that does nothing is the tests' own fault."""
        return False


class InputOutputStage(RowStage[AppsSuite]):
    def with_first_visible(self) -> Self:
        return replace(self, visible=True, only_first=True)


class CompiledStage(RowStage[Compiled]):
    is_code = True


class ScriptStage(RowStage[Script]):
    is_code = True

    def with_first_visible(self) -> Self:
        if not self.suite.items:
            return self
        stage = self.with_fields({"only_first_visible": True})
        return replace(stage, visible=True, only_first=True)

    def needed_names(self) -> frozenset[str]:
        return self.suite.needed_names

    def try_reference(self, reference: Answer, sandbox: Sandbox) -> ReferenceRun:
        """Settles the strongest protection under which the reference passes."""
        for protection in self.suite.protections:
            failure = replace(self.suite, protection=protection).check(reference, sandbox).failure
            if not failure:
                break
        return ReferenceRun(failure, {"protection": protection})

    def is_broken(self, failure: Failure) -> bool:
        return bool(_BROKEN_TESTS.match(failure.error or ""))


class PytestStage(RowStage[Pytest]):
    is_code = True

    def needed_names(self) -> frozenset[str]:
        names: set[str] = set()
        for name, content in self.suite.files.items():
            if name.endswith(".py") and b"solution" in content:
                names |= taken_from_solution(decode(content))
        return frozenset(names)

    def selections(self) -> list[Selection]:
        return [(self.suite.tests, self.suite.visible)]

    def try_reference(self, reference: Answer, sandbox: Sandbox) -> ReferenceRun:
        """Settles the strongest protection under which it passes, and how many tests it passes."""
        for protection in self.suite.protections:
            run = replace(self.suite, protection=protection).run(reference, sandbox)
            if not run.failure:
                break
        settled = {"protection": protection, "min_passed": len(run.passed)}
        return ReferenceRun(run.failure, settled)

    def is_broken(self, failure: Failure) -> bool:
        if failure.status is Status.TIMEOUT:
            return not failure.test  # they take too long to load
        return bool(_BROKEN_TESTS.match(failure.error or ""))


R = TypeVar("R", bound=RowStage[Suite])


def in_order(stages: Iterable[R]) -> tuple[R, ...]:
    """Returns the stages as they run, with the visible ones first."""
    first, *others = sorted(stages, key=lambda stage: not stage.visible)
    if not first.visible:
        first = first.with_first_visible()
    return (first, *others)
