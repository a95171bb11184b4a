"""HumanEval, by Chen et al. (arXiv 2107.03374), under MIT."""

from dataclasses import replace

from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.problem import Problem, tested_by
from redraft.benchmarks.prompts import function_prompt
from redraft.benchmarks.rows import Row, load_rows
from redraft.benchmarks.task import Choices, Task
from redraft.extraction.kinds import Definition, Stops
from redraft.records import Labels, Mode
from redraft.suites.script import Script
from redraft.templates import Templates

CODE_STOPS = ("\nclass", "\ndef", "\n#", "\n@", "\nprint", "\nif")
STOPS = (*CODE_STOPS, "\n```", "<file_sep>")
SECONDS = 3.0


class HumanEvalRow(Row):
    task_id: str
    prompt: str
    canonical_solution: str
    test: str
    entry_point: str

    def problem(
        self,
        stops: Stops,
        definition: Definition | None = None,
        *,
        task_id: str | None = None,
        labels: Labels = Labels(),  # noqa: B008 - it is frozen
    ) -> Problem:
        """The row as a problem. Unless `definition` says otherwise, the prompt opens the answer."""
        tests = test_script(self.test, self.entry_point)
        suite = Script(tests, self.entry_point, SECONDS, prompt=self.prompt)
        if definition is None:
            definition = Definition(self.entry_point, self.prompt, start=self.prompt.lstrip())
        return Problem(
            task_id or self.task_id,
            self.prompt,
            self.entry_point,
            reference=self.prompt + self.canonical_solution,
            suite=suite,
            labels=labels,
            kind=tested_by(suite, definition),
            stops=stops,
            opening=self.prompt.strip(),
        )


def test_script(test: str, entry_point: str) -> str:
    """A row's `check` function, and the call that runs it."""
    return f"\n{test}\ncheck({entry_point})"


class HumanEval(Benchmark):
    has_sanitizer = True

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        rows, self.data_hash = load_rows(task.files[0], HumanEvalRow)
        for row in rows:
            problem = row.problem(STOPS)
            if "unstripped" in task.variant:  # that one newline has halved a model's score
                problem = replace(problem, opening=row.prompt)
            self.add(problem)

    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str:
        return function_prompt(problem, mode, templates)
