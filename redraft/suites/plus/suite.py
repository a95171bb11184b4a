"""One problem's base and plus inputs, judged against its reference."""

import hashlib
import json
import re
from bisect import bisect_right
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from redraft.records import Answer, Failure, Status, Verdict
from redraft.sandbox.base import MIB, Sandbox
from redraft.suites.decoding import decode
from redraft.suites.failures import NOT_PLAIN_DATA
from redraft.suites.guest.events import Event, Exited, Returned
from redraft.suites.guest.plans import PlusPlan
from redraft.suites.guest_run import GuestRun
from redraft.suites.guests import GuestJob, guest_limits
from redraft.suites.plus.expected import Expected, Inputs
from redraft.suites.plus.oracles import Acceptance, Call, is_floats
from redraft.suites.showing import contrast, is_digest, show_call
from redraft.suites.tally import Tally

REPORTING_FACTOR = 4.0  # of the time that the guest spent outside the reference's own code
SUITE_SECONDS = 60.0  # EvalPlus's limit, here in CPU time
SUITE_FACTOR = 1.5  # ours: on a slow processor, the reference itself can need more than that
# The guest's own timer sees CPU time alone. The sandbox's also sees sleep, and allows this more.
OVERHEAD_SECONDS = 0.5

# Larger results are compared by digest. Where digests differ, the suite runs again to fetch them.
QUICK_BYTES = 64 << 10
WHOLE_BYTES = 32 * MIB

_LARGE_NUMBER = re.compile(rb"\[\d{6,}[],]")


@dataclass(frozen=True)
class PlusSuite:
    """The tests of a plus task. Its base inputs are visible, and its plus inputs are hidden."""

    task_id: str
    entry_point: str
    reference: str | None
    row: bytes  # parsed inputs are large, and needed only to compute expected outputs
    columns: tuple[str, ...]  # of the inputs that are run
    atol: float
    oracle: Acceptance
    restore_inputs: Callable[[str, list[Any]], list[Any]]
    min_seconds: float  # a test may take this long, or so many times as long as the reference
    reference_factor: float

    def check(self, answer: Answer, sandbox: Sandbox, partial: bool = False) -> Verdict:
        failure = None
        tests: dict[Hashable, bool] = {}
        for column in self.columns:
            verdict = self._run(self._inputs(column), answer, sandbox, partial)
            tests |= {(column, test): passed for test, passed in (verdict.tests or {}).items()}
            if verdict.failure and not failure:
                failure = verdict.failure.updated(hidden=column == "plus_input")
            if failure and not partial:
                break
        base_passed = failure is None or failure.hidden
        return Verdict(failure=failure, base_passed=base_passed, sealed=True, tests=tests or None)

    def effort(self, sandbox: Sandbox) -> float:
        """Returns a guess at the seconds that a check takes."""
        known = sum(self._inputs(one).known_seconds(sandbox, QUICK_BYTES) for one in self.columns)
        # Failing that, the inputs that take longest are large numbers, of which code counts each.
        return known or len(_LARGE_NUMBER.findall(self.row)) / 1000

    def _run(self, inputs: Inputs, answer: Answer, sandbox: Sandbox, partial: bool) -> Verdict:
        """Runs one column of inputs, and again with whole values if a digest has differed."""
        for max_value_bytes in (QUICK_BYTES, WHOLE_BYTES):
            with inputs.open(sandbox, max_value_bytes) as expected:
                run = _PlusRun(answer.code, self, expected, partial)
                if expected.seconds:
                    run.run(sandbox, answer.session)
            if not run.failed_by_digest:
                break
        return run.tally.verdict(sealed=True)

    @cached_property
    def _hash(self) -> bytes:
        return hashlib.sha256(self.row).digest()

    def _inputs(self, column: str) -> Inputs:
        identity = self._hash + column.encode()
        read = partial(self._read, column)
        return Inputs(self.task_id, self.entry_point, self.reference, identity, read)

    def _read(self, column: str) -> list[Any]:
        return self.restore_inputs(self.task_id, json.loads(self.row)[column])


class _PlusRun(GuestRun):
    """One answer's run through the base inputs, or the plus inputs."""

    def __init__(self, code: str, suite: PlusSuite, expected: Expected, partial: bool) -> None:
        super().__init__(code, Tally(len(expected.seconds), partial))
        self._suite, self._expected, self._oracle = suite, expected, suite.oracle
        self.failed_by_digest = False

    def job(self, sandbox: Sandbox) -> GuestJob:
        suite, expected = self._suite, self._expected
        seconds = [max(suite.min_seconds, suite.reference_factor * t) for t in expected.seconds]
        plan = PlusPlan(
            suite.entry_point,
            expected.packed_inputs,
            seconds,
            expected.max_value_bytes,
            first=self.first,
            goes_on=self.tally.partial,
            iterates=self._oracle.iterates,
        )
        suite_seconds = max(SUITE_SECONDS, SUITE_FACTOR * sum(expected.seconds))
        reporting_seconds = REPORTING_FACTOR * expected.reporting_seconds
        total = min(suite_seconds, sum(seconds)) + 1 + reporting_seconds
        each = max(seconds) + OVERHEAD_SECONDS + reporting_seconds
        return GuestJob("plus", plan, self.code, guest_limits(sandbox, total, each))

    def next_event(self) -> Event | None:
        if self.is_loaded and self._oracle.accepts_reference:
            self._pass_identical_frames()
        return super().next_event() if self.wants_events() else None

    def _pass_identical_frames(self) -> None:
        """Passes, in one go, the results that have the reference's very bytes. Nearly all do."""
        offsets, first = self._expected.offsets, self.tally.next_test
        start = offsets[first]
        end = bisect_right(offsets, start + len(self.pending)) - 1

        def agrees_up_to(test: int) -> bool:
            return self.pending.startswith(self._expected.read(start, offsets[test]))

        if end > first + 1 and not agrees_up_to(end):
            end = first + 1  # some result differs, so try the next one alone
        if agrees_up_to(end):
            del self.pending[: offsets[end] - start]
            self.tally.add_passes(end - first)

    def judge(self, event: Returned | Exited) -> Failure | None:
        if not isinstance(event, Returned):
            return super().judge(event)
        try:
            actual = decode(event.value)
        except ValueError:
            return NOT_PLAIN_DATA
        call = self._call(event.test)
        if self._oracle.accepts(call, actual):
            return None
        self.failed_by_digest |= is_digest(actual) or is_digest(call.expected)
        shown = contrast(call.expected, actual, _items_agree)
        if self._oracle.wording:
            shown = shown._replace(expected=self._oracle.wording(call), difference=None)
        return Failure(status=Status.WRONG_ANSWER, **shown._asdict())

    def locate(self, failure: Failure, test: int) -> Failure:
        arguments = self._expected.inputs[test]
        return failure.updated(input=show_call(self._suite.entry_point, arguments))

    def _call(self, test: int) -> Call:
        expected = self._expected

        def floats_came_earlier() -> bool:
            return any(is_floats(expected.value(earlier)) for earlier in range(test))

        arguments, atol = expected.inputs[test], self._suite.atol
        return Call(arguments, expected.value(test), atol, floats_came_earlier)


def _items_agree(expected: Any, actual: Any) -> bool:
    return Acceptance().accepts(Call((), expected, 0), actual)
