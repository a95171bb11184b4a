"""MBPP's test split, by Austin et al. (arXiv 2108.07732), under CC-BY-4.0."""

import re

from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.problem import Problem, tested_by
from redraft.benchmarks.prompts import function_prompt
from redraft.benchmarks.rows import Row, load_rows
from redraft.benchmarks.task import Choices, Task
from redraft.extraction.kinds import Definition
from redraft.records import Mode
from redraft.suites.script import Script
from redraft.templates import Templates

STOPS = ("\nclass", "\nassert", '\n"""', "\nprint", "\nif", "\n<|/", "\n```")
SECONDS = 3.0


class MbppRow(Row):
    task_id: str
    text: str
    code: str
    test_list: list[str]
    test_setup_code: str | None = None


class Mbpp(Benchmark):
    """Asks for a function from a sentence and its first test, which is therefore visible."""

    has_sanitizer = True
    has_visible_tests = True

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        rows, self.data_hash = load_rows(task.files[0], MbppRow)
        for row in rows:
            self.add(_problem(row))

    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str:
        return function_prompt(problem, mode, templates)

    def find_id(self, written: str) -> str | None:
        """Finds a problem by its bare number, which other tools write as `Mbpp/11`."""
        return super().find_id(re.sub(r"(?i)^\s*mbpp[/_]", "", written))


def _problem(row: MbppRow) -> Problem:
    shown_test, *hidden_tests = row.test_list
    entry_point = _entry_point(shown_test, row.code)
    setup = (row.test_setup_code or "").splitlines()
    tests = "\n".join([*setup, shown_test, *hidden_tests])
    suite = Script(tests, entry_point, SECONDS, only_first_visible=True, reference=row.code)
    prompt = f'"""\n{row.text}\n{shown_test}\n"""\n'
    return Problem(
        row.task_id,
        prompt,
        entry_point,
        reference=row.code,
        suite=suite,
        kind=tested_by(suite, Definition(entry_point, prompt, start=prompt)),
        stops=STOPS,
        opening=prompt,
    )


def _entry_point(test: str, reference: str) -> str:
    """The outermost function of the test that the reference defines. No column names it."""
    called: list[str] = re.findall(r"\w+(?=\s*\()", test)
    defined = re.findall(r"^def (\w+)", reference, re.MULTILINE)
    return next((name for name in called if name in defined), called[0])
