"""Tests that are inputs with their expected results, which never enter the sandbox.

`Calls` gives each input to a function. The suite in `stdio` gives it to a whole program.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from redraft.records import Answer, Failure, Status, Verdict
from redraft.sandbox.base import MIB, Kit, Limits, Sandbox, StepResult
from redraft.suites.base import MAX_TIMEOUTS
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
from redraft.suites.spreading import Part, Spread

JOB_BYTES = 8 * MIB  # of inputs; further cases wait for the next job


class Case(NamedTuple):
    given: Any  # a list of arguments, or the text of standard input
    expected: Any
    hidden: bool = False


@dataclass(frozen=True)
class LazyCases(Sequence[Case]):
    """For cases that are too large to hold all at once."""

    size: int
    load: Callable[[int], Case]

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, number: Any) -> Any:
        return self.load(range(self.size)[number])


class CaseResult(NamedTuple):
    failure: Failure | None
    actual: Any = None  # where the case has a wrong answer, or waits for a checker
    seconds: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Cases(ABC):
    cases: Sequence[Case]  # the visible ones first
    seconds: float  # for each case
    total_seconds: float
    preamble: str = ""  # Python that runs before the answer
    preload: tuple[str, ...] = ()  # modules that it needs, and that are slow to import
    files: Mapping[str, bytes] = field(default_factory=dict)
    to_the_end: bool = False  # go on after a failure, and count the cases that pass

    def check(self, answer: Answer, sandbox: Sandbox) -> Verdict:
        return self.verdict(self.run(answer.code, sandbox))

    def verdict(self, results: Sequence[CaseResult]) -> Verdict:
        failures = [result.failure for result in results if result.failure]
        assert failures or len(results) == len(self.cases)
        share = (len(results) - len(failures)) / len(self.cases) if self.to_the_end else None
        failure = next(iter(failures), None)
        return Verdict(failure=failure, share_passed=share, tests=len(self.cases), sealed=True)

    @abstractmethod
    def run(self, code: str, sandbox: Sandbox) -> list[CaseResult]:
        """Fewer results than cases mean that the last one is a failure."""

    @abstractmethod
    def show_input(self, case: Case) -> str: ...

    @abstractmethod
    def judge(self, case: Case, sent: Any, code: str) -> CaseResult:
        """`sent` is what the Python driver sent for the case."""

    def as_sent(self, case: Case) -> bytes:
        return packed(case.given)

    def run_python(self, code: str, sandbox: Sandbox, **plan: Any) -> list[CaseResult]:
        plan |= {"seconds": self.seconds, "preamble": self.preamble}
        if self.preload:
            sandbox = sandbox.equipped(Kit(preload=self.preload))

        def run_part(part: Part, on_report: Callable[[], None]) -> bool:
            progress = Progress(self, code, part, on_report)
            while not progress.is_over:
                self._run_job(code, sandbox, plan, progress)
            return progress.goes_on

        whole = Part(0, len(self.cases))
        if plan.get("one_process"):  # a case may depend on those before it
            run_part(whole, lambda: None)
            return whole.results
        # Added up in order, so that the limits on a whole check fall as they would on one worker.
        progress = Progress(self, code, whole)
        for result in Spread(len(self.cases), run_part).results():
            if not progress.is_over:
                progress.add(result)
        return whole.results

    def _run_job(
        self, code: str, sandbox: Sandbox, plan: dict[str, Any], progress: "Progress"
    ) -> None:
        part, size = progress.part, 0
        inputs: list[bytes] = []
        while part.at + len(inputs) < part.end and size < JOB_BYTES:
            inputs.append(self.as_sent(self.cases[part.at + len(inputs)]))
            size += len(inputs[-1])
        progress.expect(len(inputs))
        # The driver's own timer sees CPU time alone. This one also catches a program that sleeps.
        limits = Limits(
            self.total_seconds - progress.seconds,
            self.seconds + 1,
            file_bytes=max(Limits.file_bytes, size),
            output_bytes=4096,
        )
        files = {**self.files, INPUTS: packed(inputs)}
        result = run_guest(sandbox, "cases", progress, code, plan, limits, files)
        if progress.is_waiting:
            progress.add(CaseResult(cut_short(result), seconds=self.seconds))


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
    one_process: bool = False  # one load of the answer, and one `Solution`, serves case after case

    def run(self, code: str, sandbox: Sandbox) -> list[CaseResult]:
        return self.run_python(code, sandbox, function=self.function, one_process=self.one_process)

    def show_input(self, case: Case) -> str:
        return show_call(self.function, case.given)

    def judge(self, case: Case, sent: Any, code: str) -> CaseResult:
        if self.accepts(case.expected, sent):
            return CaseResult(None)
        shown = self.contrast(case.expected, sent)._asdict()
        return CaseResult(Failure(status=Status.WRONG_ANSWER, **shown), sent)


class Progress:
    """A part's results so far, and whether more are wanted. It also reads the driver's report."""

    def __init__(
        self, suite: Cases, code: str, part: Part, on_report: Callable[[], None] = lambda: None
    ) -> None:
        self._suite, self._code, self.part, self._on_report = suite, code, part, on_report
        self.expect(0)
        self.start()

    def expect(self, count: int) -> None:
        """Comes before a job, which holds so many cases."""
        self._job = range(self.part.at, self.part.at + count)

    def start(self) -> None:
        results = self.part.results
        del results[self._job.start - self.part.start :]
        self.seconds = sum(result.seconds for result in results)
        self._timeouts = sum(map(_timed_out, results))
        self._frames, self._case_seconds = Frames(), 0.0
        self.is_loaded, self.goes_on = False, True

    @property
    def is_over(self) -> bool:
        return self.part.at >= self.part.end or not self.goes_on

    @property
    def is_waiting(self) -> bool:
        """For a result of the job."""
        return not self.is_over and self.part.at in self._job

    @property
    def case(self) -> Case:
        return self._suite.cases[self.part.at]

    def add(self, result: CaseResult) -> None:
        suite, failure = self._suite, result.failure
        self.seconds += result.seconds
        is_late = self.seconds >= suite.total_seconds
        is_loaded = self.is_loaded or not failure or failure.input is not None
        if is_late and not failure:
            failure = Failure(status=Status.TIMEOUT)
        if failure and is_loaded:
            case = self.case
            failure = failure.updated(input=suite.show_input(case), hidden=case.hidden)
        self.part.results.append(result := result._replace(failure=failure))
        self._timeouts += _timed_out(result)
        if failure:
            has_time = not is_late and self._timeouts < MAX_TIMEOUTS
            self.goes_on = is_loaded and suite.to_the_end and has_time

    def feed(self, report: bytes) -> bool:
        try:
            for kind, body in self._frames.read(report):
                if not self.is_waiting:
                    return False
                self._examine(kind, body)
        except (ValueError, TypeError, AttributeError):
            if self.is_waiting:
                self.add(CaseResult(NOT_PLAIN_DATA))
                self.goes_on = False
            return False
        self._on_report()
        return self.is_waiting or self.part.at == self._job.stop

    def _examine(self, kind: bytes, body: bytes) -> None:
        if kind == b"L":
            self.is_loaded = True
            return
        if kind == b"T":
            self._case_seconds = max(0.0, float(body))
            return
        if kind == b"E":
            result = CaseResult(Raised.model_validate_json(body).failure(self._code))
        elif kind == b"K":
            result = CaseResult(cut_short(StepResult("exited", int(decode(body)))))
        else:
            result = self._suite.judge(self.case, decode(body), self._code)
        self.add(result._replace(seconds=self._case_seconds))


def _timed_out(result: CaseResult) -> bool:
    return result.failure is not None and result.failure.status is Status.TIMEOUT
