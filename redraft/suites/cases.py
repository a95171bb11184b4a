"""Tests that are inputs with their expected results, which never enter the sandbox."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from redraft.records import Answer, Failure, Status, Verdict
from redraft.sandbox.base import Limits, Sandbox, StepResult
from redraft.suites.driver import (
    NOT_PLAIN_DATA,
    Frames,
    Raised,
    cut_short,
    decode,
    packed,
    run_guest,
)
from redraft.suites.outputs import contrast_outputs, same_output
from redraft.suites.showing import CALL_CHARS, Contrast, contrast, show, show_call

MOST_TIMEOUTS = 3


class Case(NamedTuple):
    given: Any  # a list of arguments, or the text of standard input
    expected: Any
    hidden: bool = False


class Result(NamedTuple):
    case: Case
    failure: Failure | None
    actual: Any = None  # where the case has a wrong answer


@dataclass(frozen=True)
class Cases:
    cases: Sequence[Case]  # the visible ones first
    function: str  # "" for a program that reads standard input
    seconds: float  # for each case
    total_seconds: float
    accepts: Callable[[Any, Any], bool] = lambda expected, actual: bool(expected == actual)
    preamble: str = ""
    shown: Callable[[Any, Any], Contrast] = contrast  # of a function's expected and actual values

    def check(self, answer: Answer, sandbox: Sandbox) -> Verdict:
        results = self.run(answer.code, sandbox, to_the_end=False)
        return Verdict(failure=results[-1].failure)

    def run(self, code: str, sandbox: Sandbox, *, to_the_end: bool) -> list[Result]:
        """Fewer results than cases mean that the last one is a failure."""
        judge = _Judge(self, code, to_the_end)
        inputs = [
            case.given if self.function else case.given.encode(errors="replace")
            for case in self.cases
        ]
        plan = {"function": self.function, "seconds": self.seconds, "preamble": self.preamble}
        # The driver's own timer sees CPU time alone. This one also catches a program that sleeps.
        limits = Limits(self.total_seconds, self.seconds + 1, output_bytes=4096)
        result = run_guest(sandbox, "cases", judge, code, plan, limits, {"inputs": packed(inputs)})
        if not judge.is_over:
            judge.add(cut_short(result))
        return judge.results


class _Judge:
    def __init__(self, suite: Cases, code: str, to_the_end: bool) -> None:
        self._suite, self._code, self._to_the_end = suite, code, to_the_end

    def start(self) -> None:
        self._frames = Frames()
        self._loaded = self.is_over = False
        self._timeouts = 0
        self.results: list[Result] = []

    def feed(self, report: bytes) -> bool:
        try:
            for kind, body in self._frames.read(report):
                if self.is_over:
                    return False
                self._examine(kind, body)
        except (ValueError, TypeError, AttributeError):
            if not self.is_over:
                self.add(NOT_PLAIN_DATA)
            self.is_over = True
        return not self.is_over or len(self.results) == len(self._suite.cases)

    def add(self, failure: Failure | None, actual: Any = None) -> None:
        suite = self._suite
        case = suite.cases[len(self.results)]
        if failure and self._loaded:
            given = (
                show_call(suite.function, case.given)
                if suite.function
                else show(case.given, CALL_CHARS)
            )
            failure = failure.updated(input=given, hidden=case.hidden)
            self._timeouts += failure.status is Status.TIMEOUT
        self.results.append(Result(case, failure, actual))
        gives_up = not (self._loaded and self._to_the_end) or self._timeouts == MOST_TIMEOUTS
        self.is_over = len(self.results) == len(suite.cases) or bool(failure and gives_up)

    def _examine(self, kind: bytes, body: bytes) -> None:
        if kind == b"L":
            self._loaded = True
        elif kind == b"E":
            self.add(Raised.model_validate_json(body).failure(self._code))
        elif kind == b"K":
            self.add(cut_short(StepResult("exited", int(decode(body)))))
        else:
            self._compare(self._suite.cases[len(self.results)].expected, decode(body))

    def _compare(self, expected: Any, actual: Any) -> None:
        accepts, shown = self._suite.accepts, self._suite.shown
        if not self._suite.function:
            accepts, shown = same_output, contrast_outputs
            actual = actual.decode(errors="replace")
        if accepts(expected, actual):
            self.add(None)
        else:
            details = shown(expected, actual)._asdict()
            self.add(Failure(status=Status.WRONG_ANSWER, **details), actual)
