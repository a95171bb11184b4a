"""Judges a candidate's report against the expected one as it arrives, up to the first failure."""

from bisect import bisect_right
from typing import Any

from evalplus.eval import is_floats
from pydantic import ValidationError

from redraft.benchmarks.base import Problem
from redraft.benchmarks.plus.driver import HEADER
from redraft.benchmarks.plus.expected import Expected, Suite
from redraft.benchmarks.plus.oracles import Case, Oracle
from redraft.benchmarks.plus.showing import contrast, shorten, show_call
from redraft.benchmarks.plus.wire import decode, is_digest, run_driver
from redraft.records import Failure, Frame, Record, Status
from redraft.sandbox.base import MIB, Sandbox, StepResult

# EvalPlus's limits since 0.3.1, here in CPU time.
LEAST_SECONDS = 4.0
REFERENCE_FACTOR = 4.0
SUITE_SECONDS = 60.0

# Larger results are compared by digest. Where digests differ, the suite runs again to fetch them.
QUICK_BYTES = 64 << 10
WHOLE_BYTES = 32 * MIB

SHOWN_FRAMES = 3
# The sandbox is Linux, whatever this host is.
LINUX_SIGPROF = 27
LINUX_SIGNALS = {6: "Aborted", 7: "Bus error", 8: "Arithmetic fault", 11: "Segmentation fault"}
ENDINGS = {
    "memory": (Status.OUT_OF_MEMORY, "The program used more memory than is allowed."),
    "processes": (Status.EXCEPTION, "The program started too many processes or threads."),
    "killed_sandbox": (Status.EXCEPTION, "The program killed the process that was running it."),
}


class _Raised(Record):
    error: str
    out_of_memory: bool
    frames: list[tuple[int, str]]


def first_failure(
    suite: Suite, code: str, oracle: Oracle, atol: float, sandbox: Sandbox
) -> Failure | None:
    for whole_bytes in (QUICK_BYTES, WHOLE_BYTES):
        with suite.open(sandbox, whole_bytes) as expected:
            judge = _Judge(suite.problem, code, expected, oracle, atol)
            failure = judge.run(sandbox)
        if not judge.failed_by_digest:
            break
    return failure


class _Judge:
    def __init__(
        self, problem: Problem, code: str, expected: Expected, oracle: Oracle, atol: float
    ) -> None:
        self._problem = problem
        self._code = code
        self._expected = expected
        self._oracle = oracle
        self._atol = atol

    def run(self, sandbox: Sandbox) -> Failure | None:
        seconds = [max(LEAST_SECONDS, REFERENCE_FACTOR * took) for took in self._expected.seconds]
        result = run_driver(
            sandbox,
            self,
            code=self._code,
            entry_point=self._problem.entry_point,
            inputs=self._expected.packed_inputs,
            seconds=seconds,
            total_seconds=min(SUITE_SECONDS, sum(seconds)) + 1,
            whole_bytes=self._expected.whole_bytes,
            reporting_seconds=REFERENCE_FACTOR * self._expected.reporting_seconds,
            iterate=self._oracle.iterates,
        )
        return self._failure if self._failure or self._finished else self._cut_short(result)

    def start(self) -> None:
        self._accepted = 0  # frames
        self._pending = bytearray()
        self._failure: Failure | None = None
        self.failed_by_digest = False

    def feed(self, report: bytes) -> bool:
        self._pending += report
        if self._oracle.accepts_reference:
            self._skip_identical_frames()
        while not self._finished and len(self._pending) >= HEADER.size:
            kind, length = HEADER.unpack_from(self._pending)
            start, end = self._expected.offsets[self._accepted : self._accepted + 2]
            if length > WHOLE_BYTES:  # the driver sends no such frame
                self._failure = self._not_plain_data()
                return False
            if len(self._pending) < HEADER.size + length:
                return True
            frame = bytes(self._pending[: HEADER.size + length])
            del self._pending[: len(frame)]
            if not (self._oracle.accepts_reference and frame == self._expected.read(start, end)):
                self._failure = self._examine(kind, frame[HEADER.size :])
                if self._failure:
                    return False
            self._accepted += 1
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
                return self._raised(_Raised.model_validate_json(body))
            if kind == b"L" and not self._accepted:
                return None
            if kind == b"V" and self._accepted:
                actual = decode(body)
                return None if self._oracle.accepts(self._case(), actual) else self._wrong(actual)
        except (ValueError, ValidationError):
            pass
        return self._not_plain_data()

    def _not_plain_data(self) -> Failure:
        return self._failed(Status.WRONG_ANSWER, error="The result is not plain data.")

    def _case(self) -> Case:
        test, expected = self._accepted - 1, self._expected
        return Case(
            expected.inputs[test],
            expected.value(test),
            self._atol,
            lambda: any(is_floats(expected.value(earlier)) for earlier in range(test)),
        )

    def _wrong(self, actual: Any) -> Failure:
        case = self._case()
        self.failed_by_digest = is_digest(actual) or is_digest(case.expected)
        shown = contrast(
            case.expected, actual, lambda left, right: Oracle().accepts(Case((), left, 0), right)
        )
        if self._oracle.wording:
            shown = shown._replace(expected=self._oracle.wording(case), difference=None)
        return self._failed(Status.WRONG_ANSWER, **shown._asdict())

    def _raised(self, raised: _Raised) -> Failure:
        lines = self._code.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        # Recursion and comprehensions repeat a line: show it once, where it came last.
        functions = dict(reversed(raised.frames))  # the outermost name of each
        frames = list(functions.items())[:SHOWN_FRAMES]
        traceback = tuple(
            Frame(
                line=line, function=shorten(name, 80), source=shorten(lines[line - 1].strip(), 200)
            )
            for line, name in reversed(frames)
            if 0 < line <= len(lines)
        )
        status = Status.OUT_OF_MEMORY if raised.out_of_memory else Status.EXCEPTION
        return self._failed(status, error=shorten(raised.error, 400), traceback=traceback)

    def _cut_short(self, result: StepResult) -> Failure:
        if result.ending == "time" or result.exit_code == -LINUX_SIGPROF:
            return self._failed(Status.TIMEOUT)
        if result.ending in ENDINGS:
            status, error = ENDINGS[result.ending]
            return self._failed(status, error=error)
        code = result.exit_code or 0
        how = f"exited with status {code}"
        if code < 0:
            how = f"crashed ({LINUX_SIGNALS.get(-code, f'signal {-code}')})"
        return self._failed(Status.EXCEPTION, error=f"The program {how} before it gave a result.")

    def _failed(self, status: Status, **details: Any) -> Failure:
        if self._accepted:
            arguments = self._expected.inputs[self._accepted - 1]
            details["input"] = show_call(self._problem.entry_point, arguments)
        return Failure(status=status, **details)
