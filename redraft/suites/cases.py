"""Tests that are inputs with their expected results, which never enter the sandbox.

`Calls` gives each input to a function. The suite in `stdio` gives it to a whole program.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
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
from redraft.suites.guest.reporting import INPUTS
from redraft.suites.showing import Contrast, contrast, show_call

MOST_TIMEOUTS = 3


class Case(NamedTuple):
    given: Any  # a list of arguments, or the text of standard input
    expected: Any
    hidden: bool = False


class CaseResult(NamedTuple):
    case: Case
    failure: Failure | None
    actual: Any = None  # where the case has a wrong answer


@dataclass(frozen=True, kw_only=True)
class Cases(ABC):
    cases: Sequence[Case]  # the visible ones first
    seconds: float  # for each case
    total_seconds: float
    preamble: str = ""  # Python that runs before the answer
    files: Mapping[str, bytes] = field(default_factory=dict)
    to_the_end: bool = False  # go on after a failure, and count the cases that pass

    def check(self, answer: Answer, sandbox: Sandbox) -> Verdict:
        return self.verdict(self.run(answer.code, sandbox))

    def verdict(self, results: Sequence[CaseResult]) -> Verdict:
        failures = [result.failure for result in results if result.failure]
        share = (len(results) - len(failures)) / len(self.cases) if self.to_the_end else None
        return Verdict(failure=next(iter(failures), None), share_passed=share)

    @abstractmethod
    def run(self, code: str, sandbox: Sandbox) -> list[CaseResult]:
        """Fewer results than cases mean that the last one is a failure."""

    @abstractmethod
    def show_input(self, case: Case) -> str: ...

    @abstractmethod
    def judge(self, case: Case, sent: Any, code: str) -> CaseResult:
        """`sent` is what the Python driver sent for the case."""

    def run_python(
        self, code: str, sandbox: Sandbox, inputs: list[Any], **plan: Any
    ) -> list[CaseResult]:
        progress = Progress(self, code)
        plan |= {"seconds": self.seconds, "preamble": self.preamble}
        # The driver's own timer sees CPU time alone. This one also catches a program that sleeps.
        limits = Limits(self.total_seconds, self.seconds + 1, output_bytes=4096)
        files = {**self.files, INPUTS: packed(inputs)}
        result = run_guest(sandbox, "cases", progress, code, plan, limits, files)
        if not progress.is_over:
            progress.fail(cut_short(result))
        return progress.results


def same_value(expected: Any, actual: Any) -> bool:
    """A file cannot write a tuple, or a float to its last digit."""
    if isinstance(expected, list):
        is_alike = isinstance(actual, list | tuple) and len(expected) == len(actual)
        return is_alike and all(map(same_value, expected, actual))
    if isinstance(expected, dict):
        is_alike = isinstance(actual, dict) and expected.keys() == actual.keys()
        return is_alike and all(same_value(item, actual[key]) for key, item in expected.items())
    if isinstance(expected, float) and isinstance(actual, float):
        is_close = math.isclose(expected, actual, rel_tol=1e-6, abs_tol=1e-9)
        return is_close or (math.isnan(expected) and math.isnan(actual))
    return bool(expected == actual)


@dataclass(frozen=True, kw_only=True)
class Calls(Cases):
    function: str  # or a method of the class `Solution`
    accepts: Callable[[Any, Any], bool] = same_value  # of the expected and the actual value
    contrast: Callable[[Any, Any], Contrast] = contrast

    def run(self, code: str, sandbox: Sandbox) -> list[CaseResult]:
        inputs = [case.given for case in self.cases]
        return self.run_python(code, sandbox, inputs, function=self.function, as_apps=False)

    def show_input(self, case: Case) -> str:
        return show_call(self.function, case.given)

    def judge(self, case: Case, sent: Any, code: str) -> CaseResult:
        if self.accepts(case.expected, sent):
            return CaseResult(case, None)
        shown = self.contrast(case.expected, sent)._asdict()
        return CaseResult(case, Failure(status=Status.WRONG_ANSWER, **shown), sent)


class Progress:
    """The results so far, and whether more are wanted. It also reads the Python driver's report."""

    def __init__(self, suite: Cases, code: str) -> None:
        self._suite, self._code = suite, code
        self.start()

    def start(self) -> None:
        self._frames = Frames()
        self._timeouts = 0
        self.is_loaded = self.is_over = False
        self.results: list[CaseResult] = []

    @property
    def case(self) -> Case:
        return self._suite.cases[len(self.results)]

    def add(self, result: CaseResult) -> None:
        suite, (case, failure, _) = self._suite, result
        if failure and self.is_loaded:
            failure = failure.updated(input=suite.show_input(case), hidden=case.hidden)
            self._timeouts += failure.status is Status.TIMEOUT
        self.results.append(result._replace(failure=failure))
        goes_on = self.is_loaded and suite.to_the_end and self._timeouts < MOST_TIMEOUTS
        self.is_over = len(self.results) == len(suite.cases) or bool(failure and not goes_on)

    def fail(self, failure: Failure) -> None:
        self.add(CaseResult(self.case, failure))

    def feed(self, report: bytes) -> bool:
        try:
            for kind, body in self._frames.read(report):
                if self.is_over:
                    return False
                self._examine(kind, body)
        except (ValueError, TypeError, AttributeError):
            if not self.is_over:
                self.fail(NOT_PLAIN_DATA)
            self.is_over = True
        return not self.is_over or len(self.results) == len(self._suite.cases)

    def _examine(self, kind: bytes, body: bytes) -> None:
        if kind == b"L":
            self.is_loaded = True
        elif kind == b"E":
            self.fail(Raised.model_validate_json(body).failure(self._code))
        elif kind == b"K":
            self.fail(cut_short(StepResult("exited", int(decode(body)))))
        else:
            self.add(self._suite.judge(self.case, decode(body), self._code))
