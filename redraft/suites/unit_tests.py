"""BigCodeBench's tests: a unittest class, run after the answer with and without calibration."""

import ast
from dataclasses import dataclass

from redraft.python_source import bound_names, parse
from redraft.records import Answer, Failure, Measures, Status, Verdict
from redraft.sandbox.base import Sandbox
from redraft.suites.failures import exception_failure
from redraft.suites.guest.events import Failed
from redraft.suites.guest.plans import UnittestPlan
from redraft.suites.guest_run import GuestRun
from redraft.suites.guests import GuestJob, guest_limits
from redraft.suites.libraries import Libraries
from redraft.suites.ownership import builtins_held_by
from redraft.suites.showing import shorten
from redraft.suites.tally import Tally

SECONDS = 241.0
MAX_NAMED = 8
MAX_EXPLAINED = 4
WHILE_LOADING = "ALL"  # as BigCodeBench's results name it


@dataclass(frozen=True)
class UnitTests:
    """Tests that are a unittest class named `TestCases`.

    Calibration puts the prompt's code before the answer, in case the answer left it out.
    """

    tests: str
    given: str  # the prompt's imports and constants, and its function's first line
    libraries: Libraries

    def check(self, answer: Answer, sandbox: Sandbox, partial: bool = False) -> Verdict:
        if answer.session:  # it has begun with the prompt's code
            run = plain = self._run("", answer, sandbox)
        else:
            run = self._run(self.opening, answer, sandbox)
            plain = run if self._repeats_given(answer.code) else self._run("", answer, sandbox)
        failures = run.failures()
        measures = Measures(
            plain_passed=not plain.failures(),
            failed_tests={name: failure.error or "" for name, failure in failures.items()},
        )
        verdict = Verdict(failure=_as_one(failures, run.names.get(0)), measures=measures)
        if not (partial and run.finished):  # else it is not known how many tests there are
            return verdict
        return verdict.updated(tests={name: name not in failures for name in run.names.values()})

    @property
    def opening(self) -> str:
        """Returns the code that calibration puts first."""
        return f"{self.given}\n    pass\n"

    def _repeats_given(self, code: str) -> bool:
        """Says whether the answer does all that calibration would, before anything else."""
        given = parse(self.opening)
        answer = parse(code)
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

    def _run(self, opening: str, answer: Answer, sandbox: Sandbox) -> "_UnittestRun":
        run = _UnittestRun(self, opening, answer.code)
        self.libraries.run(run, sandbox, answer.session)
        return run


class _UnittestRun(GuestRun):
    """One run of every test method, in a single process."""

    is_sealed = False
    awaited = "its tests had finished"

    def __init__(self, suite: UnitTests, opening: str, code: str) -> None:
        super().__init__(opening + code, Tally(None, partial=True))
        self._suite, self._answer = suite, code
        self._lines_before = opening.count("\n")

    def job(self, sandbox: Sandbox) -> GuestJob:
        tests = self._suite.tests
        given = parse(self._suite.opening)
        guard = builtins_held_by(tests, bound_names(given) if given else ())
        plan = UnittestPlan(tests, guard, self.token)
        return GuestJob("unit_tests", plan, self.code, guest_limits(sandbox, SECONDS))

    def needs_another_job(self) -> bool:
        return False

    def explain(self, event: Failed) -> Failure:
        raised = event.raised
        frames = [(line - self._lines_before, function) for line, function in raised.frames]
        failure = exception_failure(raised._replace(frames=frames), self._answer)
        lines = self._suite.tests.split("\n")
        if raised.frames or not 0 < raised.test_line <= len(lines):
            return failure
        source = shorten(lines[raised.test_line - 1].strip(), 200)
        status = Status.WRONG_ANSWER if raised.is_assertion else failure.status
        return failure.updated(status=status, error=f"{source}\n{failure.error}")

    def failures(self) -> dict[str, Failure]:
        """Returns the failures by test method, in the order in which they ran."""
        failures: dict[str, Failure] = {}
        last_name = WHILE_LOADING
        for number, failure in enumerate(self.tally.results):
            last_name = shorten(self.names.get(number, last_name), 100)
            if failure:
                failures.setdefault(last_name, failure)
        if self.tally.load_failure:
            name = self.names.get(self.tally.next_test, last_name)
            failures.setdefault(shorten(name, 100), self.tally.load_failure)
        return failures


def _as_one(failures: dict[str, Failure], first_test: str | None) -> Failure | None:
    """Returns the first failure, with the names of the others and some of their messages."""
    if not failures:
        return None
    names = list(failures)
    first = failures[names[0]]
    if names[0] == WHILE_LOADING:
        return first
    first = first.updated(test=names[0], hidden=names[0] != first_test)
    if len(names) == 1:
        return first
    test = ", ".join(names[:MAX_NAMED])
    if len(names) > MAX_NAMED:
        test += f" and {len(names) - MAX_NAMED} more"
    by_message: dict[str, str] = {}
    for name, failure in failures.items():
        by_message.setdefault(failure.error or "It ran out of time.", name)
    explained = list(by_message.items())[:MAX_EXPLAINED]
    error = "\n".join(f"In {name}: {message}" for message, name in explained)
    return first.updated(test=test, error=error, visible_part=None if first.hidden else first)
