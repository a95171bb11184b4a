"""Evaluates expressions after a program, in the sandbox, and brings their values out as data."""

import ast
from collections.abc import Sequence
from typing import Any

from redraft.records import Failure, Replay
from redraft.sandbox.base import Sandbox
from redraft.suites.decoding import decode_exactly
from redraft.suites.guest.events import Exited, Returned
from redraft.suites.guest.rewriting import deep_recursion
from redraft.suites.guest_run import GuestRun
from redraft.suites.guests import GuestJob
from redraft.suites.script.setting import Setting
from redraft.suites.script.steps import recorded, recorder_call
from redraft.suites.tally import Tally


def observe(
    code: str,
    expressions: Sequence[ast.expr],
    setting: Setting,
    sandbox: Sandbox,
    session: Replay | None = None,
) -> list[Any] | Failure:
    """Returns the value of each expression, or the first failure."""
    run = _Observing(code, expressions, setting).run(sandbox, session)
    failure = run.tally.first_failure
    if failure:
        return failure.updated(during_tests=run.is_loaded)
    return [run.values[number] for number in range(len(expressions))]


class _Observing(GuestRun):
    """A run of a guest that collects each expression's value, and judges none."""

    def __init__(self, code: str, expressions: Sequence[ast.expr], setting: Setting) -> None:
        super().__init__(code, Tally(len(expressions), partial=False))
        self._expressions, self._setting = expressions, setting
        self.values: dict[int, Any] = {}

    def job(self, sandbox: Sandbox) -> GuestJob:
        steps = [
            recorded(number, [ast.Expr(recorder_call("observe", expression))])
            for number, expression in enumerate(self._expressions)
        ]
        with deep_recursion():
            script = ast.unparse(ast.Module(steps, []))
        return self._setting.job(script, self, sandbox)

    def judge(self, event: Returned | Exited) -> Failure | None:
        if not isinstance(event, Returned):
            return super().judge(event)
        self.values[event.test] = decode_exactly(event.value)
        return None
