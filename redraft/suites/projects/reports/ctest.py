"""Reads CTest's output, and what each of its tests printed, from its log."""

import re
from collections.abc import Iterable

from redraft.suites.projects.reports.googletest import read_googletest
from redraft.suites.projects.reports.results import (
    MAX_NUMBERED,
    Report,
    TestResult,
    by_id,
    merged,
    result_of,
)
from redraft.suites.projects.reports.text import lines_of
from redraft.suites.projects.reports.totals import read_totals

_RESULT = re.compile(r" *\d+/\d+ Test +#(\d{1,9}): (.+?) \.++ *+(Passed|\*\*\*.*|[A-Z].*\*\*\*.*)")
_TIME = re.compile(r" [\d.]+ sec$")
_TOTAL = re.compile(r"\d+% tests passed(?:, (\d{1,9}) tests? failed)? out of (\d{1,9})$")
_LOGGED = re.compile(r"\d+/\d+ Test: (.+)$")
_DISABLED = "Not Run (Disabled)"


def read_ctest(lines: list[str], logs: Iterable[bytes]) -> list[Report]:
    """Returns one report for all of CTest's runs.

    CTest goes by a program's exit status alone. So the tests that a program names or counts are
    listed too, and one that leaves early lacks them.
    """
    verdicts: dict[tuple[int, int, str], str] = {}
    runs, total, total_failed = 0, 0, 0
    for line in lines:
        if " Test " in line and (found := _RESULT.match(line)):
            place = (runs, int(found[1]), found[2])
            if verdicts.get(place, "Passed") == "Passed":
                verdicts[place] = _TIME.sub("", found[3]).replace("***", " ").strip()
        elif totals := _TOTAL.match(line):
            runs += 1
            total_failed += int(totals[1] or 0)
            total += int(totals[2])
    if not verdicts:
        return []
    printed = _printed(logs)
    tests, failed = [], 0
    for (_, _, name), verdict in sorted(verdicts.items()):
        said = printed.pop(name, [])
        if verdict in ("Skipped", _DISABLED):
            tests.append((name, TestResult("skipped")))
        elif verdict == "Passed":
            tests.append((name, TestResult("passed")))
        else:
            failed += 1
            tests.append((name, result_of("failed", "\n".join([verdict, *said]))))
        # A program that is meant to fail, and does, has passed.
        inner_tests = _inner_tests(said) if said and len(tests) < MAX_NUMBERED else {}
        for inner, result in inner_tests.items():
            if verdict != "Passed" or result.status != "failed":
                tests.append((f"{name}::{inner}", result))
    counted = sum(verdict != _DISABLED for verdict in verdicts.values())
    return [Report(by_id(tests), is_complete=(counted, failed) == (total, total_failed))]


def _inner_tests(said: list[str]) -> dict[str, TestResult]:
    return merged(read_googletest(said) or read_totals(said)).tests


def _printed(logs: Iterable[bytes]) -> dict[str, list[str]]:
    printed: dict[str, list[str]] = {}
    for log in logs:
        name, is_output = "", False
        for line in lines_of(log.decode(errors="replace")):
            if line.endswith("<end of output>"):
                is_output = False
            elif is_output:
                printed[name].append(line)
            elif logged := _LOGGED.match(line):
                name = logged[1]
            elif line == "Output:":
                printed[name], is_output = [], True
    return {name: said[1:] for name, said in printed.items()}  # a rule comes first
