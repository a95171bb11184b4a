"""Tests that real pytest runs, on a project in which the answer is one module or part of one."""

import json
import re
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from pkgutil import iter_modules
from typing import NamedTuple

from redraft.python_source import parse
from redraft.records import Answer, Failure, Record, Status, Verdict
from redraft.sandbox.base import Kit, Limits, Sandbox, linux_path
from redraft.sandbox.process import numpy_folders
from redraft.suites.driver import TAMPERED, Raised, cut_short, run_guest
from redraft.suites.sealing import (
    SEALING,
    Boundary,
    Protection,
    SealingReport,
    boundary_of,
    given_by,
)
from redraft.suites.showing import CALL_CHARS, shorten

PACKAGES = ("pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments")
EXPLAINED, NAMED = 3, 10  # of the failed tests
MESSAGE_CHARS = 700
_TESTS = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test|conftest)\.py$")
_SETTINGS = re.compile(
    r"(?:^|/)(?:conftest\.py|__init__\.py|\.?pytest\.\w+|pyproject\.toml|tox\.ini|setup\.cfg)$"
)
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
    folders = dict.fromkeys(linux_path(path.parent) for path in [*paths, *numpy_folders()])
    return Kit(
        mounts=tuple(paths),
        preload=("pytest", "pdb", "unittest", *plugins),
        environment=(
            ("PYTHONPATH", ":".join(folders)),
            ("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1"),
        ),
    )


def as_module(code: str) -> list[tuple[int, str]]:
    return list(enumerate(re.split(r"\r\n?|\n", code), 1))


def _text(content: bytes) -> str:
    return content.decode("utf-8-sig", "replace")


class PytestRun(NamedTuple):
    failure: Failure | None
    passed: int = 0
    sealed: bool = False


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
    entry_point: str = ""
    prompt: str = ""  # the tests get their own copy of its helpers and imports
    reference: str | None = None
    protection: Protection | None = None  # by default, the tests decide

    def check(self, answer: Answer, sandbox: Sandbox) -> Verdict:
        run = self.run(answer.code, sandbox)
        return Verdict(failure=run.failure, sealed=run.sealed)

    @cached_property
    def boundary(self) -> Boundary:
        """Only a single file of tests, that stands alone and takes from `solution`, is sealed."""
        path, *others = {test.partition("::")[0] for test in self.tests}
        text = _text(self.files.get(path, b""))
        settings = (content for name, content in self.files.items() if _SETTINGS.search(name))
        stands_alone = not (others or any(map(bytes.strip, settings)))
        if stands_alone and self.fill is as_module and text and parse(text):
            return boundary_of(text, self.entry_point, self.prompt, self.reference)
        given = given_by(self.prompt, self.entry_point, self.reference)
        shadowed = {*given.shadowed, self.entry_point}
        return Boundary("live", {"names": shadowed, "given": given.source})

    def run(self, code: str, sandbox: Sandbox) -> PytestRun:
        protection, report = self.protection or self.boundary.protection, _PytestReport()
        run = self._run_once(code, sandbox, protection, report)
        if report.needs_live_objects and protection == "sealed" and not self.protection:
            return self._run_once(code, sandbox, "guarded", _PytestReport())
        return run._replace(sealed=protection in SEALING)

    def _run_once(
        self, code: str, sandbox: Sandbox, protection: Protection, report: "_PytestReport"
    ) -> PytestRun:
        lines, token = self.fill(code), secrets.token_hex(8)
        origins = {at: number for at, (number, _) in enumerate(lines, 1) if number}
        source = "\n".join(text for _, text in lines).encode(errors="surrogatepass")
        plan, files = self.boundary.plan_for(protection)
        files |= {f"project/{k}": v for k, v in {**self.files, self.module: source}.items()}
        named = {test.partition("::")[0] for test in self.tests}
        plan |= {
            "module": "solution",
            "preamble": "",
            "test_files": [name for name in self.files if name in named or _TESTS.search(name)],
            "tests": self.tests,
            "visible": self.visible,
            "answer": self.module,
            "answer_lines": set(origins),
            "package": self.package,
            "import_from": self.import_from,
            "token": token,
        }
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


class _PytestReport(SealingReport):
    def start(self) -> None:
        super().start()
        self.running: str | None = None
        self.failed: dict[str, _Failed] = {}
        self.end: _End | None = None

    def read(self, kind: bytes, body: bytes) -> None:
        if kind == b"S":
            self.running = shorten(json.loads(body)["test"], CALL_CHARS) or None
        elif kind == b"F":
            failed = _Failed.model_validate_json(body)
            self.failed.setdefault(failed.test, failed)
        else:
            self.end = _End.model_validate_json(body)
