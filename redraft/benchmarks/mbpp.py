"""MBPP's test split, by Austin et al. (arXiv 2108.07732), under CC-BY-4.0."""

import re

from redraft.benchmarks.base import Problem
from redraft.benchmarks.rows import Dataset, Row
from redraft.suites.script import Script

STOPS = ("\nclass", "\nassert", '\n"""', "\nprint", "\nif", "\n<|/", "\n```")


class MbppRow(Row):
    task_id: str
    text: str
    code: str
    test_list: list[str]
    test_setup_code: str | None = None


class Mbpp(Dataset[MbppRow]):
    has_sanitizer = True
    row_type = MbppRow
    stops = STOPS
    has_visible_tests = True

    def problem(self, row: MbppRow, number: int) -> Problem:
        first = row.test_list[0]
        # No column names the function. It is the outermost one that the reference defines.
        called = re.findall(r"\w+(?=\s*\()", first)
        defined = re.findall(r"^def (\w+)", row.code, re.MULTILINE)
        entry_point = next((name for name in called if name in defined), called[0])
        visible = "\n".join([*(row.test_setup_code or "").splitlines(), first])
        tests = "\n".join([visible, *row.test_list[1:]])
        lines = visible.count("\n") + 1
        suite = Script(tests, entry_point, 3.0, visible_lines=lines, reference=row.code)
        return Problem(
            row.task_id, f'"""\n{row.text}\n{first}\n"""\n', entry_point, row.code, suite
        )

    def opening(self, problem: Problem) -> str:
        return problem.prompt

    def find_id(self, written: str) -> str | None:
        return super().find_id(re.sub(r"(?i)^\s*mbpp[/_]", "", written))
