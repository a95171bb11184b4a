"""A problem's tests, of whatever kinds, as one suite."""

from dataclasses import dataclass
from typing import NamedTuple

from redraft.data.places import Place
from redraft.records import Answer, Verdict
from redraft.runtimes.environments import Environment
from redraft.sandbox.base import Sandbox
from redraft.suites.base import Check, Suite
from redraft.suites.pytests import Pytest, pytest_kit


class Stage(NamedTuple):
    suite: Suite
    place: Place
    visible: bool = False
    only_first: bool = False  # of its tests is visible, and the suite says if that one failed


@dataclass(frozen=True)
class Stages:
    """Each stage is a job of its own, so nothing of a hidden one shows in a visible failure."""

    stages: tuple[Stage, ...]  # the visible ones first
    environment: Environment | None = None
    to_the_end: bool = False

    def check(self, answer: Answer, sandbox: Sandbox) -> Verdict:
        verdicts, failure = [], None
        for stage in self.stages:
            verdict = Check(stage.suite, answer, self.to_the_end).run(
                self.sandbox_of(stage, sandbox)
            )
            verdicts.append(verdict)
            if verdict.failure and not failure:
                hidden = self.stages[0].visible and not stage.visible
                hidden |= stage.only_first and verdict.failure.hidden
                failure = verdict.failure.updated(hidden=hidden)
                if not self.to_the_end:
                    break
        whole = Verdict(failure=failure, sealed=all(verdict.sealed for verdict in verdicts))
        if not self.to_the_end:
            return whole
        tests = sum(verdict.tests for verdict in verdicts)
        passed = sum(verdict.tests * verdict.score for verdict in verdicts)
        return whole.updated(share_passed=passed / tests, tests=tests)

    def sandbox_of(self, stage: Stage, sandbox: Sandbox) -> Sandbox:
        if isinstance(stage.suite, Pytest):
            if self.environment:
                return self.environment.equip(sandbox, preload=("pytest",))
            return sandbox.equipped(pytest_kit())
        return self.environment.equip(sandbox) if self.environment else sandbox
