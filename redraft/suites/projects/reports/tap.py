"""Reads the Test Anything Protocol, with its indented subtests."""

import re
from dataclasses import dataclass, field

from redraft.suites.projects.reports.results import Outcome, Report, by_id, result_of

_POINT = re.compile(r"((?:    ){0,8})(ok|not ok)(?: (\d{1,9}))?(?: -)?(?: (.*))?$")
_PLAN = re.compile(r"1\.\.(\d{1,9})(?: #.*)?$")
_DIRECTIVE = re.compile(r"(?<!\\)# ?(skip|todo|time=)", re.I)
_NOISE = re.compile(r"\s*(?:duration_ms: |\.\.\.$|---$|# (?:Subtest|tests|pass|fail|skip|dur))")


@dataclass
class _Point:
    depth: int
    names: list[str]
    status: Outcome
    said: list[str] = field(default_factory=list)


def read_tap(lines: list[str]) -> list[Report]:
    """Returns one report, which is complete if the tests are numbered in turn, as planned."""
    plans = [int(plan[1]) for plan in map(_PLAN.match, lines) if plan]
    if not plans and not any(line.startswith("TAP version 1") for line in lines):
        return []
    points: list[_Point] = []
    count, last_number, is_sound = 0, 0, bool(plans)
    yaml_end = ""
    for line in lines:
        found = _POINT.match(line)
        if found and not (yaml_end and found[1]):
            point = _point(found)
            _adopt(point, points)
            points.append(point)
            yaml_end = ""
            if not point.depth:
                number = int(found[3] or last_number + 1)
                is_sound = is_sound and number in (1, last_number + 1)
                count, last_number = count + 1, number
        elif line.startswith("Bail out!"):
            is_sound = False
        elif points:
            if line == yaml_end:
                yaml_end = ""
            elif not yaml_end and line == "    " * points[-1].depth + "  ---":
                yaml_end = line.replace("-", ".")
            if not (_NOISE.match(line) or _PLAN.match(line)):
                points[-1].said.append(line)
    tests = [
        (" > ".join(point.names), result_of(point.status, "\n".join(point.said)))
        for point in points
    ]
    return [Report(by_id(tests), is_complete=is_sound and count == sum(plans))] if tests else []


def _point(found: re.Match[str]) -> _Point:
    name = found[4] or ""
    status: Outcome = "passed" if found[2] == "ok" else "failed"
    if directive := _DIRECTIVE.search(name):
        name = name[: directive.start()]
        if directive[1].lower() != "time=":
            status = "skipped"
    return _Point(len(found[1]) // 4, [name.strip()[:200] or "test"], status)


def _adopt(parent: _Point, earlier: list[_Point]) -> None:
    """Puts a test's name before those of its subtests, which come first."""
    for point in reversed(earlier):
        if point.depth <= parent.depth:
            break
        point.names.insert(0, parent.names[0])
