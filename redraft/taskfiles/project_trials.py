"""The trial of a problem that asks for edits, which proves what its tests require."""

from dataclasses import dataclass, replace
from typing import Self

from redraft.errors import InputError
from redraft.projects.building import BuildFailed
from redraft.sandbox.base import Sandbox
from redraft.suites.projects.proving import PROVING_SECONDS, Proof, TooSlow, Unsound, prove
from redraft.suites.projects.suite import ProjectSuite
from redraft.taskfiles.stages import RowStage, Settled
from redraft.taskfiles.trials import Findings, Trial


class ProjectStage(RowStage[ProjectSuite]):
    def with_fields(self, fields: Settled) -> Self:
        if "proof" not in fields:
            return self
        return replace(self, suite=replace(self.suite, proof=Proof.model_validate(fields["proof"])))


@dataclass(frozen=True, kw_only=True)
class ProjectTrial(Trial[ProjectStage]):
    """Some stage must have a test that fails before any edit."""

    def run(self, sandbox: Sandbox) -> Findings:
        *earlier, last = self.stages
        try:
            proof = self._prove(last, sandbox, must_fail_before=True)
            proofs = [self._prove(stage, sandbox) for stage in earlier]
        except Unsound as error:
            if isinstance(error, TooSlow):
                raise
            proofs = [self._prove(stage, sandbox) for stage in earlier]
            if not any(one.to_fix for one in proofs):
                raise
            proof = self._prove(last, sandbox)
        return Findings([{"proof": one.model_dump()} for one in (*proofs, proof)])

    def _prove(
        self, stage: ProjectStage, sandbox: Sandbox, *, must_fail_before: bool = False
    ) -> Proof:
        try:
            return prove(
                stage.suite.runner,
                self.reference,
                sandbox,
                seconds=stage.suite.timeout or PROVING_SECONDS,
                must_fail_before=must_fail_before,
            )
        except (Unsound, BuildFailed) as error:
            raise self._of_row(stage, error) from error

    def _of_row(self, stage: ProjectStage, error: InputError) -> InputError:
        """Returns an error of the same type that says which row it is about."""
        return type(error)(f"{stage.place}: {self.task_id} cannot be judged: {error}")
