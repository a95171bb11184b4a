"""Runs the answer, and then a script into which the host has put calls of a `Recorder`.

A sealed script only observes values, which the host compares. Any other holds its own assertions.
"""

import builtins
import sys
from os import _exit, getpid
from os.path import abspath
from types import TracebackType
from typing import Any, NoReturn

from redraft.suites.guest.events import (
    LOADING,
    NO_SITE,
    Failed,
    Loaded,
    Passed,
    Reached,
    Returned,
    Shadowed,
    Timed,
    frame_of,
    send,
)
from redraft.suites.guest.guards import Guard
from redraft.suites.guest.plans import ANSWER_FILE, RECORDER, TESTS_FILE, GuardPlan, ScriptPlan
from redraft.suites.guest.replaying import Cells
from redraft.suites.guest.running import (
    compiled,
    describe,
    discount_own_frames,
    finish,
    hand_over,
    leave,
    new_module,
    read_answer,
    run_code,
    run_source,
    take_plan,
)
from redraft.suites.guest.values import encode, encode_exactly, snapshot

MAX_SHOWN_BYTES = 1 << 20
# A step that loops would else spend the answer's time on saying where it is.
MAX_REPORTS_PER_STEP = 1000
REHEARSAL = "def f(a):\n    if a.b(1):\n        with a:\n            return a.c([2, 'd']) + a"


class Recorder:
    """Reports a script's steps. The script runs each inside `with` this, once it `begins`."""

    def __init__(self, plan: ScriptPlan) -> None:
        self._plan = plan
        self._step = self._next_step = 0
        self._has_result = False
        self._reports = 0
        self._assertion = self._call = NO_SITE
        self._arguments: tuple[Any, ...] = ()
        self._snapshot = b""
        self._is_call_in_assertion = False
        self._values: dict[str, Any] = {}
        self._own_exit: SystemExit | None = None
        self._pid = getpid()

    def begins(self, step: int) -> bool:
        """Says whether a step is to be run."""
        self._step, self._next_step = step, step + 1
        self._has_result, self._reports = False, 0
        return step not in self._plan.skipped

    def prepares(self, step: int) -> bool:
        """Begins a statement that a step needs. It can fail that step, and cannot pass it."""
        self._step = self._next_step = step
        self._has_result = True
        return True

    def __enter__(self) -> None:
        pass

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> bool:
        if error is not None and getpid() != self._pid:  # a fork of the answer's has ended
            _exit(0 if _is_success(error) else 1)
        if error is self._own_exit and _is_success(error):
            send(Passed(self._step, self._plan.token))
            finish(self._plan.token)
        if error is not None:
            self.fail(error)
            if not self._plan.goes_on:
                leave()
        elif not self._has_result:
            send(Passed(self._step, self._plan.token))
        self._step = self._next_step
        if self._reports:
            self._release_objects()
        return True

    def _release_objects(self) -> None:
        """Keeps only plain data for later steps, which may test that an object has been freed."""
        self._arguments = ()
        self._values = {name: one for name, one in self._values.items() if snapshot(one)}

    def exit(self, status: Any = None) -> NoReturn:
        """Stands in for the tests' own `sys.exit`, by which they may end well."""
        self._own_exit = SystemExit(status)
        raise self._own_exit

    def observe(self, value: object) -> None:
        """Sends a value as the step's result."""
        send(Returned(self._step, encode_exactly(value)))
        self._has_result = True

    def observe_truth(self, value: object) -> None:
        """Sends a value of which only the truth counts: itself, if it is small enough to show."""
        send(Returned(self._step, snapshot(value) or snapshot(bool(value))))
        self._has_result = True

    def enter(self, assertion: int) -> None:
        """Notes that an assertion begins. A call in an earlier one is not what this is about."""
        self._assertion = assertion
        self._values.pop("left", None)
        self._values.pop("right", None)
        if self._is_call_in_assertion:
            self._call = NO_SITE
        self._report()

    def leave(self) -> None:
        """Notes that an assertion has held."""
        self._assertion = NO_SITE
        self._values.pop("left", None)
        self._values.pop("right", None)

    def keep(self, name: str, value: Any) -> Any:
        """Remembers a value to show if the step fails, and returns it."""
        self._values[name] = value
        return value

    def call(self, site: int, /, *arguments: Any) -> tuple[Any, ...]:
        """Notes that the answer is about to be called, and returns the arguments."""
        self._call, self._arguments = site, arguments
        self._is_call_in_assertion = self._assertion != NO_SITE
        self._values.pop("returned", None)
        self._snapshot = snapshot(arguments) if self._reports < MAX_REPORTS_PER_STEP else b""
        self._report()
        return arguments

    def require(self, accepted: object, actual: Any, expected: Any) -> None:
        """Asserts a verdict that the script has reached by rules of its own."""
        if not accepted:
            self._values = {"left": actual, "right": expected}
            raise AssertionError

    def timed(self, seconds: list[float]) -> None:
        """Sends the time that the script has measured for each call."""
        send(Timed(seconds, 0.0))

    def fail(self, error: BaseException) -> None:
        """Sends an exception as the step's result."""
        raised = describe(error)
        if self._reports:
            arguments = self._snapshot or snapshot(self._arguments)
            send(Reached(self._step, self._assertion, self._call, arguments))
        values = {}
        if raised.is_assertion:
            encoded = {name: encode(value) for name, value in self._values.items()}
            values = {name: one for name, one in encoded.items() if len(one) < MAX_SHOWN_BYTES}
        send(Failed(self._step, raised, values))
        self._assertion, self._call, self._values = NO_SITE, NO_SITE, {}

    def _report(self) -> None:
        """Says where the step is, in case it never ends."""
        self._reports += 1
        if self._reports < MAX_REPORTS_PER_STEP:
            send(Reached(self._step, self._assertion, self._call, self._snapshot))
        elif self._reports == MAX_REPORTS_PER_STEP:
            send(Reached(self._step, NO_SITE, NO_SITE, b""))


def rehearse() -> None:
    """Touches the pages that a check will need, while this process waits for its job."""
    run_code(compiled(REHEARSAL, TESTS_FILE), {})
    frame_of(Returned(0, encode_exactly([1, "a"])))


def _is_success(error: BaseException | None) -> bool:
    """Says whether an exception would end Python with the status 0."""
    if not isinstance(error, SystemExit):
        return False
    return error.code is None or (isinstance(error.code, int) and error.code == 0)


def main() -> None:
    plan = ScriptPlan(*take_plan())
    source = read_answer()
    cells = Cells()
    script = compiled(plan.script, TESTS_FILE)
    sys.path += map(abspath, plan.import_from)
    sys.argv[:] = [ANSWER_FILE]
    names = new_module(plan.module)
    run_source(plan.preamble, "<preamble>", names)
    guard = Guard(GuardPlan(*plan.guard)) if plan.guard else None
    discount_own_frames(deeper=1)
    hand_over()
    try:
        run_code(compiled(cells.replay(source, names), ANSWER_FILE), names)
        for name in plan.required:
            if name not in names:
                raise NameError(f"the code does not define {name}")
    except BaseException as error:
        send(Failed(LOADING, describe(error)))
    else:
        send(Loaded())
        if guard and guard.is_shadowed_in(names):
            send(Shadowed())
        if not plan.shares_globals:
            names = {"__name__": "tests", "__builtins__": builtins}
        recorder = names[RECORDER] = Recorder(plan)
        try:
            run_code(script, names)
        except BaseException as error:  # between two steps
            recorder.fail(error)
    finish(plan.token)
