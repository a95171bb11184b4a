"""Reads the file in which our hooks record the runs of Python's and Node's runners.

Each line is a JSON object with the check's `token`, the `run` that wrote it, and an `event`:
`start`, `test` (with `name`, `status` and `message`), `error` (with `message`) or `end`.
"""

import json
from collections import defaultdict
from typing import Any

from redraft.suites.projects.reports.results import Report, by_id, result_of
from redraft.suites.projects.reports.text import tidy


def read_events(content: bytes, token: str) -> list[Report]:
    """Returns one report for each run."""
    runs: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for line in content.decode(errors="replace").split("\n"):
        if token not in line:
            continue
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            continue
        if isinstance(event, dict) and event.get("token") == token:
            runs[str(event.get("run"))].append(event)
    return [_report(events) for events in runs.values()]


def _report(events: list[dict[str, Any]]) -> Report:
    tests, errors = [], []
    for event in events:
        status, message = event.get("status"), str(event.get("message") or "")
        if event.get("event") == "test" and status in ("passed", "failed", "skipped"):
            tests.append((str(event.get("name")), result_of(status, message)))
        elif event.get("event") == "error":
            errors.append(tidy(message))
    is_complete = events[-1].get("event") == "end"
    return Report(by_id(tests), "\n\n".join(dict.fromkeys(errors)), is_complete)
