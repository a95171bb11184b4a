"""StudentEval, by Babe et al. (arXiv 2306.04556): beginners' prompts for 48 problems."""

import re
from itertools import chain

from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.metrics import Samples, by_group, pass_rates
from redraft.benchmarks.problem import Problem, tested_by
from redraft.benchmarks.prompts import function_prompt
from redraft.benchmarks.quirks import HarnessFormat
from redraft.benchmarks.rows import Row, load_rows
from redraft.benchmarks.task import Choices, Task
from redraft.extraction.kinds import Definition
from redraft.records import Attempt, Labels, Mode
from redraft.suites.script import Script
from redraft.templates import Templates

STOPS = ("\ndef", "\nclass", "\nif", "\nprint")
SECONDS = 15.0


class StudentRow(Row):
    problem: str
    prompt: str
    assertions: str
    is_first_success: bool
    is_last_success: bool
    is_first_failure: bool
    is_last_failure: bool

    @property
    def group(self) -> str | None:
        """Which of a student's tries this was. Rows of no group are no part of the benchmark."""
        groups = {
            "First Success": self.is_first_success,
            "Last Success": self.is_last_success,
            "First Failure": self.is_first_failure,
            "Last Failure": self.is_last_failure,
        }
        return next((name for name, is_in in groups.items() if is_in), None)


class StudentEval(Benchmark):
    has_sanitizer = True

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        self.harness_format = HarnessFormat(_harness_metrics, self._harness_reference)
        rows, self.data_hash = load_rows(task.files[0], StudentRow)
        self._rows = {str(number): row for number, row in enumerate(rows)}
        first_ids: dict[tuple[str, str, str], str] = {}
        for task_id, row in self._rows.items():
            if group := row.group:
                first_id = first_ids.setdefault((row.problem, row.prompt, group), task_id)
                labels = Labels(groups=(group,), cluster=row.problem, same_as=first_id)
                self.add(_problem(task_id, row, labels))

    @property
    def size(self) -> int:
        """The number of problems, which is counted only if the whole file is at hand."""
        is_whole_file = len(self._rows) >= self.task.problems
        return len(self.problems) if is_whole_file else self.task.problems

    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str:
        return function_prompt(problem, mode, templates)

    def _harness_reference(self, problem: Problem) -> dict[str, object]:
        row = self._rows[problem.task_id]
        return row.model_dump(include={"prompt", "assertions", "problem"}) | {"group": row.group}


def _problem(task_id: str, row: StudentRow, labels: Labels) -> Problem:
    functions = re.findall(r"^def (\w+)", row.prompt, re.MULTILINE)
    entry_point = functions[-1] if functions else row.problem
    suite = Script(row.assertions, entry_point, SECONDS, module="__main__")
    return Problem(
        task_id,
        row.prompt,
        entry_point,
        reference=None,
        suite=suite,
        labels=labels,
        kind=tested_by(suite, Definition(entry_point, row.prompt, start=row.prompt.lstrip())),
        stops=STOPS,
        opening=row.prompt.rstrip(),
    )


def pooled_rates(problems: Samples) -> dict[str, float]:
    """pass@k, where rows with the same problem, prompt and group count as one."""
    pools: dict[str | None, list[Attempt]] = {}
    for attempt in chain.from_iterable(problems):
        pools.setdefault(attempt.labels.same_as, []).append(attempt)
    return pass_rates(list(pools.values()))


def _harness_metrics(problems: Samples) -> list[dict[str, object]]:
    groups = by_group(problems)
    return [
        {"group": name, "pass1": pooled_rates(groups[name])["pass@1"]} for name in sorted(groups)
    ]
