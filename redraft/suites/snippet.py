"""DS-1000's tests, which put the answer into a program of theirs, and may check its words."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from redraft.records import Answer, Failure, Frame, Status, Verdict
from redraft.sandbox.base import Sandbox
from redraft.suites.decoding import decode
from redraft.suites.failures import exception_failure
from redraft.suites.guest.events import Failed
from redraft.suites.guest.plans import SURFACE_CHECK, SnippetPlan
from redraft.suites.guest_run import GuestRun
from redraft.suites.guests import GuestJob, guest_limits
from redraft.suites.libraries import Libraries
from redraft.suites.ownership import builtins_held_by
from redraft.suites.protection import Protection
from redraft.suites.showing import CALL_CHARS, shorten
from redraft.suites.tally import Tally

SECONDS = 120.0
SECONDS_PER_PICKLED_CASE = 60.0
NOT_AS_ASKED = "The result is right, but the code is not written in the way that is asked."


@dataclass(frozen=True)
class Pickled:
    """What the old format has besides. Only the sandbox unpickles."""

    program: str
    answers: tuple[bytes, ...]  # of each case
    has_surface_check: bool
    inputs: Mapping[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Snippet:
    """One problem's tests. Only the first case is visible."""

    tests: str
    libraries: Libraries
    pickled: Pickled | None = None
    protection: Protection = "guarded"

    def check(self, answer: Answer, sandbox: Sandbox, partial: bool = False) -> Verdict:
        run = _SnippetRun(answer.code, self)
        self.libraries.run(run, sandbox)
        return Verdict(failure=run.tally.first_failure)


class _SnippetRun(GuestRun):
    is_sealed = False
    awaited = "its tests had finished"

    def __init__(self, code: str, suite: Snippet) -> None:
        super().__init__(code, Tally(None, partial=False))
        self._suite = suite

    def job(self, sandbox: Sandbox) -> GuestJob:
        tests, old = self._suite.tests, self._suite.pickled
        if old:
            plan = SnippetPlan(
                tests, None, self.token, old.program, old.answers, old.has_surface_check
            )
            seconds = SECONDS_PER_PICKLED_CASE
            limits = guest_limits(sandbox, seconds * len(old.answers), seconds)
            return GuestJob("snippet", plan, self.code, limits, old.inputs)
        guard = None if self._suite.protection == "none" else builtins_held_by(tests, ["exec"])
        plan = SnippetPlan(tests, guard, self.token)
        return GuestJob("snippet", plan, self.code, guest_limits(sandbox, SECONDS))

    def explain(self, event: Failed) -> Failure:
        texts = {name: str(decode(value)) for name, value in event.values.items()}
        failure = exception_failure(event.raised, texts.pop("program", ""))
        failure = failure.updated(traceback=_within(self.code, failure.traceback))
        values = {name: shorten(text, CALL_CHARS) for name, text in texts.items()}
        if not (event.raised.frames or event.raised.is_out_of_memory):
            failure = self._rejection(event, failure, values)
        given = values.get("input")
        return failure.updated(input=None if given == "None" else given)

    def locate(self, failure: Failure, test: int) -> Failure:
        return failure.updated(hidden=self.names.get(test, "1") != "1", during_tests=True)

    def _rejection(self, event: Failed, failure: Failure, values: dict[str, str]) -> Failure:
        """Explains why the tests would not have an answer that ran to its end."""
        raised = event.raised
        line = _statement(self._suite.tests, raised.test_line)
        wrong = Failure(status=Status.WRONG_ANSWER)
        if self.names.get(event.test) == SURFACE_CHECK:
            return wrong.updated(test=line, error=NOT_AS_ASKED)
        if "actual" not in values:
            unset = re.fullmatch(r"KeyError: '(\w+)'", raised.error)
            return wrong.updated(error=f"The code does not set `{unset[1]}`.") if unset else failure
        error = None if raised.error == "AssertionError" else failure.error
        if values["actual"] == values.get("expected") == "None":  # a figure is judged
            return wrong.updated(test=line, error=error)
        return wrong.updated(expected=values.get("expected"), actual=values["actual"], error=error)


def _statement(tests: str, line: int | None) -> str | None:
    """Returns the statement at a line, with the lines over which its brackets go on."""
    text = ""
    for part in tests.split("\n")[line - 1 : line + 9] if line else ():
        text += " " + part.strip()
        if text.count("(") <= text.count(")"):
            break
    return shorten(text.strip(), CALL_CHARS) or None


def _within(code: str, frames: tuple[Frame, ...]) -> tuple[Frame, ...]:
    """Returns the frames in the answer, by its own line numbers, which the tests have shifted."""
    lines = [shorten(line.strip(), 200) for line in code.split("\n")]
    own = (frame for frame in frames if frame.source and frame.source in lines)
    return tuple(frame.updated(line=lines.index(frame.source) + 1) for frame in own)
