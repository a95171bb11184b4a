"""Reads the output of `cargo test`, and checks each binary's tests against its own totals."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from redraft.suites.projects.reports.results import (
    MAX_NUMBERED,
    UNFINISHED,
    Report,
    TestResult,
    by_id,
    numbered,
    result_of,
)

_BINARY = re.compile(r" +Running (?:unittests )?(?:(\S+) \()?\S*/([^/\s]+)-[0-9a-f]{16}\)?$")
_DOCS = re.compile(r" +Doc-tests \S+$")
_START = re.compile(r"running (\d{1,9}) tests?$")
_TEST = re.compile(r"test (\S+|\S+ - .{0,300}?\(line \d+\))(?: - [a-z ]{1,14})? \.\.\.(?: (.*))?$")
_DETAILS = re.compile(r"---- (.+) stdout ----$")
_TOTALS = re.compile(r"test result: \w+\. (\d{1,9}) passed; (\d{1,9}) failed; (\d{1,9}) ignored;")
_LINE_NUMBER = re.compile(r" ?\(line (\d{1,9})\)")
_THREAD_NUMBER = re.compile(r"(?<=') \(\d+\)(?= panicked| has overflowed)")
_NOISE = ("note: run with `RUST_BACKTRACE", "error: test failed", "Caused by:", "failures:")
_UNBUILT = ("error: could not compile", "error: failed to", "error: no matching package")


@dataclass
class _Run:
    """One run of a test binary, from `running 3 tests` to its totals."""

    label: str
    count: int
    verdicts: dict[str, str] = field(default_factory=dict)
    said: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    current: str = ""
    is_explaining: bool = False
    listed: list[str] = field(default_factory=list)
    totals: tuple[int, ...] = ()

    def read(self, line: str) -> None:
        if totals := _TOTALS.match(line):
            counts = tuple(map(int, totals.groups()))
            if sum(counts) == self.count and counts[1] == len(self.listed):
                self.totals = counts
        elif line == "failures:":
            self.is_explaining, self.current, self.listed = True, "", []
        elif details := _DETAILS.match(line):
            self.current = details[1]
        elif self.is_explaining and not self.current and line.startswith("    "):
            self.listed.append(line.strip())
        elif not self.is_explaining and (test := _TEST.match(line)):
            self.current = test[1]
            if self.verdicts.get(self.current) != "FAILED":
                self.verdicts[self.current] = test[2] or ""
        elif not line.startswith(_NOISE):
            self.said[self.current].append(_THREAD_NUMBER.sub("", line))

    def results(self) -> tuple[list[tuple[str, TestResult]], bool]:
        """Returns the tests, and whether they agree with the totals."""
        if self.totals and not self.verdicts:
            said = "\n".join(line for name in self.listed for line in self.said[name])
            return numbered(f"{self.label}::test", self.totals[0], self.totals[1], said), True
        failed = set(self.listed)
        results = {name: self._result(name, name in failed) for name in self.verdicts}
        statuses = [result.status for result in results.values()]
        counts = tuple(statuses.count(status) for status in ("passed", "failed", "skipped"))
        tests = [
            (f"{self.label}::{_LINE_NUMBER.sub('', name).removesuffix(' -')}", results[name])
            for name in sorted(results, key=_place)
        ]
        if not self.totals:
            last_words = self.said[self.current]
            tests.append((self.label, result_of("failed", "\n".join([UNFINISHED, *last_words]))))
        return tests, counts == self.totals

    def _result(self, name: str, is_listed: bool) -> TestResult:
        verdict = self.verdicts[name]
        if is_listed or verdict == "FAILED":
            return result_of("failed", "\n".join(self.said[name]))
        if verdict.startswith("ignored"):
            return TestResult("skipped")
        # Under --nocapture, the test's own output stands where its verdict would.
        if verdict == "ok" or self.totals:
            return TestResult("passed")
        return result_of("failed", "\n".join([UNFINISHED, verdict, *self.said[name]]))


def read_cargo(lines: list[str]) -> list[Report]:
    """Returns one report for all the binaries, or none if cargo's words are not there."""
    runs: list[_Run] = []
    run, label = None, ""
    for line in lines:
        if binary := _BINARY.match(line):
            run, label = None, f"{binary[2]} ({binary[1]})" if binary[1] else binary[2]
        elif _DOCS.match(line):
            run, label = None, f"{line.split()[1]} (docs)"
        elif run and not run.totals:
            run.read(line)
        elif start := _START.match(line):
            run = _Run(label, int(start[1]))
            runs.append(run)
    runs = [run for run in runs if run.label or run.totals]
    tests: list[tuple[str, TestResult]] = []
    is_complete = True
    for number, run in enumerate(runs, 1):
        run.label = run.label or f"binary {number}"
        if len(tests) > MAX_NUMBERED:
            is_complete = False
            break
        found, agrees = run.results()
        tests += found
        is_complete = is_complete and agrees
    build_error = "" if runs else _build_error(lines)
    return [Report(by_id(tests), build_error, is_complete)] if runs or build_error else []


def _place(name: str) -> tuple[str, int]:
    """Orders tests by name, since they end in any order, and an item's examples by line."""
    line = _LINE_NUMBER.search(name)
    return _LINE_NUMBER.sub("", name), int(line[1]) if line else 0


def _build_error(lines: list[str]) -> str:
    if not any(line.startswith(_UNBUILT) for line in lines):
        return ""
    errors: list[list[str]] = []
    is_inside = False
    for line in lines:
        if line.startswith(("error", "warning", "For more information", "   Compiling")):
            is_inside = line.startswith("error") and not line.startswith(_UNBUILT[0])
            if is_inside:
                errors.append([])
        if is_inside:
            errors[-1].append(line)
    # The library is compiled twice, with and without its tests.
    return "\n".join(dict.fromkeys(map("\n".join, errors)))
