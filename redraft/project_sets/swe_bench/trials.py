"""Proves a problem, and makes its suite: the official tests, and the old ones for feedback."""

from dataclasses import dataclass, replace
from functools import partial

from redraft.project_sets.base import PublishedTrial
from redraft.project_sets.swe_bench.judging import HarnessRun
from redraft.records import Answer, Verdict
from redraft.sandbox.base import Sandbox
from redraft.suites.projects.proving import Proof, Unsound, remembered
from redraft.suites.projects.runs import Runner
from redraft.suites.projects.suite import ProjectSuite
from redraft.suites.stages import Stages
from redraft.taskfiles.project_trials import ProjectStage
from redraft.taskfiles.trials import Findings

SECONDS = 1800  # the harness's
# The harness goes by the listed tests alone.
_OFFICIAL = Proof(must_exit_cleanly=False, must_complete=False, knows_failures=False, seconds=0)


@dataclass(frozen=True, kw_only=True)
class OfficialTrial(PublishedTrial):
    """Its last stage is the official one. Before it may stand the tests as the project has them."""

    def suite(self, findings: Findings | None = None) -> Stages:
        suite = super().suite(findings)
        return _OfficialFirst(suite.stages) if len(suite.stages) > 1 else suite

    def _proof(
        self, stage: ProjectStage, runner: Runner, sandbox: Sandbox, *, must_fail_before: bool
    ) -> Proof:
        assert self.reference
        prove = _prove_old_tests if stage.visible else _prove_official
        make = partial(prove, stage.suite, runner, self.reference, sandbox)
        return remembered(runner, sandbox, self.reference.text, make)


def _prove_official(
    suite: ProjectSuite, runner: Runner, reference: Answer, sandbox: Sandbox
) -> Proof:
    listed = suite.runner
    assert isinstance(listed, HarnessRun)
    proof = _OFFICIAL.updated(to_fix=listed.fail_to_pass, to_keep=listed.pass_to_pass)
    suite = replace(suite, runner=runner, proof=proof)
    if failure := suite.check(reference, sandbox).failure:
        raise Unsound(f"its reference does not resolve it here ({failure.in_brief()})")
    if suite.check(Answer(), sandbox).passed:
        raise Unsound("the empty patch resolves it here")
    return proof


def _prove_old_tests(
    suite: ProjectSuite, runner: Runner, reference: Answer, sandbox: Sandbox
) -> Proof:
    assert isinstance(suite.runner, HarnessRun)
    if not suite.runner.pass_to_pass:
        return _OFFICIAL
    before, after = (runner.run(one, sandbox, SECONDS).passed for one in (Answer(), reference))
    return _OFFICIAL.updated(to_keep=tuple(sorted({*before} & {*after})))


class _OfficialFirst(Stages):
    """The old tests never change a verdict. They only say whether a failure can be shown."""

    def check(self, answer: Answer, sandbox: Sandbox, partial: bool = False) -> Verdict:
        old, official = (stage.suite for stage in self.stages)
        verdict = official.check(answer, sandbox, partial)
        if not verdict.failure or verdict.failure.status == "bad_edit":
            return verdict
        assert isinstance(old, ProjectSuite)
        shown = old.check(answer, sandbox).failure if old.proof.to_keep else None
        return verdict.updated(failure=shown or verdict.failure.updated(hidden=True))
