"""Runs sealed tests: the answer's process only observes, and the host compares."""

import ast
from collections.abc import Sequence
from typing import Any

from redraft.records import Failure, Status
from redraft.sandbox.base import Sandbox
from redraft.suites.decoding import decode_exactly
from redraft.suites.failures import NOT_PLAIN_DATA
from redraft.suites.guest.events import Exited, Returned
from redraft.suites.guest.rewriting import deep_recursion
from redraft.suites.guest.values import CONTAINERS, LEAVES
from redraft.suites.guest_run import GuestRun
from redraft.suites.guests import GuestJob
from redraft.suites.ownership import Ownership
from redraft.suites.script import comparisons
from redraft.suites.script.observing import observe
from redraft.suites.script.setting import Setting
from redraft.suites.script.splitting import Assertion, is_literal, split
from redraft.suites.script.steps import Outline, recorded, recorder_call
from redraft.suites.script.wording import shown_assertion, shown_call
from redraft.suites.showing import contrast, is_opaque, shorten, show
from redraft.suites.tally import Tally

EXPECTATION_SECONDS = 10.0
_SHOWS_EXPECTED = (comparisons.equals, comparisons.is_constant)


class Seal:
    """Tests that have been split. Its `observer` is the script without anything that it expects."""

    def __init__(
        self, outline: Outline, assertions: list[Assertion], ownership: Ownership, entry_point: str
    ) -> None:
        self.assertions, self.ownership, self.entry_point = assertions, ownership, entry_point
        replacements = {}
        for number, assertion in enumerate(assertions):
            replacements[assertion.step.statement] = _observing(number, assertion)
            for step in assertion.preparations:
                if step.function:  # its failure need not end the other functions
                    replacements[step.statement] = recorded(number, [step.statement], "prepares")
        outline.replace(replacements)
        self.observer = ast.unparse(outline.tree)
        self._expected: dict[str, list[Any] | None] = {}  # by the sandbox's runtime

    @classmethod
    def of(cls, tree: ast.Module, ownership: Ownership, entry_point: str) -> "Seal | None":
        """Returns the seal of a script, if its syntax allows one. It changes the tree."""
        with deep_recursion():
            outline = Outline(tree)
            assertions = split(outline, ownership, entry_point)
            return cls(outline, assertions, ownership, entry_point) if assertions else None

    def expected(self, sandbox: Sandbox) -> list[Any] | None:
        """Returns each expectation's value. If one is not plain data, there can be no seal."""
        if sandbox.runtime not in self._expected:
            values = _evaluated([one.expectation for one in self.assertions], sandbox)
            if isinstance(values, Failure) or not _is_comparable(values):
                self._expected[sandbox.runtime] = None
            else:
                self._expected[sandbox.runtime] = values
        return self._expected[sandbox.runtime]


def _observing(number: int, assertion: Assertion) -> ast.stmt:
    """Returns the statement that takes an assertion's place in the answer's process."""
    method = "observe_truth" if assertion.comparison is comparisons.has_truth else "observe"
    return recorded(number, [ast.Expr(recorder_call(method, assertion.observation))])


def _evaluated(expectations: Sequence[ast.expr], sandbox: Sandbox) -> list[Any] | Failure:
    """Reads literals here. Anything else is run in the sandbox, in a job that holds no answer."""
    if all(map(is_literal, expectations)):
        return list(map(ast.literal_eval, expectations))
    return observe("import math", expectations, Setting(EXPECTATION_SECONDS), sandbox)


def _is_comparable(value: Any) -> bool:
    """Says whether a value is plain data with no NaN, in which identity plays no part."""
    kind = type(value)
    if kind is dict:
        return all(map(_is_comparable, value.items()))
    if kind in CONTAINERS:
        return all(map(_is_comparable, value))
    return kind in LEAVES and value == value


def _shown_values(assertion: Assertion, actual: Any, expected: Any) -> dict[str, Any]:
    """Returns the values to show. One that stands alone is read as what the call returned."""
    if assertion.comparison in _SHOWS_EXPECTED:
        return contrast(expected, actual)._asdict()
    if assertion.observation is assertion.call:
        return {"actual": show(actual)}
    target, _tolerance = expected
    return contrast(target, actual)._asdict()


class SealedRun(GuestRun):
    """One answer's run under a seal. Each assertion is a test."""

    awaited = "its tests had finished"

    def __init__(self, code: str, seal: Seal, setting: Setting, partial: bool) -> None:
        super().__init__(code, Tally(len(seal.assertions), partial))
        self.seal, self._setting = seal, setting

    def job(self, sandbox: Sandbox) -> GuestJob:
        self._expected = self.seal.expected(sandbox) or []
        ownership = self.seal.ownership
        guard = ownership.guard_plan(None) if ownership.held else None
        return self._setting.job(self.seal.observer, self, sandbox, ownership.required, guard)

    def judge(self, event: Returned | Exited) -> Failure | None:
        if not isinstance(event, Returned):
            return super().judge(event)
        assertion = self.seal.assertions[event.test]
        expected = self._expected[event.test]
        try:
            actual = decode_exactly(event.value)
        except ValueError:
            return NOT_PLAIN_DATA
        try:
            if not is_opaque(actual) and assertion.comparison(actual, expected):
                return None
        except (TypeError, ValueError, ArithmeticError) as error:  # as it would be in the tests
            said = shorten(f"{type(error).__name__}: {error}", 400)
            failure = Failure(status=Status.EXCEPTION, error=said)
        else:
            failure = Failure(status=Status.WRONG_ANSWER)
        return failure.updated(**_shown_values(assertion, actual, expected))

    def locate(self, failure: Failure, test: int) -> Failure:
        assertion, entry_point = self.seal.assertions[test], self.seal.entry_point
        return failure.updated(
            test=shown_assertion(assertion.test, entry_point),
            input=shown_call(assertion.call, entry_point),
            during_tests=True,
        )
