"""Reads `go test`: the logs that `hooks/go-exec` keeps, or else the output of `go test -v`."""

import re
from collections import defaultdict
from collections.abc import Iterable

from redraft.suites.projects.reports.results import (
    UNFINISHED,
    Outcome,
    Report,
    by_id,
    result_of,
)
from redraft.suites.projects.reports.text import lines_of

# A test's own output may end without a newline, so these can begin in the middle of a line.
_TURN = re.compile(r"=== (RUN|CONT|NAME|PAUSE) {1,3}(\S*)$")
_RESULT = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$")
_PACKAGE = re.compile(r"(ok  |FAIL)\t(\S+)\t(?:\d|\(cached)")
_UNBUILT = re.compile(r"FAIL\t\S+ \[(?:build|setup) failed\]")
_DIAGNOSTIC = re.compile(r"\S+\.(?:go|mod):\d+(?::\d+)?: |go: (?!downloading|warning)|package \S+")
_RUNNER_FRAME = re.compile(
    r"(?:created by )?(?:testing|runtime)\.|panic\(|goroutine \d|\[signal |main\.main\(\)"
    r"|\t\S*(?:/src/(?:testing|runtime)/|_testmain\.go)|(?:PASS|FAIL)$|exit status \d"
)
_OUTCOMES: dict[str, Outcome] = {"PASS": "passed", "SKIP": "skipped", "FAIL": "failed"}
_GRAVITY = ("passed", "skipped", "failed")


def read_logs(logs: Iterable[bytes], token: str) -> list[Report]:
    """Returns a report for each package's log, in the order of their folders."""
    reports = []
    for log in sorted(logs):
        lines = lines_of(log.decode(errors="replace"))
        if not lines or not lines[0].startswith(f"{token} in "):
            continue
        folder = lines[0].removeprefix(f"{token} in ")
        has_ended = f"{token} ended" in lines[-2:]
        has_succeeded = lines[-1] == f"{token} status 0"
        said = [line for line in lines if not line.startswith(token)]
        reports.append(_package(folder, said, has_ended, has_succeeded))
    return reports


def read_output(lines: list[str]) -> list[Report]:
    """Returns a report for each package whose tests the output names."""
    reports, start = [], 0
    for index, line in enumerate(lines):
        if found := _PACKAGE.match(line):
            said, start = lines[start:index], index + 1
            if any("=== RUN" in line for line in said):
                has_ended = "PASS" in said[-3:] or "FAIL" in said[-3:]
                reports.append(_package(found[2], said, has_ended, found[1] != "FAIL"))
    return reports


def read_build_errors(lines: list[str]) -> list[Report]:
    """Returns the words of the compiler, and of `go vet`, if a package could not be built."""
    if not any(_UNBUILT.match(line) for line in lines):
        return []
    said, is_inside = [], False
    for line in lines:
        is_inside = bool(_DIAGNOSTIC.match(line)) or (is_inside and line.startswith("\t"))
        if is_inside or _UNBUILT.match(line):
            said.append(line)
    return [Report({}, "\n".join(said), is_complete=True)]


def _package(package: str, lines: list[str], has_ended: bool, has_succeeded: bool) -> Report:
    outcomes, said = _tests(lines)
    if has_succeeded and not has_ended:
        # Either `TestMain` chose to run nothing, or the code left early and printed the rest.
        return Report({}, is_complete=not outcomes)
    prefix = "" if package == "." else f"{package}::"
    tests = []
    for name, outcome in outcomes.items():
        if outcome:
            tests.append((prefix + name, result_of(outcome, "\n".join(said[name]))))
        elif not has_ended:
            tests.append((prefix + name, result_of("failed", "\n".join([UNFINISHED, *said[name]]))))
    if not has_succeeded and all(result.status != "failed" for _, result in tests):
        outside = [line for line in lines if not (_TURN.search(line) or _RESULT.search(line))]
        message = "\n".join(line for line in outside if not _RUNNER_FRAME.match(line))
        if not tests:
            return Report({}, message, has_ended)
        tests.append((f"{prefix}TestMain", result_of("failed", message)))
    return Report(by_id(tests), is_complete=has_ended)


def _tests(lines: list[str]) -> tuple[dict[str, Outcome | None], dict[str, list[str]]]:
    """Returns the outcome of each test that began, and what each one printed."""
    outcomes: dict[str, Outcome | None] = {}
    said: dict[str, list[str]] = defaultdict(list)
    current = ""
    for line in lines:
        if turn := _TURN.search(line):
            current = turn[2]
            if turn[1] == "RUN":
                outcomes.setdefault(current, None)
        elif (result := _RESULT.search(line)) and result[2] in outcomes:
            current = result[2]
            earlier = outcomes[current] or "passed"
            outcomes[current] = max(earlier, _OUTCOMES[result[1]], key=_GRAVITY.index)
        elif not _RUNNER_FRAME.match(line):
            said[current].append(line)
    return outcomes, said
