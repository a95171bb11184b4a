"""LiveCodeBench's code generation, by Jain et al. (arXiv 2403.07974)."""

from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from itertools import zip_longest
from typing import Any

from redraft.benchmarks.base import Problem
from redraft.benchmarks.livecodebench_data import LiveRow, Tests, read_file
from redraft.benchmarks.rows import Dataset
from redraft.extraction.kinds import Definition, Kind, Program
from redraft.records import Labels
from redraft.sandbox.base import Sandbox
from redraft.suites.base import Deferred
from redraft.suites.cases import Calls, Case, Cases
from redraft.suites.preamble import modules
from redraft.suites.showing import VALUE_CHARS, Contrast, show
from redraft.suites.stdio import Stdio
from redraft.templates import Templates

SECONDS = 6.0
# The order decides what `pow`, `open` and `Counter` mean.
_MODULES = (
    "string re datetime collections heapq bisect copy math random statistics itertools functools "
    "operator io sys json"
)
PREAMBLE = "\n".join(
    [
        *(f"from {name} import *" for name in (*_MODULES.split(), "builtins", "typing")),
        *modules(_MODULES),
        "sys.setrecursionlimit(50_000)",
    ]
)
# Its authors' list: AtCoder's problems by id, and LeetCode's by title.
ERRATA = {
    # Several outputs are right, and one is accepted.
    *("abc311_c", "abc326_d", "abc327_b", "abc333_e", "abc343_a", "abc343_e", "abc362_c"),
    *("arc185_c", "find-words-containing-character", "find-the-peaks"),
    "generate-binary-strings-without-adjacent-zeros",
    # They are interactive.
    *("abc337_e", "abc355_e"),
    # A test is wrong.
    *("abc350_c", "arc189_a", "apply-operations-to-make-string-empty", "most-frequent-ids"),
}


class LiveCodeBench(Dataset[LiveRow]):
    row_type = LiveRow
    max_new_tokens = 2000
    stops = ("\n```",)
    own_wording = "livecodebench_instruction"
    has_visible_tests = True

    def read_rows(self) -> Iterator[LiveRow]:
        self._tests: dict[str, Tests] = {}
        rows = []
        for file in self.task.files:
            found, content = read_file(file)
            self._hashes.append(content)
            rows += [row for row, _ in found]
            self._tests |= {row.question_id: tests for row, tests in found}
        return iter(sorted(rows, key=lambda row: row.question_id))  # as its authors list them

    def problem(self, row: LiveRow, number: int) -> Problem:
        tests = self._tests[row.question_id]
        errata = ["errata"] if ERRATA & {row.question_id, row.question_title} else []
        date = row.contest_date.date().isoformat()
        labels = Labels(groups=(row.difficulty, row.platform, *errata), date=date)
        suite = Deferred(partial(suite_of, tests))
        return Problem(row.question_id, row.question_content, tests.function, None, suite, labels)

    def instruction(self, problem: Problem, templates: Templates) -> str:
        starter = self.rows[problem.task_id].starter_code
        return templates.render(self.own_wording, prompt=problem.prompt, starter=starter)

    def raw_prompt(self, problem: Problem, templates: Templates) -> str:
        return f"{self.instruction(problem, templates)}\n\nThe solution:\n\n```python\n"

    def answer_kind(self, problem: Problem) -> Kind:
        name = problem.entry_point
        return Definition(name, "", frozenset([name]), owner="Solution") if name else Program()

    def effort(self, problem: Problem, sandbox: Sandbox) -> float:
        return getattr(self._tests[problem.task_id].private, "size", 0) / 1e6


def suite_of(tests: Tests) -> Cases:
    cases = tests.cases()
    shared: dict[str, Any] = {
        "cases": cases,
        "seconds": SECONDS,
        "total_seconds": (SECONDS + 1) * (len(cases) + 1),  # so that it never binds
        "preamble": PREAMBLE,
        "preload": tuple(_MODULES.split()),
    }
    if tests.function:
        return Calls(function=tests.function, accepts=_same_value, one_process=True, **shared)
    return Stdio(rule=SameLines(), **shared)


def _same_value(expected: Any, actual: Any) -> bool:
    return bool(expected == (list(actual) if type(actual) is tuple else actual))


class SameLines:
    """Each line is stripped. Lines of numbers are compared as exact decimals."""

    def accepts(self, case: Case, actual: str) -> bool:
        return case.expected.strip() == actual.strip() or not _difference(case.expected, actual)

    def contrast(self, expected: str, actual: str) -> Contrast:
        if max(len(expected), len(actual)) > VALUE_CHARS:
            return _difference(expected, actual) or Contrast("", "")
        return Contrast(show(expected), show(actual))


def _difference(expected: str, actual: str) -> Contrast | None:
    lines = (map(str.strip, text.strip().split("\n")) for text in (expected, actual))
    # Neither text ends in a blank line, so one that is longer differs from the filling somewhere.
    for number, (wanted, given) in enumerate(zip_longest(*lines, fillvalue=""), 1):
        if wanted != given and not _same_numbers(wanted, given):
            return Contrast(show(wanted), show(given), f"line {number}, shown above")
    return None


def _same_numbers(wanted: str, given: str) -> bool:
    pairs = zip_longest(wanted.split(), given.split(), fillvalue="")
    try:
        return all(Decimal(one) == Decimal(other) for one, other in pairs)
    except ArithmeticError:
        return False
