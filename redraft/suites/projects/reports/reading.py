"""Chooses the readers for what a command printed and left behind."""

from collections.abc import Mapping
from pathlib import PurePosixPath

from redraft.suites.projects.reports import go
from redraft.suites.projects.reports.cargo import read_cargo
from redraft.suites.projects.reports.events import read_events
from redraft.suites.projects.reports.junit import read_junit
from redraft.suites.projects.reports.results import Report, merged
from redraft.suites.projects.reports.text import lines_of


def read_report(output: str, reports: Mapping[str, bytes], test_report: str, token: str) -> Report:
    """Returns the tests that were seen. `reports` holds the files that `asking` named, by path."""
    if test_report:
        return merged(read_junit(reports))
    lines = lines_of(output)
    found: list[Report] = []
    go_logs, xml = [], {}
    for path, content in reports.items():
        suffix = PurePosixPath(path).suffix
        if suffix == ".jsonl":
            found += read_events(content, token)
        elif suffix == ".log":
            go_logs.append(content)
        else:
            xml[path] = content
    found += read_junit(xml)
    found += go.read_logs(go_logs, token) or go.read_output(lines)
    found += go.read_build_errors(lines) + read_cargo(lines)
    return merged(found)
