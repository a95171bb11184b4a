"""MultiPL-E, by Cassano et al. (arXiv 2208.08227): HumanEval and MBPP in other languages."""

import re
from collections.abc import Callable

from redraft.benchmarks.base import Problem
from redraft.benchmarks.rows import Dataset, Row
from redraft.benchmarks.task import Choices, Task
from redraft.extraction.kinds import Continuation, Kind
from redraft.extraction.polyglot import Stub
from redraft.sandbox.base import Sandbox
from redraft.suites.base import Suite
from redraft.suites.compiled import Compiled, prepare_toolchain
from redraft.suites.script import Script
from redraft.templates import Templates

PYTHON_SECONDS = 15.0
# What the tests define, in one language or another, besides names that look like a test's.
_TAKEN = {"javascript": {"assert"}, "typescript": {"assert"}, "dart": {"expect"}}


class MultipleRow(Row):
    name: str
    prompt: str
    tests: str
    stop_tokens: list[str]


class Multiple(Dataset[MultipleRow]):
    row_type = MultipleRow

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        self.published_raw = True
        self.stops = (*next(iter(self.rows.values())).stop_tokens, "<file_sep>")

    def problem(self, row: MultipleRow, number: int) -> Problem:
        language = self.task.language
        name = Stub(row.prompt, language).entry_point
        suite: Suite = Compiled(language, row.tests)
        if language == "python":
            suite = Script(row.tests, name, PYTHON_SECONDS, module="__main__")
        return Problem(row.name, row.prompt, name, None, suite)

    def instruction(self, problem: Problem, templates: Templates) -> str:
        prompt = problem.prompt.strip()
        return templates.render("function_instruction", prompt=prompt, **self.variables(problem))

    def answer_kind(self, problem: Problem) -> Kind:
        return Continuation(
            problem.entry_point,
            problem.prompt,
            taken=frozenset(_TAKEN.get(self.task.language, ())),
            tests_close=self.rows[problem.task_id].tests.lstrip().startswith("}"),
            stops=self.stops,
            language=self.task.language,
            start=problem.prompt.lstrip(),
        )

    def prepare(self, sandbox: Sandbox, tell: Callable[[str], None]) -> None:
        if self.task.needs:
            self.versions = prepare_toolchain(self.task.language, sandbox, tell)

    def find_id(self, written: str) -> str | None:
        """`53` and `HumanEval/53` both mean `HumanEval_53_add`."""
        if not (found := re.fullmatch(r"(?i)(?:(humaneval|mbpp)[/_])?(\d+)", written.strip())):
            return super().find_id(written)
        start = re.compile(f"(?i){found[1] or '[a-z]+'}_{found[2]}_")
        return next(filter(start.match, self.problems), None)
