"""The trial of a problem that asks for edits, which proves what its tests require."""

from dataclasses import dataclass, replace
from typing import Self

from redraft.projects.building import BuildFailed
from redraft.records import Answer, Verdict
from redraft.sandbox.base import Sandbox
from redraft.suites.base import Suite
from redraft.suites.projects.own_pytest import OwnPytest
from redraft.suites.projects.proving import PROVING_SECONDS, RUNS, Proof, TooSlow, Unsound, prove
from redraft.suites.projects.runs import Observed, Runner
from redraft.suites.projects.suite import ProjectSuite
from redraft.suites.stages import Stages
from redraft.taskfiles.stages import PytestStage, RowStage, Settled
from redraft.taskfiles.trials import Findings, Trial


class ProjectStage(RowStage[ProjectSuite]):
    def with_fields(self, fields: Settled) -> Self:
        """Takes the stage's `proof`, and the `protection` of tests for our own pytest."""
        suite = self.suite
        if "proof" in fields:
            suite = replace(suite, proof=Proof.model_validate(fields["proof"]))
        if "protection" in fields and isinstance(suite.runner, OwnPytest):
            tests = replace(suite.runner.tests, protection=fields["protection"])
            suite = replace(suite, runner=replace(suite.runner, tests=tests))
        return type(self)(suite, self.place, self.visible, self.only_first)


@dataclass(frozen=True, kw_only=True)
class ProjectTrial(Trial[ProjectStage]):
    """Proves each stage. One of them must have a test that fails before any edit."""

    runs: int = RUNS
    may_pass_before: bool = False
    must_pass_wholly: bool = False  # its reference, so that a busy machine leaves no test out

    def suite(self, findings: Findings | None = None) -> Stages:
        """Returns the problem's suite. A runner equips its own sandbox."""
        return replace(super().suite(findings), environment=None)

    def run(self, sandbox: Sandbox) -> Findings:
        warnings: list[str] = []
        if isinstance(runner := self.stages[0].suite.runner, OwnPytest):
            warnings = self._installed_originals(runner.tests, runner.editable, sandbox)
        settled = [self._protection(stage, sandbox) for stage in self.stages]
        stages = list(map(ProjectStage.with_fields, self.stages, settled))
        runners = [_Watched(stage.suite.runner) for stage in stages]
        found: list[Settled] = []
        has_failed = False
        for stage, runner, fields in zip(stages, runners, settled, strict=True):
            must_fail = stage is stages[-1] and not (has_failed or self.may_pass_before)
            proof = self._prove(stage, runner, sandbox, must_fail_before=must_fail)
            has_failed = has_failed or bool(proof.to_fix)
            found.append({**fields, "proof": proof.model_dump()})
        return Findings(found, warnings, all(runner.has_run for runner in runners))

    def _prove(
        self, stage: ProjectStage, runner: Runner, sandbox: Sandbox, *, must_fail_before: bool
    ) -> Proof:
        try:
            return self._proof(stage, runner, sandbox, must_fail_before=must_fail_before)
        except (Unsound, BuildFailed) as error:
            remedy = "; raise timeout, or run fewer" if isinstance(error, TooSlow) else ""
            complaint = f"{stage.place}: {self.task_id} cannot be judged: {error}{remedy}"
            raise type(error)(complaint) from error

    def _proof(
        self, stage: ProjectStage, runner: Runner, sandbox: Sandbox, *, must_fail_before: bool
    ) -> Proof:
        return prove(
            runner,
            self.reference,
            sandbox,
            seconds=stage.suite.timeout or PROVING_SECONDS,
            runs=self.runs,
            must_pass_wholly=self.must_pass_wholly,
            must_fail_before=must_fail_before,
        )

    def _protection(self, stage: ProjectStage, sandbox: Sandbox) -> Settled:
        """Settles whether our own pytest can guard the tests, which it must be able to load."""
        runner = stage.suite.runner
        if not isinstance(runner, OwnPytest):
            return {}
        seconds = runner.tests.total_seconds
        guarded = runner.run(self.reference or Answer(), sandbox, seconds, bool(self.reference))
        failure = guarded.load_failure or next(iter(guarded.failed.values()), None)
        if failure and not self.reference:
            self._refuse_if_broken(PytestStage(runner.tests, stage.place), failure)
        if not (failure and self.reference):
            return {}
        unguarded = {"protection": "none"}
        plain = stage.with_fields(unguarded).suite.runner.run(self.reference, sandbox, seconds)
        if plain.load_failure or not plain.passed:
            raise self._failed_reference(stage, plain.load_failure or failure)
        is_better = guarded.load_failure or set(plain.passed) > set(guarded.passed)
        return unguarded if is_better else {}


@dataclass
class _Watched:
    """Knows whether a proof was made now, or was found in the cache."""

    runner: Runner
    has_run: bool = False

    def identity(self, sandbox: Sandbox) -> object:
        return self.runner.identity(sandbox)

    def run(self, answer: Answer, sandbox: Sandbox, seconds: float, whole: bool = True) -> Observed:
        self.has_run = True
        return self.runner.run(answer, sandbox, seconds, whole)


@dataclass(frozen=True)
class ProvedReference:
    """A suite that does not run again the one answer with which it was proved."""

    suite: Suite
    reference: Answer

    def check(self, answer: Answer, sandbox: Sandbox, partial: bool = False) -> Verdict:
        if (answer.files, answer.code) == (self.reference.files, self.reference.code):
            return Verdict()
        return self.suite.check(answer, sandbox, partial)
