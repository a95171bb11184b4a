"""Chooses the readers for what a command printed and left behind."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import PurePosixPath

from redraft.suites.projects.reports import go
from redraft.suites.projects.reports.builds import read_build_errors
from redraft.suites.projects.reports.cargo import read_cargo
from redraft.suites.projects.reports.ctest import read_ctest
from redraft.suites.projects.reports.events import read_events
from redraft.suites.projects.reports.googletest import read_googletest
from redraft.suites.projects.reports.junit import read_junit
from redraft.suites.projects.reports.junit_console import read_junit_console
from redraft.suites.projects.reports.results import Report, merged
from redraft.suites.projects.reports.tap import read_tap
from redraft.suites.projects.reports.text import lines_of
from redraft.suites.projects.reports.totals import read_totals

_MAVEN_CRASH = "The forked VM terminated without properly saying goodbye"


def read_report(output: str, reports: Mapping[str, bytes], test_report: str, token: str) -> Report:
    """Returns the tests that were seen. `reports` holds the files that `asking` named, by path."""
    lines = lines_of(output)
    found = read_junit(reports) if test_report else _read_unnamed(lines, reports, token)
    report = merged(found)
    if not report.tests and not report.build_error:
        errors = go.read_build_errors(lines) or read_build_errors(lines)
        report = merged([*found, *errors])
    return report._replace(is_complete=False) if _MAVEN_CRASH in output else report


def _read_unnamed(lines: list[str], reports: Mapping[str, bytes], token: str) -> list[Report]:
    """Reads every runner that one command may have started.

    Where a runner has both a side file and output, the two give different ids. So code that keeps
    the file from being written gains nothing by what it prints.
    """
    files: dict[str, dict[str, bytes]] = defaultdict(dict)
    for path, content in reports.items():
        files[_kind(PurePosixPath(path))][path] = content
    found = [run for content in files["events"].values() for run in read_events(content, token)]
    found += read_junit(files["junit"])
    found += go.read_logs(files["go"].values(), token) or go.read_output(lines)
    found += go.read_build_errors(lines)
    found += read_cargo(lines)
    # Programs that CTest starts at the same time overwrite each other's XML.
    found += read_ctest(lines, files["ctest"].values()) or read_junit(files["googletest"])
    # A test may well print these forms, so they count only where nothing surer was found.
    return (
        found
        or read_junit_console(lines)
        or read_tap(lines)
        or read_googletest(lines) + read_totals(lines)
    )


def _kind(path: PurePosixPath) -> str:
    if path.suffix == ".xml":
        return "googletest" if path.parent.name == "googletest" else "junit"
    return {"events.jsonl": "events", "LastTest.log": "ctest"}.get(path.name, "go")
