"""HumanEval, by Chen et al. (arXiv 2107.03374), under MIT."""

from redraft.benchmarks.base import Problem
from redraft.benchmarks.harness.family import CODE_STOPS, PythonFunctions
from redraft.benchmarks.rows import Row
from redraft.suites.script import Script

STOPS = (*CODE_STOPS, "\n```", "<file_sep>")
SECONDS = 3.0


class HumanEvalRow(Row):
    task_id: str
    prompt: str
    canonical_solution: str
    test: str
    entry_point: str

    def problem(self) -> Problem:
        suite = Script(test_script(self.test, self.entry_point), self.entry_point, SECONDS)
        reference = self.prompt + self.canonical_solution
        return Problem(self.task_id, self.prompt, self.entry_point, reference, suite)


def test_script(test: str, entry_point: str) -> str:
    return f"\n{test}\ncheck({entry_point})"


class HumanEval(PythonFunctions[HumanEvalRow]):
    row_type = HumanEvalRow
    stops = STOPS

    def problem(self, row: HumanEvalRow, number: int) -> Problem:
        return row.problem()

    def opening(self, problem: Problem) -> str:
        # That one newline has halved a model's score.
        return problem.prompt if "unstripped" in self.task.variant else problem.prompt.strip()
