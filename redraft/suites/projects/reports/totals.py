"""Reads the runners that print only totals, and those that a script has kept from our hooks."""

import re
from itertools import pairwise
from typing import NamedTuple

from redraft.suites.projects.reports.results import Report, by_id, numbered

_COUNT = re.compile(r"\b(\d{1,9}) (passed|failed as expected|failed|xfailed|errors?)\b")
_TIMING = re.compile(r"Time: |Randomness seeded|Ran \d+ tests? in| +Duration:|[-=~.]{30,}$")


class _Runner(NamedTuple):
    """`totals` matches a line with the groups `passed` and `failed`, or `counts` in words.

    `first` matches the line where the account of the failures begins.
    """

    name: str
    totals: str
    first: str


_RUNNERS = (
    _Runner(
        "Catch2",
        r"All tests passed \(\d+ assertions? in (?P<passed>\d{1,9}) test cases?\)$"
        r"|test cases: +\d+ (?P<counts>\|.*)",
        r"-{79}$",
    ),
    _Runner("doctest", r"\[doctest\] test cases: +\d+ (?P<counts>\|.*)", r"={79}$"),
    _Runner(
        "JUnit",
        r"OK \((?P<passed>\d{1,9}) tests?\)$|Tests run: \d+,  Failures: (?P<failed>\d{1,9})$",
        r"There (?:was|were) \d+ failures?:",
    ),
    _Runner(
        "pytest",
        r"=* ?(?P<counts>\d+ (?:passed|failed).*) in [\d.]+(?:s| seconds)[ ():\d=]*$",
        r"=+ (?:FAILURES|ERRORS) =+$",
    ),
    _Runner("Jest", r"Tests: +(?P<counts>\d+ \w+,.*) \d+ total$", r" +●"),
)
_TOTALS = [re.compile(runner.totals) for runner in _RUNNERS]
_ANY_TOTALS = re.compile(r"passed|failed|OK|Failures")
_UNITTEST = re.compile(r"Ran (\d{1,9}) tests? in [\d.]+s$")
_UNITTEST_SKIPPED = re.compile(r"skipped=(\d{1,9})")
_INFO = "\N{INFORMATION SOURCE}"
_NODE = re.compile(r". pass (\d{1,9})\n. fail (\d{1,9})\n. cancelled (\d{1,9})$")
_UVU = re.compile(r"  Total: +(\d{1,9})\n  Passed: +(\d{1,9})\n  Skipped: +\d+$")


def read_totals(lines: list[str]) -> list[Report]:
    """Returns a report for each runner. Its totals are added up, so any failure counts."""
    reports = []
    likely = list(filter(_ANY_TOTALS.search, lines))
    for runner, pattern in zip(_RUNNERS, _TOTALS, strict=True):
        counts = [_counts(found) for found in map(pattern.match, likely) if found]
        reports += _report(runner.name, counts, lines, runner.first)
    reports += _report("unittest", _unittest_counts(lines), lines, r"={70}$")
    reports += _report("Node", _node_counts(lines), lines, r"✖ failing tests:")
    return reports + _report("uvu", _uvu_counts(lines), lines, r" +FAIL ")


def _counts(found: re.Match[str]) -> tuple[int, int]:
    groups = found.groupdict()
    passed, failed = int(groups.get("passed") or 0), int(groups.get("failed") or 0)
    for count, word in _COUNT.findall(groups.get("counts") or ""):
        if word in ("passed", "xfailed", "failed as expected"):
            passed += int(count)
        else:
            failed += int(count)
    return passed, failed


def _unittest_counts(lines: list[str]) -> list[tuple[int, int]]:
    counts = []
    for line, verdict in pairwise(lines):
        if verdict.startswith(("OK", "FAILED (")) and (ran := _UNITTEST.match(line)):
            skipped = _UNITTEST_SKIPPED.search(verdict)
            count = max(int(ran[1]) - (int(skipped[1]) if skipped else 0), 0)
            counts.append((count, 0) if verdict.startswith("OK") else (0, max(count, 1)))
    return counts


def _node_counts(lines: list[str]) -> list[tuple[int, int]]:
    starts = [index for index, line in enumerate(lines) if line.startswith(f"{_INFO} pass ")]
    totals = [_NODE.match("\n".join(lines[index : index + 3])) for index in starts]
    return [(int(found[1]), int(found[2]) + int(found[3])) for found in totals if found]


def _uvu_counts(lines: list[str]) -> list[tuple[int, int]]:
    starts = [index for index, line in enumerate(lines) if line.startswith("  Total: ")]
    totals = [_UVU.match("\n".join(lines[index : index + 3])) for index in starts]
    return [(int(found[2]), abs(int(found[1]) - int(found[2]))) for found in totals if found]


def _report(name: str, counts: list[tuple[int, int]], lines: list[str], first: str) -> list[Report]:
    if not counts:
        return []
    passed, failed = map(sum, zip(*counts, strict=True))
    message = ""
    if failed:
        begins = re.compile(first).match
        start = next((index for index, line in enumerate(lines) if begins(line)), 0)
        message = "\n".join(line for line in lines[start:] if not _TIMING.match(line))
    return [Report(by_id(numbered(f"{name} test", passed, failed, message)), is_complete=True)]
