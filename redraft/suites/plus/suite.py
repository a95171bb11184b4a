"""One problem's base and plus inputs, judged against its reference up to the first failure."""

import hashlib
import json
import re
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from evalplus.eval import is_floats

from redraft.records import Answer, Failure, Status, Verdict
from redraft.sandbox.base import Sandbox, StepResult
from redraft.suites.base import MAX_TIMEOUTS
from redraft.suites.driver import MAX_FRAME_BYTES, NOT_PLAIN_DATA, Raised, cut_short, decode
from redraft.suites.guest.reporting import HEADER
from redraft.suites.plus.expected import Expected, Inputs, run_driver
from redraft.suites.plus.oracles import Acceptance, Call
from redraft.suites.showing import contrast, is_digest, show_call

REPORTING_FACTOR = 4.0
# EvalPlus's limit, here in CPU time.
SUITE_SECONDS = 60.0
# Ours: on a slow processor, the reference itself can need more than a suite's limit.
SUITE_FACTOR = 1.5

# Larger results are compared by digest. Where digests differ, the suite runs again to fetch them.
QUICK_BYTES = 64 << 10
WHOLE_BYTES = MAX_FRAME_BYTES

_LARGE_NUMBER = re.compile(rb"\[\d{6,}[],]")


@dataclass(frozen=True)
class PlusSuite:
    task_id: str
    entry_point: str
    reference: str | None
    row: bytes  # parsed inputs are large, and needed only to compute expected outputs
    columns: tuple[str, ...]  # of the inputs that are run
    atol: float
    oracle: Acceptance
    restore_inputs: Callable[[str, list[Any]], list[Any]]
    least_seconds: float  # a test may take this long, or so many times as long as the reference
    reference_factor: float
    to_the_end: bool = False

    def check(self, answer: Answer, sandbox: Sandbox) -> Verdict:
        verdict, tests, passed = Verdict(base_passed=True, sealed=True), 0, 0
        for column in self.columns:
            judge = self._judged(self._inputs(column), answer.code, sandbox)
            tests, passed = tests + judge.tests, passed + judge.passed
            if judge.failure and not verdict.failure:
                hidden = column == "plus_input"
                failure = judge.failure.updated(hidden=hidden)
                verdict = Verdict(failure=failure, base_passed=hidden, sealed=True)
                if not self.to_the_end:
                    break
        return (
            verdict.updated(share_passed=passed / tests, tests=tests)
            if self.to_the_end
            else verdict
        )

    def _judged(self, inputs: Inputs, code: str, sandbox: Sandbox) -> "_PlusJudge":
        for whole_bytes in (QUICK_BYTES, WHOLE_BYTES):
            with inputs.open(sandbox, whole_bytes) as expected:
                (judge := _PlusJudge(self, code, expected)).run(sandbox)
            if not judge.failed_by_digest:
                break
        return judge

    def effort(self, sandbox: Sandbox) -> float:
        known = sum(self._inputs(one).known_seconds(sandbox, QUICK_BYTES) for one in self.columns)
        # Failing that, the inputs that take longest are large numbers, of which code counts each.
        return known or len(_LARGE_NUMBER.findall(self.row)) / 1000

    @cached_property
    def _hash(self) -> bytes:
        return hashlib.sha256(self.row).digest()

    def _inputs(self, column: str) -> Inputs:
        identity, read = self._hash + column.encode(), partial(self._read, column)
        return Inputs(self.task_id, self.entry_point, self.reference, identity, read)

    def _read(self, column: str) -> list[Any]:
        return self.restore_inputs(self.task_id, json.loads(self.row)[column])


class _PlusJudge:
    def __init__(self, suite: PlusSuite, code: str, expected: Expected) -> None:
        self._suite, self._code, self._expected, self._oracle = suite, code, expected, suite.oracle
        self.tests, self.passed = len(expected.seconds), 0
        self.failure: Failure | None = None
        self.failed_by_digest = False

    def run(self, sandbox: Sandbox) -> None:
        """To go on after a test that ends the driver, it starts another at the next test."""
        self._first = timeouts = 0
        while self._first < self.tests and timeouts < MAX_TIMEOUTS:
            result = self._run_driver(sandbox)
            self.passed += max(self._accepted - 1 - self._first, 0) - self._failures
            ended = self._ending or (None if self._finished else self._failed(cut_short(result)))
            self.failure = self.failure or self._failure or ended
            if not (ended and self._accepted and self._suite.to_the_end):
                return
            timeouts += ended.status is Status.TIMEOUT
            self._first = self._accepted

    def _run_driver(self, sandbox: Sandbox) -> StepResult:
        suite, expected = self._suite, self._expected
        seconds = [max(suite.least_seconds, suite.reference_factor * t) for t in expected.seconds]
        suite_seconds = max(SUITE_SECONDS, SUITE_FACTOR * sum(expected.seconds))
        return run_driver(
            sandbox,
            self,
            code=self._code,
            entry_point=suite.entry_point,
            inputs=expected.packed_inputs,
            seconds=seconds,
            total_seconds=min(suite_seconds, sum(seconds)) + 1,
            whole_bytes=expected.whole_bytes,
            reporting_seconds=REPORTING_FACTOR * expected.reporting_seconds,
            iterate=self._oracle.iterates,
            first=self._first,
            goes_on=suite.to_the_end,
        )

    def start(self) -> None:
        self._accepted = self._failures = 0  # the frames that have been read, and those that failed
        self._pending = bytearray()
        self._failure: Failure | None = None  # the first
        self._ending: Failure | None = None

    def feed(self, report: bytes) -> bool:
        self._pending += report
        if self._oracle.accepts_reference and (self._accepted or not self._first):
            self._skip_identical_frames()
        while not self._finished and len(self._pending) >= HEADER.size:
            kind, length = HEADER.unpack_from(self._pending)
            start, end = self._expected.offsets[self._accepted : self._accepted + 2]
            if length > WHOLE_BYTES:  # the driver sends no such frame
                self._ending = self._failed(NOT_PLAIN_DATA)
                return False
            if len(self._pending) < HEADER.size + length:
                return True
            frame = bytes(self._pending[: HEADER.size + length])
            del self._pending[: len(frame)]
            is_same = self._oracle.accepts_reference and frame == self._expected.read(start, end)
            if not is_same and (failure := self._examine(kind, frame[HEADER.size :])):
                if not (self._suite.to_the_end and self._accepted):
                    self._ending = failure
                    return False
                self._failure, self._failures = self._failure or failure, self._failures + 1
            self._accepted += 1 if self._accepted else 1 + self._first
        return not (self._finished and self._pending)

    @property
    def _finished(self) -> bool:
        return self._accepted == len(self._expected.offsets) - 1

    def _skip_identical_frames(self) -> None:
        """Nearly every right result has the reference's very bytes: compare them in one go."""
        offsets = self._expected.offsets
        start = offsets[self._accepted]
        last = bisect_right(offsets, start + len(self._pending)) - 1
        if self._pending.startswith(self._expected.read(start, offsets[last])):
            del self._pending[: offsets[last] - start]
            self._accepted = last

    def _examine(self, kind: bytes, body: bytes) -> Failure | None:
        try:
            if kind == b"E":
                return self._failed(Raised.model_validate_json(body).failure(self._code))
            if kind == b"L" and not self._accepted:
                return None
            if kind == b"V" and self._accepted:
                actual = decode(body)
                return None if self._oracle.accepts(self._case(), actual) else self._wrong(actual)
        except ValueError:
            pass
        return self._failed(NOT_PLAIN_DATA)

    def _case(self) -> Call:
        test, expected = self._accepted - 1, self._expected
        return Call(
            expected.inputs[test],
            expected.value(test),
            self._suite.atol,
            lambda: any(is_floats(expected.value(earlier)) for earlier in range(test)),
        )

    def _wrong(self, actual: Any) -> Failure:
        case = self._case()
        self.failed_by_digest |= is_digest(actual) or is_digest(case.expected)
        shown = contrast(
            case.expected,
            actual,
            lambda one, other: Acceptance().accepts(Call((), one, 0), other),
        )
        if self._oracle.wording:
            shown = shown._replace(expected=self._oracle.wording(case), difference=None)
        return self._failed(Failure(status=Status.WRONG_ANSWER, **shown._asdict()))

    def _failed(self, failure: Failure) -> Failure:
        if not self._accepted:
            return failure
        arguments = self._expected.inputs[self._accepted - 1]
        return failure.updated(input=show_call(self._suite.entry_point, arguments))
