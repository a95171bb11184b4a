"""Tests that are inputs with their expected results, which never enter the sandbox.

`Calls` gives each input to a function. The suite in `stdio` gives it to a whole program.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from redraft.records import Answer, Failure, Status, Verdict
from redraft.sandbox.base import MIB, Kit, Sandbox, StepResult
from redraft.suites.decoding import decode
from redraft.suites.failures import NOT_PLAIN_DATA, cut_short
from redraft.suites.guest.events import Exited, Returned
from redraft.suites.guest.plans import CasesPlan
from redraft.suites.guest_run import GuestRun
from redraft.suites.guests import GuestJob, guest_limits, packed
from redraft.suites.showing import Contrast, contrast, show_call
from redraft.suites.tally import Tally

JOB_BYTES = 8 * MIB  # of inputs; further cases wait for the next job
# The guest's own timer sees CPU time alone. The sandbox's also sees sleep, and allows this more.
OVERHEAD_SECONDS = 0.3


class Case(NamedTuple):
    given: Any  # a list of arguments, or the text of standard input
    expected: Any
    hidden: bool = False


@dataclass(frozen=True)
class LazyCases(Sequence[Case]):
    """Cases that are too large to hold all at once, and are loaded one at a time."""

    size: int
    load: Callable[[int], Case]

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, number: Any) -> Any:
        return self.load(range(self.size)[number])


@dataclass(frozen=True, kw_only=True)
class Cases(ABC):
    """What `Calls` and `Stdio` have in common."""

    cases: Sequence[Case]  # the visible ones first
    seconds: float  # for each case
    total_seconds: float
    preamble: str = ""  # Python that runs before the answer
    preload: tuple[str, ...] = ()  # modules that it needs, and that are slow to import
    files: Mapping[str, bytes] = field(default_factory=dict)

    def check(self, answer: Answer, sandbox: Sandbox, partial: bool = False) -> Verdict:
        return self.run(answer, sandbox, partial).verdict(sealed=True)

    def run(self, answer: Answer, sandbox: Sandbox, partial: bool) -> Tally:
        """Returns the result of each case that was run."""
        return CasesRun(answer.code, self, partial).run(self.equip(sandbox), answer.session).tally

    def equip(self, sandbox: Sandbox) -> Sandbox:
        return sandbox.equipped(Kit(preload=self.preload)) if self.preload else sandbox

    @abstractmethod
    def plan(self, first: int, inputs: list[bytes]) -> CasesPlan:
        """Returns the guest's plan for some inputs."""

    @abstractmethod
    def encode_input(self, case: Case) -> bytes: ...

    @abstractmethod
    def show_input(self, case: Case) -> str: ...

    @abstractmethod
    def judge(self, case: Case, event: Returned | Exited, code: str) -> Failure | None:
        """Judges what a case gave."""

    def locate(self, failure: Failure, number: int) -> Failure:
        """Adds a case's input to its failure."""
        case = self.cases[number]
        return failure.updated(input=self.show_input(case), hidden=case.hidden)


class CasesRun(GuestRun):
    """One Python answer's run through some cases."""

    def __init__(self, code: str, suite: Cases, partial: bool) -> None:
        super().__init__(code, Tally(len(suite.cases), partial))
        self.suite = suite
        self._end = 0  # of the present job's cases

    def job(self, sandbox: Sandbox) -> GuestJob:
        suite = self.suite
        inputs: list[bytes] = []
        size = 0
        while self.first + len(inputs) < len(suite.cases) and size < JOB_BYTES:
            inputs.append(suite.encode_input(suite.cases[self.first + len(inputs)]))
            size += len(inputs[-1])
        self._end = self.first + len(inputs)
        seconds = suite.total_seconds - self.seconds
        limits = guest_limits(sandbox, seconds, suite.seconds + OVERHEAD_SECONDS)
        limits = limits._replace(file_bytes=max(limits.file_bytes, size))
        return GuestJob("cases", suite.plan(self.first, inputs), self.code, limits, suite.files)

    def wants_events(self) -> bool:
        # A job that is not the last is left to end by itself, so that its time is known.
        return self.tally.wants_more

    def needs_another_job(self) -> bool:
        if self.seconds >= self.suite.total_seconds:
            if not self.tally.first_failure:
                self.add(Failure(status=Status.TIMEOUT))
            return False
        return self.tally.next_test == self._end or super().needs_another_job()

    def judge(self, event: Returned | Exited) -> Failure | None:
        if isinstance(event, Exited) and event.status < 0:
            return cut_short(StepResult("exited", event.status))
        return self.suite.judge(self.suite.cases[event.test], event, self.code)

    def locate(self, failure: Failure, test: int) -> Failure:
        return self.suite.locate(failure, test)


def same_value(expected: Any, actual: Any) -> bool:
    """Compares values leniently, since a file cannot write a tuple, or a float's last digit."""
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
    """Cases that are a function's arguments and its result."""

    function: str  # or a method of the class `Solution`
    accepts: Callable[[Any, Any], bool] = same_value  # of the expected and the actual value
    contrast: Callable[[Any, Any], Contrast] = contrast
    one_process: bool = False  # one load of the answer, and one `Solution`, serves case after case

    def plan(self, first: int, inputs: list[bytes]) -> CasesPlan:
        return CasesPlan(
            first, inputs, self.seconds, self.preamble, self.function, self.one_process
        )

    def encode_input(self, case: Case) -> bytes:
        return packed(case.given)

    def show_input(self, case: Case) -> str:
        return show_call(self.function, case.given)

    def judge(self, case: Case, event: Returned | Exited, code: str) -> Failure | None:
        if isinstance(event, Exited):
            return cut_short(StepResult("exited", event.status))
        try:
            actual = decode(event.value)
            if self.accepts(case.expected, actual):
                return None
        except (ValueError, TypeError, RecursionError):
            return NOT_PLAIN_DATA
        return Failure(status=Status.WRONG_ANSWER, **self.contrast(case.expected, actual)._asdict())
