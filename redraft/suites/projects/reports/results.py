"""What a runner reported, and the rules that all readers share for ids and repeated results."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

from redraft.suites.projects.reports.text import tidy

Outcome = Literal["passed", "failed", "skipped"]
UNFINISHED = "The test began, and the run ended before it did."
MAX_NUMBERED = 100_000
_WEIGHT = {"skipped": 0, "passed": 1, "failed": 2}
# Shorter numbers, and those of other lengths, are likelier to be a test's own data.
_ADDRESS = re.compile(
    r"(?<= at )0x[0-9a-f]{6,16}\b|\b0x(?:c0|40)[0-9a-f]{8}\b|\b0x[57][0-9a-f]{11}\b"
)
_TEMPORARY = re.compile(r"(?<![\w.])/tmp/[\w.-]+")


class TestResult(NamedTuple):
    """How one test ended, and why it failed, in the runner's words."""

    status: Outcome
    message: str = ""


class Report(NamedTuple):
    """The tests by id, why any could not be built or loaded, and whether the runner ended."""

    tests: dict[str, TestResult]
    build_error: str = ""
    is_complete: bool = False


def result_of(status: Outcome, message: str = "") -> TestResult:
    """Returns a result, which keeps its message only if it is a failure."""
    return TestResult(status, tidy(message) if status == "failed" else "")


def by_id(named: Iterable[tuple[str, TestResult]]) -> dict[str, TestResult]:
    """Gives each test a stable id. The second of two with one name ends in ` #2`."""
    tests: dict[str, TestResult] = {}
    seen: Counter[str] = Counter()
    for name, result in named:
        name = _TEMPORARY.sub("/tmp/...", _ADDRESS.sub("0x...", name))
        name = name.encode(errors="replace").decode()
        test_id = name
        while test_id in tests:
            seen[name] += 1
            test_id = f"{name} #{seen[name] + 1}"
        tests[test_id] = result
    return tests


def numbered(label: str, passed: int, failed: int, message: str) -> list[tuple[str, TestResult]]:
    """Returns the tests of a runner that gave only totals.

    Nothing says which ones failed, so one failure fails them all. Otherwise an answer could
    break one test, mend another, and look the same.
    """
    result = result_of("failed" if failed else "passed", message)
    count = min(passed + failed, MAX_NUMBERED)
    return [(f"{label} {number}", result) for number in range(1, count + 1)]


def merged(reports: Iterable[Report]) -> Report:
    """Joins the reports of several runs. A test that failed in any of them has failed."""
    reports = list(reports)
    tests: dict[str, TestResult] = {}
    for report in reports:
        for test_id, result in report.tests.items():
            if test_id not in tests or _WEIGHT[result.status] > _WEIGHT[tests[test_id].status]:
                tests[test_id] = result
    errors = dict.fromkeys(report.build_error for report in reports if report.build_error)
    is_complete = bool(reports) and all(report.is_complete for report in reports)
    return Report(tests, tidy("\n\n".join(errors)), is_complete)
