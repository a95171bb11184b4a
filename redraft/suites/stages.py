"""A problem's tests, of whatever kinds, as one suite."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

from redraft.data.places import Place
from redraft.records import Answer, Failure, Verdict
from redraft.runtimes.environments import Environment
from redraft.sandbox.base import Sandbox
from redraft.suites.base import Suite
from redraft.suites.pytests.kit import with_pytest
from redraft.suites.pytests.suite import Pytest


class Stage(NamedTuple):
    """Tests of one kind, which are all visible or all hidden."""

    suite: Suite
    place: Place
    visible: bool = False
    only_first: bool = False  # only its first test is visible; the suite marks the others hidden


@dataclass(frozen=True)
class Stages:
    """Runs each stage as a job of its own, so nothing of a hidden one shows in a visible one."""

    stages: tuple[Stage, ...]  # the visible ones first
    environment: Environment | None = None

    def check(self, answer: Answer, sandbox: Sandbox, partial: bool = False) -> Verdict:
        verdicts: list[Verdict] = []
        failure = None
        for stage in self.stages:
            verdict = stage.suite.check(answer, self.sandbox_of(stage, sandbox), partial)
            verdicts.append(verdict)
            if verdict.failure and not failure:
                failure = verdict.failure.updated(hidden=self._is_hidden(stage, verdict.failure))
            if failure and not partial:
                break
        return Verdict(
            failure=failure,
            sealed=all(verdict.sealed for verdict in verdicts),
            tests=_all_tests(verdicts) if partial else None,
            regressed=any(verdict.regressed for verdict in verdicts),
        )

    def sandbox_of(self, stage: Stage, sandbox: Sandbox) -> Sandbox:
        """Returns the sandbox with what a stage needs."""
        if isinstance(stage.suite, Pytest):
            return with_pytest(sandbox, self.environment)
        return self.environment.equip(sandbox) if self.environment else sandbox

    def _is_hidden(self, stage: Stage, failure: Failure) -> bool:
        if stage.only_first:
            return failure.hidden
        return self.stages[0].visible and not stage.visible


def _all_tests(verdicts: list[Verdict]) -> dict[Hashable, bool]:
    """Joins the stages' tests. One that has a name counts once, however many stages run it."""
    tests: dict[Hashable, bool] = {}
    for stage, verdict in enumerate(verdicts):
        # A suite that cannot count its tests is one test.
        counted = {0: verdict.passed} if verdict.tests is None else verdict.tests
        for test, has_passed in counted.items():
            key = test if isinstance(test, str) else (stage, test)
            tests[key] = tests.get(key, True) and has_passed
    return tests
