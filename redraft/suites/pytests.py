"""Tests that real pytest runs, on a project in which the answer is one module or part of one."""

import json
import os
import re
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from pkgutil import iter_modules
from typing import NamedTuple

from redraft.records import Answer, Failure, Record, Status, Verdict
from redraft.sandbox.base import Kit, Limits, Sandbox
from redraft.sandbox.process import numpy_folders
from redraft.suites.driver import TAMPERED, Frames, Raised, cut_short, run_guest
from redraft.suites.showing import CALL_CHARS, shorten

PACKAGES = ("pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments")
EXPLAINED, NAMED = 3, 10  # of the failed tests
MESSAGE_CHARS = 700
_ADVICE = re.compile(r"\n\s*Use -v+ to get [^\n]*|, use '-vv' to show|\n\s*(?=\n)")


@cache
def pytest_kit() -> Kit:
    """Our own pytest, so that tests with no requirements need no environment and no network."""
    paths = []
    for spec in filter(None, map(find_spec, PACKAGES)):
        origin = Path(str(spec.origin))
        paths.append((origin.parent if spec.submodule_search_locations else origin).resolve())
    # pytest imports its own plugins anew for each run, unless they are there already.
    parts = iter_modules([str(path) for path in paths if path.name == "_pytest"], "_pytest.")
    plugins = [part.name for part in parts if "pytester" not in part.name]
    folders = dict.fromkeys(str(path.parent) for path in [*paths, *numpy_folders()])
    return Kit(
        mounts=tuple(paths),
        preload=("pytest", "pdb", "unittest", *plugins),
        environment=(
            ("PYTHONPATH", os.pathsep.join(folders)),
            ("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1"),
        ),
    )


def as_module(code: str) -> list[tuple[int, str]]:
    return list(enumerate(re.split(r"\r\n?|\n", code), 1))


class PytestRun(NamedTuple):
    failure: Failure | None
    passed: int = 0


@dataclass(frozen=True)
class Pytest:
    """The sandbox must hold pytest."""

    files: Mapping[str, bytes]
    tests: tuple[str, ...]  # as on pytest's command line
    seconds: float  # for each test
    total_seconds: float
    module: str = "solution.py"  # the answer's
    fill: Callable[[str], list[tuple[int, str]]] = as_module  # its lines, numbered as in the answer
    package: str = "solution"  # the name under which that is imported, up to the first dot
    import_from: tuple[str, ...] = (".",)
    visible: tuple[str, ...] | None = None  # run only these, and the tests marked `visible`
    least_passed: int = 1  # an answer must not get past a test by having it skipped

    def check(self, answer: Answer, sandbox: Sandbox) -> Verdict:
        return Verdict(failure=self.run(answer.code, sandbox).failure)

    def run(self, code: str, sandbox: Sandbox) -> PytestRun:
        lines, token = self.fill(code), secrets.token_hex(8)
        origins = {at: number for at, (number, _) in enumerate(lines, 1) if number}
        source = "\n".join(text for _, text in lines).encode(errors="surrogatepass")
        files = {f"project/{k}": v for k, v in {**self.files, self.module: source}.items()}
        plan = {
            "tests": self.tests,
            "visible": self.visible,
            "answer": self.module,
            "answer_lines": set(origins),
            "package": self.package,
            "import_from": self.import_from,
            "token": token,
        }
        report = _PytestReport()
        limits = Limits(self.total_seconds, self.seconds, output_bytes=4096)
        result = run_guest(sandbox, "pytests", report, "", plan, limits, files)
        end = report.end
        if report.is_garbled or (end and end.token != token):
            return PytestRun(TAMPERED)
        if report.failed:
            return PytestRun(_explained(list(report.failed.values()), code, origins))
        if end is None:
            return PytestRun(
                cut_short(result, "its tests had finished").updated(test=report.running)
            )
        error = None
        if end.status not in (0, 5) or end.unfinished:  # 5: no test was collected
            error = f"pytest stopped before its tests had finished. {end.said}".strip()
        elif end.passed == 0:
            error = "No test ran: pytest found none, or skipped them all."
        elif end.passed < self.least_passed:
            error = f"Only {end.passed} of {self.least_passed} tests ran; the rest were skipped."
        failure = Failure(status=Status.EXCEPTION, error=error, during_tests=True)
        return PytestRun(failure if error else None, end.passed)


class _Failed(Raised):
    test: str  # "" while files are loaded
    statement: str
    is_assertion: bool

    @property
    def heading(self) -> str:
        return shorten(": ".join(filter(None, [self.test, self.statement])), CALL_CHARS)

    @property
    def message(self) -> str:
        return shorten(_ADVICE.sub("", self.error), MESSAGE_CHARS)


class _End(Record):
    token: str
    status: int
    passed: int
    unfinished: int
    said: str


def _explained(failed: list[_Failed], code: str, origins: Mapping[int, int]) -> Failure:
    first, *others = failed
    frames = [(origins[line], name) for line, name in first.frames if line in origins]
    failure = first.updated(frames=frames).failure(code)
    parts = [first.message]
    parts += [f"Failing test: {one.heading}\n{one.message}" for one in others[: EXPLAINED - 1]]
    if rest := others[EXPLAINED - 1 : NAMED - 1]:
        parts.append("These fail too: " + ", ".join(shorten(one.test, 120) for one in rest))
    return failure.updated(
        status=Status.WRONG_ANSWER if first.is_assertion and not frames else failure.status,
        test=first.heading if first.test else None,
        error="\n\n".join(parts),
    )


class _PytestReport:
    def start(self) -> None:
        self._frames = Frames()
        self.is_garbled = False
        self.running: str | None = None
        self.failed: dict[str, _Failed] = {}
        self.end: _End | None = None

    def feed(self, report: bytes) -> bool:
        try:
            for kind, body in self._frames.read(report):
                if kind == b"S":
                    self.running = shorten(json.loads(body)["test"], CALL_CHARS) or None
                elif kind == b"F":
                    failed = _Failed.model_validate_json(body)
                    self.failed.setdefault(failed.test, failed)
                else:
                    self.end = _End.model_validate_json(body)
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            self.is_garbled = True
        return not self.is_garbled
