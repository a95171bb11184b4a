"""DS-1000's tests, which put the answer into a program of theirs, and may check its words."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from redraft.records import Answer, Failure, Frame, Status, Verdict
from redraft.sandbox.base import Sandbox
from redraft.suites.driver import TAMPERED, Raised, cut_short
from redraft.suites.libraries import Libraries, Report, limits_of
from redraft.suites.sealing import Protection
from redraft.suites.showing import CALL_CHARS, shorten

SECONDS = 120.0
SECONDS_A_PICKLED_CASE = 60.0
SURFACE = "surface"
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
    tests: str
    libraries: Libraries
    pickled: Pickled | None = None
    protection: Protection = "guarded"

    def check(self, answer: Answer, sandbox: Sandbox) -> Verdict:
        code = answer.code
        plan: dict[str, object] = {"tests": self.tests, "guarded": self.protection != "none"}
        limits, files = limits_of(SECONDS), {}
        if old := self.pickled:
            plan |= vars(old) | {"inputs": None}
            limits = limits_of(SECONDS_A_PICKLED_CASE * len(old.answers), SECONDS_A_PICKLED_CASE)
            files = dict(old.inputs)
        report = self.libraries.run("snippet", code, plan, sandbox, limits, files)
        try:
            return Verdict(failure=None if report.is_finished else self._failure(report, code))
        except (ValueError, TypeError, AttributeError):
            return Verdict(failure=TAMPERED)

    def _failure(self, report: Report, code: str) -> Failure:
        last = {kind: body.decode() for kind, body in report.frames}
        stage = last.get(b"T", "1")
        values = {
            name: shorten(text, CALL_CHARS)
            for name, text in json.loads(last.get(b"X", "{}")).items()
        }
        failure = cut_short(report.result, "its tests had finished")
        if b"E" in last:
            raised = Raised.model_validate_json(last[b"E"])
            failure = raised.failure(last.get(b"S", ""))
            failure = failure.updated(traceback=_within(code, failure.traceback))
            if not (raised.frames or raised.out_of_memory):
                failure = self._rejected(raised, failure, values, stage)
        given = values.get("input")
        return failure.updated(
            input=None if given == "None" else given, hidden=stage != "1", during_tests=True
        )

    def _rejected(
        self, raised: Raised, failure: Failure, values: dict[str, str], stage: str
    ) -> Failure:
        """The answer ran to its end, and the tests would not have it."""
        line = _statement(self.tests, raised.test_line)
        wrong = Failure(status=Status.WRONG_ANSWER)
        if stage == SURFACE:
            return wrong.updated(test=line, error=NOT_AS_ASKED)
        if "actual" not in values:
            unset = re.fullmatch(r"KeyError: '(\w+)'", raised.error)
            return wrong.updated(error=f"The code does not set `{unset[1]}`.") if unset else failure
        error = None if raised.error == "AssertionError" else failure.error
        if values["actual"] == values.get("expected") == "None":  # a figure is judged
            return wrong.updated(test=line, error=error)
        return wrong.updated(expected=values.get("expected"), actual=values["actual"], error=error)


def _statement(tests: str, line: int | None) -> str | None:
    """With the lines over which its brackets go on."""
    text = ""
    for part in tests.split("\n")[line - 1 : line + 9] if line else ():
        text += " " + part.strip()
        if text.count("(") <= text.count(")"):
            break
    return shorten(text.strip(), CALL_CHARS) or None


def _within(code: str, frames: tuple[Frame, ...]) -> tuple[Frame, ...]:
    """Those in the answer, by its own line numbers. The tests add some lines, and drop others."""
    lines = [shorten(line.strip(), 200) for line in code.split("\n")]
    own = (frame for frame in frames if frame.source and frame.source in lines)
    return tuple(frame.updated(line=lines.index(frame.source) + 1) for frame in own)
