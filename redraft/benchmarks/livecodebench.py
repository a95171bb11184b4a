"""LiveCodeBench's code generation, by Jain et al. (arXiv 2403.07974)."""

from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from itertools import zip_longest
from typing import Any

from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.livecodebench_data import LiveRow, Tests, read_file
from redraft.benchmarks.problem import Effort, Problem, contest_kind
from redraft.benchmarks.rows import combined_hash
from redraft.benchmarks.task import Choices, Task
from redraft.records import Labels, Mode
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
# The faulty problems that its authors list: AtCoder's problems by id, and LeetCode's by title.
_SEVERAL_RIGHT_OUTPUTS = (
    "abc311_c abc326_d abc327_b abc333_e abc343_a abc343_e abc362_c arc185_c find-the-peaks "
    "find-words-containing-character generate-binary-strings-without-adjacent-zeros"
)
_INTERACTIVE = "abc337_e abc355_e"
_WRONG_TEST = "abc350_c arc189_a apply-operations-to-make-string-empty most-frequent-ids"
ERRATA = {*_SEVERAL_RIGHT_OUTPUTS.split(), *_INTERACTIVE.split(), *_WRONG_TEST.split()}


class LiveCodeBench(Benchmark):
    max_new_tokens = 2000
    own_wording = "livecodebench_instruction"
    has_visible_tests = True

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        found, hashes = [], []
        for file in task.files:
            rows_and_tests, file_hash = read_file(file)
            found += rows_and_tests
            hashes.append(file_hash)
        self.data_hash = combined_hash(*hashes)
        found.sort(key=lambda pair: pair[0].question_id)  # as its authors list them
        self.rows = {row.question_id: row for row, _ in found}
        for row, tests in found:
            self.add(_problem(row, tests))

    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str:
        starter = self.rows[problem.task_id].starter_code
        text = templates.render("livecodebench_instruction", prompt=problem.prompt, starter=starter)
        return f"{text}\n\nThe solution:\n\n```python\n" if mode == "base" else text


def _problem(row: LiveRow, tests: Tests) -> Problem:
    groups = [row.difficulty, row.platform]
    if row.question_id in ERRATA or row.question_title in ERRATA:
        groups.append("errata")
    _, private_bytes = row.private_test_cases
    return Problem(
        row.question_id,
        row.question_content,
        tests.function,
        reference=None,
        suite=Deferred(partial(suite_of, tests)),
        labels=Labels(groups=tuple(groups), date=row.contest_date.date().isoformat()),
        kind=contest_kind(tests.function),
        stops=("\n```",),
        effort=Effort(private_bytes / 1e6),
    )


def suite_of(tests: Tests) -> Cases:
    """Reads a problem's tests, with the limits and the preamble of LiveCodeBench's grader."""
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
    """Compares a result with the expected one. An outermost tuple counts as a list."""
    if type(actual) is tuple:
        actual = list(actual)
    return bool(expected == actual)


class SameLines:
    """Compares two outputs by their stripped lines, and lines of numbers as exact decimals."""

    def accepts(self, case: Case, actual: str) -> bool:
        return case.expected.strip() == actual.strip() or not _difference(case.expected, actual)

    def contrast(self, expected: str, actual: str) -> Contrast:
        if max(len(expected), len(actual)) > VALUE_CHARS:
            return _difference(expected, actual) or Contrast("", "")
        return Contrast(show(expected), show(actual))


def _difference(expected: str, actual: str) -> Contrast | None:
    """The first line in which two outputs differ, if there is one."""
    # Neither text ends in a blank line, so one that is longer differs from the filling somewhere.
    pairs = zip_longest(_stripped_lines(expected), _stripped_lines(actual), fillvalue="")
    for number, (wanted, given) in enumerate(pairs, 1):
        if wanted != given and not _same_numbers(wanted, given):
            return Contrast(show(wanted), show(given), f"line {number}, shown above")
    return None


def _stripped_lines(text: str) -> Iterator[str]:
    return map(str.strip, text.strip().split("\n"))


def _same_numbers(wanted: str, given: str) -> bool:
    pairs = zip_longest(wanted.split(), given.split(), fillvalue="")
    try:
        return all(Decimal(one) == Decimal(other) for one, other in pairs)
    except ArithmeticError:
        return False
