"""Reads the tree and the totals that JUnit's console launcher prints."""

import re

from redraft.suites.projects.reports.junit import without_identities
from redraft.suites.projects.reports.results import (
    Outcome,
    Report,
    TestResult,
    by_id,
    numbered,
    result_of,
)

_BRANCH = re.compile(r"((?:[│ ]  ){0,20})[├└]─ (.*)|((?:[| ] ){0,20})[+']-- (.*)")
_MARK = re.compile(r" (✔|✘|↷|■|\[OK\]|\[X\]|\[S\]|\[A\])(?: |$)")
_TOTAL = re.compile(r"\[ +(\d{1,9}) (tests successful|tests failed|containers failed) +\]$")
_OUTCOMES: dict[str, Outcome] = {"✔": "passed", "[OK]": "passed", "✘": "failed", "[X]": "failed"}
_FAILURES = re.compile(r"Failures \(\d+\):$")


def read_junit_console(lines: list[str]) -> list[Report]:
    """Returns one report, or none if the launcher's totals are not there."""
    totals = {"tests successful": 0, "tests failed": 0, "containers failed": 0}
    found = [total for total in map(_TOTAL.match, lines) if total]
    if not found:
        return []
    for total in found:
        totals[total[2]] += int(total[1])
    passed, failed = (
        totals["tests successful"],
        totals["tests failed"] + totals["containers failed"],
    )
    tests = _tree(lines)
    statuses = [result.status for _, result in tests]
    if not tests:
        start = next((index for index, line in enumerate(lines) if _FAILURES.match(line)), 0)
        said = [line for line in lines[start:] if not line.startswith(("[ ", "Test run finished"))]
        tests = numbered("JUnit test", passed, failed, "\n".join(said))
        return [Report(by_id(tests), is_complete=True)]
    # An engine or a class without tests is a leaf that passes, and no total counts it.
    agrees = statuses.count("passed") >= passed and statuses.count("failed") == failed
    return [Report(by_id(tests), is_complete=agrees)]


def _tree(lines: list[str]) -> list[tuple[str, TestResult]]:
    """Returns the leaves, and the containers that failed in their own right."""
    nodes: list[tuple[int, str, TestResult]] = []
    for line in lines:
        branch = _BRANCH.match(line)
        if not branch:
            continue
        text = branch[2] or branch[4] or ""
        if mark := _MARK.search(text):
            depth = len(branch[1]) // 3 if branch[2] else len(branch[3]) // 2
            result = result_of(_OUTCOMES.get(mark[1], "skipped"), text[mark.end() :])
            nodes.append((depth, text[: mark.start()][:200], result))
    tests = []
    names: list[str] = []
    for index, (depth, name, result) in enumerate(nodes):
        names[depth:] = [name]
        is_leaf = index + 1 == len(nodes) or nodes[index + 1][0] <= depth
        if result.status == "failed" or (is_leaf and depth):
            tests.append((without_identities("::".join(names[1:]) or name), result))
    return tests
