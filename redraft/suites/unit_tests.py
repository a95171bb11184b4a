"""BigCodeBench's tests: a unittest class, run after the answer with and without calibration."""

import ast
from dataclasses import dataclass
from typing import NamedTuple

from redraft.python_source import parse
from redraft.records import Answer, Failure, Measures, Status, Verdict
from redraft.sandbox.base import Sandbox
from redraft.suites.driver import TAMPERED, Raised, cut_short
from redraft.suites.libraries import Libraries, Report, limits_of
from redraft.suites.showing import shorten
from redraft.suites.traffic import bound_by

SECONDS = 241.0
MAX_NAMED = 8
MAX_EXPLAINED = 4
WHILE_LOADING = "ALL"  # as BigCodeBench's results name it


class _Methods(NamedTuple):
    failures: dict[str, Failure]  # by test method, in the order in which they ran
    first_test: str | None
    share_passed: float | None = None


@dataclass(frozen=True)
class UnitTests:
    tests: str
    given: str  # the prompt's imports and constants, and its function's first line
    libraries: Libraries

    def check(self, answer: Answer, sandbox: Sandbox) -> Verdict:
        code = answer.code
        outcome = self._run(f"{self.given}\n    pass\n", code, sandbox)
        plain = outcome if self._repeats_given(code) else self._run("", code, sandbox)
        details = {name: failure.error or "" for name, failure in outcome.failures.items()}
        measures = Measures(plain_passed=not plain.failures, failed_tests=details)
        return Verdict(
            failure=_as_one(outcome), share_passed=outcome.share_passed, measures=measures
        )

    def _repeats_given(self, code: str) -> bool:
        """Whether the answer does all that calibration would, before anything else."""
        given, answer = parse(f"{self.given}\n    pass\n"), parse(code)
        if not (given and answer) or "__future__" in code:
            return False
        *statements, stub = given.body
        missing = set(map(ast.dump, statements))
        for node in answer.body:
            if isinstance(node, ast.FunctionDef) and node.name == getattr(stub, "name", None):
                return not missing
            is_import = isinstance(node, ast.Import | ast.ImportFrom)
            if missing and not is_import and ast.dump(node) not in missing:
                return False
            missing.discard(ast.dump(node))
        return False

    def _run(self, opening: str, code: str, sandbox: Sandbox) -> _Methods:
        given = parse(f"{self.given}\n    pass\n") or ast.Module([], [])
        names = [name for node in given.body for name in bound_by(node)]
        plan, limits = {"tests": self.tests, "names": names}, limits_of(SECONDS)
        report = self.libraries.run("unit_tests", opening + code, plan, sandbox, limits)
        try:
            return self._read(report, code, opening.count("\n"))
        except ValueError:
            return _Methods({WHILE_LOADING: TAMPERED}, None)

    def _read(self, report: Report, code: str, lines_before: int) -> _Methods:
        failures: dict[str, Failure] = {}
        started: list[str] = []
        for kind, body in report.frames:
            if kind == b"T":
                started.append(shorten(body.decode(), 100))
            elif kind in b"FE":
                failure = self._failure(Raised.model_validate_json(body), code, lines_before)
                failures.setdefault(started[-1] if started else WHILE_LOADING, failure)
        if not (report.is_finished or any(kind == b"E" for kind, _ in report.frames)):
            ending = cut_short(report.result, "its tests had finished")
            failures[started[-1] if started else WHILE_LOADING] = ending
        share = None
        if report.is_finished and started:
            share = 1 - len(failures) / len(set(started))
        return _Methods(failures, next(iter(started), None), share)

    def _failure(self, raised: Raised, code: str, lines_before: int) -> Failure:
        frames = [(line - lines_before, function) for line, function in raised.frames]
        failure = raised.updated(frames=frames).failure(code)
        if raised.frames or not raised.test_line:
            return failure
        source = "".join(self.tests.split("\n")[raised.test_line - 1 : raised.test_line]).strip()
        is_wrong = raised.error.startswith("AssertionError")
        return failure.updated(
            status=Status.WRONG_ANSWER if is_wrong else failure.status,
            error=f"{shorten(source, 200)}\n{failure.error}",
        )


def _as_one(outcome: _Methods) -> Failure | None:
    if not outcome.failures:
        return None
    (name, first), *others = outcome.failures.items()
    if name == WHILE_LOADING:
        return first
    first = first.updated(test=name, hidden=name != outcome.first_test)
    if not others:
        return first
    names = list(outcome.failures)
    test = ", ".join(names[:MAX_NAMED])
    if len(names) > MAX_NAMED:
        test += f" and {len(names) - MAX_NAMED} more"
    by_message: dict[str, str] = {}
    for name, failure in outcome.failures.items():
        by_message.setdefault(failure.error or "It ran out of time.", name)
    explained = list(by_message.items())[:MAX_EXPLAINED]
    error = "\n".join(f"In {name}: {message}" for message, name in explained)
    return first.updated(test=test, error=error, visible_part=None if first.hidden else first)
