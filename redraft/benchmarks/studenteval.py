"""StudentEval, by Babe et al. (arXiv 2306.04556): beginners' prompts for 48 problems."""

import re
from itertools import chain

from redraft.benchmarks.base import Problem, Samples
from redraft.benchmarks.metrics import pass_rates
from redraft.benchmarks.rows import Dataset, Row
from redraft.benchmarks.task import Choices, Task
from redraft.records import Attempt, Labels
from redraft.suites.script import Script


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
        names = ("First Success", "Last Success", "First Failure", "Last Failure")
        return next((n for n in names if getattr(self, f"is_{n.lower().replace(' ', '_')}")), None)


class StudentEval(Dataset[StudentRow]):
    has_sanitizer = True
    row_type = StudentRow
    stops = ("\ndef", "\nclass", "\nif", "\nprint")

    def __init__(self, task: Task, choices: Choices) -> None:
        self._first_ids: dict[tuple[str, str, str], str] = {}
        self._rows_read = 0
        super().__init__(task, choices)

    @property
    def size(self) -> int:
        """Rows of no group are no part of the benchmark, and only the whole file says how many."""
        return len(self.problems) if self._rows_read >= self.task.problems else self.task.problems

    def problem(self, row: StudentRow, number: int) -> Problem | None:
        self._rows_read += 1
        if row.group is None:
            return None
        entry_point = (re.findall(r"^def (\w+)", row.prompt, re.MULTILINE) or [row.problem])[-1]
        first = self._first_ids.setdefault((row.problem, row.prompt, row.group), str(number))
        labels = Labels(groups=(row.group,), cluster=row.problem, same_as=first)
        suite = Script(row.assertions, entry_point, 15.0, module="__main__")
        return Problem(str(number), row.prompt, entry_point, None, suite, labels)

    def opening(self, problem: Problem) -> str:
        return problem.prompt.rstrip()


def pooled_rates(problems: Samples) -> dict[str, float]:
    """Rows with the same problem, prompt and group count as one."""
    pools: dict[str | None, list[Attempt]] = {}
    for attempt in chain.from_iterable(problems):
        pools.setdefault(attempt.labels.same_as, []).append(attempt)
    return pass_rates(list(pools.values()))
