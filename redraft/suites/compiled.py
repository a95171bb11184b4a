"""Tests in any language, which are built and run as one program with the answer."""

from collections.abc import Callable
from dataclasses import dataclass

from redraft.records import Answer, Verdict
from redraft.runtimes.jobs import Program
from redraft.runtimes.languages import TOOLCHAINS
from redraft.runtimes.runner import runner_for
from redraft.sandbox.base import Sandbox
from redraft.suites.compiled_failures import blames_source, failure_of


@dataclass(frozen=True)
class Compiled:
    toolchain: str
    tests: str
    joint: str = "\n"
    seconds: float | None = None  # to run, in place of the toolchain's own limit

    def check(self, answer: Answer, sandbox: Sandbox) -> Verdict:
        runner = runner_for(TOOLCHAINS[self.toolchain], sandbox, lambda note: None)
        program = Program(answer.code + self.joint, self.tests)
        outcome = runner.run(program, self.seconds)
        if outcome.passed:
            return Verdict()
        if not outcome.built and not blames_source(outcome):
            runner.control()  # a compiler that is starved or broken is no fault of the answer's
        return Verdict(failure=failure_of(outcome, program, runner.toolchain))


def prepare_toolchain(name: str, sandbox: Sandbox, tell: Callable[[str], None]) -> dict[str, str]:
    """Raises NotReady unless a right program passes and a wrong one fails. Returns versions."""
    return {name: runner_for(TOOLCHAINS[name], sandbox, tell).version}
