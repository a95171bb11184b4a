"""Reads GoogleTest's output. It serves where its XML is missing: after a crash, or under CTest."""

import re

from redraft.suites.projects.reports.results import (
    UNFINISHED,
    Outcome,
    Report,
    TestResult,
    by_id,
    result_of,
)

_START = re.compile(r"\[ RUN      \] (\S+)$")
_END = re.compile(r"\[(       OK |  FAILED  |  SKIPPED )\] ([^\s,]+)")
_TOTAL = re.compile(r"\[==========\] (\d{1,9}) tests? from \d+ test \w+ ran\.")
_OUTCOMES: dict[str, Outcome] = {"OK": "passed", "FAILED": "failed", "SKIPPED": "skipped"}


def read_googletest(lines: list[str]) -> list[Report]:
    """Returns one report for all the binaries, or none if no test began."""
    names: list[str] = []
    results: list[TestResult] = []
    said: list[str] = []
    total, is_running = 0, False
    for line in lines:
        if start := _START.search(line):
            names.append(start[1])
            results.append(TestResult("failed", UNFINISHED))
            said, is_running = [], True
        elif names and (end := _END.search(line)) and end[2] == names[-1]:
            if is_running or results[-1].status == "passed":
                results[-1] = result_of(_OUTCOMES[end[1].strip()], "\n".join(said))
            is_running = False
        elif ran := _TOTAL.match(line):
            total += int(ran[1])
        elif names:
            said.append(line)
    if is_running:
        results[-1] = result_of("failed", "\n".join([UNFINISHED, *said]))
    tests = by_id(zip(names, results, strict=True))
    return [Report(tests, is_complete=total == len(names))] if names else []
