"""Tests that real pytest runs, on a project in which the answer is one module or part of one."""

import json
import re
import secrets
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from pkgutil import iter_modules
from typing import NamedTuple

from redraft.python_source import parse
from redraft.records import Answer, Failure, Frame, Record, Status, Verdict
from redraft.sandbox.base import Kit, Limits, Sandbox, linux_path
from redraft.sandbox.process import numpy_folders
from redraft.suites.base import MAX_TIMEOUTS
from redraft.suites.driver import SHOWN_FRAMES, TAMPERED, Raised, cut_short, run_guest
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
FILE_LINES = 10**7  # the lines of edited files are numbered in one series, with so many for each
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
    passed: frozenset[str] = frozenset()
    sealed: bool = False
    tests: int = 0  # that were collected
    begun: frozenset[str] = frozenset()
    was_cut_short: bool = False


@dataclass(frozen=True)
class Pytest:
    """The sandbox must hold pytest."""

    files: Mapping[str, bytes]
    tests: tuple[str, ...]  # as on pytest's command line
    seconds: float  # for each test
    total_seconds: float
    module: str = "solution.py"  # the answer's
    fill: Callable[[str], list[tuple[int, str]]] = as_module  # its lines, numbered as in the answer
    packages: tuple[str, ...] = ("solution",)  # the names that it is imported by, to the first dot
    edited: tuple[str, ...] = ()  # in place of that module, the files that the answer may change
    passed_before: Collection[str] = ()  # the tests that pass without the answer's edits
    import_from: tuple[str, ...] = (".",)
    visible: tuple[str, ...] | None = None  # run only these, and the tests marked `visible`
    least_passed: int = 1  # an answer must not get past a test by having it skipped
    entry_point: str = ""
    prompt: str = ""  # the tests get their own copy of its helpers and imports
    reference: str | None = None
    protection: Protection | None = None  # by default, the tests decide
    to_the_end: bool = False
    done: frozenset[str] = frozenset()  # tests that are passed over

    def check(self, answer: Answer, sandbox: Sandbox) -> Verdict:
        run = self.run(answer, sandbox)
        verdict = Verdict(failure=run.failure, sealed=run.sealed)
        if not self.to_the_end:
            return verdict
        tests = max(self.least_passed, run.tests if run.failure else len(run.passed))
        passed = min(len(run.passed), tests - bool(run.failure))
        return verdict.updated(share_passed=passed / tests, tests=tests)

    @cached_property
    def boundary(self) -> Boundary:
        """Only a single file of tests, that stands alone and takes from `solution`, is sealed."""
        path, *others = {test.partition("::")[0] for test in self.tests}
        text = _text(self.files.get(path, b""))
        settings = (content for name, content in self.files.items() if _SETTINGS.search(name))
        stands_alone = not (others or any(map(bytes.strip, settings)))
        if stands_alone and self.fill is as_module and not self.edited and text and parse(text):
            return boundary_of(text, self.entry_point, self.prompt, self.reference)
        given = given_by(self.prompt, self.entry_point, self.reference)
        shadowed = {*given.shadowed, self.entry_point}
        return Boundary("live", {"names": shadowed, "given": given.source})

    def run(self, answer: Answer, sandbox: Sandbox) -> PytestRun:
        run = last = self._protected_run(answer, sandbox)
        for _ in range(MAX_TIMEOUTS - 1):  # a test that hangs or crashes takes pytest with it
            if self.to_the_end and last.was_cut_short and last.begun:
                last = replace(self, done=run.begun)._protected_run(answer, sandbox)
                run = run._replace(passed=run.passed | last.passed, begun=run.begun | last.begun)
        return run

    def _protected_run(self, answer: Answer, sandbox: Sandbox) -> PytestRun:
        protection, report = self.protection or self.boundary.protection, _PytestReport()
        failure = self._run_once(answer, sandbox, protection, report)
        if report.needs_live_objects and protection == "sealed" and not self.protection:
            protection, report = "guarded", _PytestReport()
            failure = self._run_once(answer, sandbox, protection, report)
        passed, begun = frozenset(report.passed - report.failed.keys()), frozenset(report.begun)
        return PytestRun(
            failure, passed, protection in SEALING, report.tests, begun, not report.end
        )

    def _run_once(
        self, answer: Answer, sandbox: Sandbox, protection: Protection, report: "_PytestReport"
    ) -> Failure | None:
        lines = [] if self.edited else self.fill(answer.code)
        origins = {at: number for at, (number, _) in enumerate(lines, 1) if number}
        written = answer.files if self.edited else {self.module: "\n".join(t for _, t in lines)}
        project = {name: content for name, content in self.files.items() if name not in written}
        project |= {
            k: v.encode(errors="surrogatepass") for k, v in written.items() if v is not None
        }
        plan = self.boundary.plan_for(protection)
        files = {f"project/{name}": content for name, content in project.items()}
        plan |= {
            "module": "solution",
            "preamble": "",
            "test_files": self._test_files,
            "tests": self.tests,
            "visible": self.visible,
            "answers": {
                name: n * FILE_LINES for n, name in enumerate(self.edited or [self.module])
            },
            "answer_lines": None if self.edited else set(origins),
            "packages": self.packages,
            "import_from": self.import_from,
            "token": report.token,
            "goes_on": self.to_the_end,
            "done": self.done,
        }
        limits = Limits(self.total_seconds, self.seconds, output_bytes=4096)
        result = run_guest(sandbox, "pytests", report, "", plan, limits, files)
        end = report.end
        if report.is_garbled or (end and end.token != report.token):
            return TAMPERED
        if failed := list(report.failed.values()):
            if self.edited:
                return self._explained_edits(failed, project)
            frames = [(origins[line], name) for line, name in failed[0].frames if line in origins]
            return _explained(failed, failed[0].updated(frames=frames).failure(answer.code))
        if end is None:
            return cut_short(result, "its tests had finished").updated(test=report.running)
        error = None
        if end.status not in (0, 5) or end.unfinished:  # 5: no test was collected
            error = f"pytest stopped before its tests had finished. {end.said}".strip()
        elif end.passed == 0:
            error = "No test ran: pytest found none, or skipped them all."
        elif end.passed < self.least_passed:
            error = f"Only {end.passed} of {self.least_passed} tests ran; the rest were skipped."
        return Failure(status=Status.EXCEPTION, error=error, during_tests=True) if error else None

    @cached_property
    def _test_files(self) -> list[str]:
        named = {test.partition("::")[0] for test in self.tests}
        return [name for name in self.files if name in named or _TESTS.search(name)]

    def _explained_edits(self, failed: list["_Failed"], project: Mapping[str, bytes]) -> Failure:
        """With the file of each line, and which tests the edits have broken."""
        frames = []
        for number, function in list(dict(failed[0].frames).items())[-SHOWN_FRAMES:]:
            file, line = divmod(number, FILE_LINES)
            for name in self.edited[file : file + 1]:
                source = "".join(_text(project.get(name, b"")).split("\n")[line - 1 : line])
                where = name if function == "<module>" else f"{shorten(function, 80)} of {name}"
                frames.append(Frame(line=line, function=where, source=shorten(source.strip(), 200)))
        failure = _explained(failed, failed[0].failure("").updated(traceback=tuple(frames)))
        names = [one.test for one in failed if one.test]
        kinds = {
            "A regression: these passed before the edits": [
                n for n in names if n in self.passed_before
            ],
            "Not fixed yet: these failed before too": [
                n for n in names if n not in self.passed_before
            ],
        }
        said = (f"{kind}: {_listed(own)}" for kind, own in kinds.items() if own)
        return failure.updated(error="\n\n".join([str(failure.error), *said]))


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


def _listed(tests: list[str]) -> str:
    return ", ".join(shorten(test, 120) for test in tests[:NAMED])


def _explained(failed: list[_Failed], failure: Failure) -> Failure:
    """`failure` is that of the first."""
    first, *others = failed
    parts = [first.message]
    parts += [f"Failing test: {one.heading}\n{one.message}" for one in others[: EXPLAINED - 1]]
    if rest := others[EXPLAINED - 1 : NAMED - 1]:
        parts.append(f"These fail too: {_listed([one.test for one in rest])}")
    return failure.updated(
        status=Status.WRONG_ANSWER
        if first.is_assertion and not failure.traceback
        else failure.status,
        test=first.heading if first.test else None,
        error="\n\n".join(parts),
    )


class _PytestReport(SealingReport):
    def __init__(self) -> None:
        self.token = secrets.token_hex(8)

    def start(self) -> None:
        super().start()
        self.running: str | None = None
        self.failed: dict[str, _Failed] = {}
        self.end: _End | None = None
        self.tests = 0
        self.begun: set[str] = set()
        self.passed: set[str] = set()

    def read(self, kind: bytes, body: bytes) -> None:
        if kind == b"S":
            test = json.loads(body)["test"]
            self.running = shorten(test, CALL_CHARS) or None
            self.begun |= {test} - {""}
        elif kind == b"N":
            self.tests = int(json.loads(body)["tests"])
        elif kind == b"D":
            fields = json.loads(body)
            self.passed.add(fields["test"])
            self.is_garbled |= fields["token"] != self.token
        elif kind == b"F":
            failed = _Failed.model_validate_json(body)
            self.failed.setdefault(failed.test, failed)
        else:
            self.end = _End.model_validate_json(body)
