"""Runs the Python that a feedback mode gives, in a worker, apart from the problem's tests."""

from contextlib import closing
from typing import TYPE_CHECKING, NamedTuple

from redraft.records import Answer, GivenTests, Ran
from redraft.sandbox.base import Sandbox
from redraft.suites.given_tests import suite_of

if TYPE_CHECKING:
    from redraft.benchmarks.problem import Workspace
    from redraft.judge.worker import Context

OUTPUT_BYTES = 4000


class ExecutionCall(NamedTuple):
    """Runs code among the files and libraries that a model's cells would have."""

    code: str
    seconds: float
    tests: GivenTests | None = None  # without them, what the code prints is the result

    def __call__(self, context: "Context") -> Ran:
        problem = context.problem
        workspace = problem.workspace()
        sandbox = workspace.equip(context.sandbox)
        if self.tests is None:
            return self._run_alone(sandbox, workspace)
        suite = suite_of(
            self.tests, self.code, problem.entry_point, self.seconds, workspace.files, problem.suite
        )
        failure = suite.check(Answer(code=self.code), sandbox).failure
        return Ran(status="error" if failure else "ok", failure=failure)

    def _run_alone(self, sandbox: Sandbox, workspace: "Workspace") -> Ran:
        limits = sandbox.limits._replace(seconds=self.seconds, output_bytes=OUTPUT_BYTES)
        with closing(workspace.session(sandbox, limits)) as session:
            result = session.run(self.code)
        gap = f"\n[{result.omitted} bytes are left out]\n" if result.omitted else ""
        return Ran(status=result.status, output=result.printed + gap + result.tail)
