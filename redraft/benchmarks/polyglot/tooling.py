"""What MultiPL-E and HumanEvalPack share: a toolchain, and the words for a language."""

from collections.abc import Callable

from redraft.benchmarks.base import Benchmark, Problem
from redraft.sandbox.base import Sandbox
from redraft.suites.compiled import prepare_toolchain


class WithToolchain(Benchmark):
    toolchain: str

    def prepare(self, sandbox: Sandbox, tell: Callable[[str], None]) -> None:
        if self.task.needs:
            self.versions = prepare_toolchain(self.toolchain, sandbox, tell)

    def variables(self, problem: Problem) -> dict[str, str]:
        language = self.language_of(problem)
        return {
            "language": language.name,
            "fence": language.tags[0],
            "entry_point": problem.entry_point,
        }
