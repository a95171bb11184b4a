"""Takes one answer through a suite's tests in a guest. Every Python suite builds on this."""

import secrets
from abc import abstractmethod
from typing import Self

from redraft.records import Failure, Replay
from redraft.sandbox.base import Sandbox, StepResult
from redraft.suites.failures import TAMPERED, cut_short, exception_failure
from redraft.suites.guest.events import (
    LOADING,
    Began,
    Collected,
    Event,
    Exited,
    Failed,
    Finished,
    Loaded,
    Passed,
    Returned,
    Shadowed,
    Skipped,
)
from redraft.suites.guests import EventReader, GuestJob, run_guest
from redraft.suites.tally import Tally

MAX_CRASHES = 32  # where every test is to be run, those after so many count as failed


class GuestRun(EventReader):
    """Fills a tally from a guest's events.

    A subclass writes `job`, and judges the values that its guest sends. Where a test ends the
    guest's process and more results are wanted, another process begins at the next test.
    """

    is_sealed = True  # the guest has no say in whether a test has passed
    awaited = "it gave a result"  # what a program that ends too early has ended before

    def __init__(self, code: str, tally: Tally) -> None:
        self.code = code
        self.tally = tally
        self.token = "" if self.is_sealed else secrets.token_hex(8)
        self.first = 0  # the test at which the present job began
        self.seconds = 0.0  # that the jobs so far were charged
        self.crashed: set[int] = set()  # the tests that have ended a process
        self.names: dict[int, str] = {}  # of the tests, where they have any
        self.skipped: set[int] = set()
        self.is_shadowed = False

    @abstractmethod
    def job(self, sandbox: Sandbox) -> GuestJob:
        """Returns a job that begins at the test `first`."""

    def judge(self, event: Returned | Exited) -> Failure | None:
        """Judges what a test gave."""
        raise ValueError("this guest sends no value")

    def explain(self, event: Failed) -> Failure:
        """Returns the failure that an exception is."""
        return exception_failure(event.raised, self.code)

    def locate(self, failure: Failure, test: int) -> Failure:
        """Adds to a failure what is known of its test, such as whether it is hidden."""
        return failure

    def needs_another_job(self) -> bool:
        """Says whether to go on after a job that has ended with tests still wanted."""
        return not self.finished and len(self.crashed) < MAX_CRASHES

    def run(self, sandbox: Sandbox, session: Replay | None = None) -> Self:
        """Runs as many jobs as it takes. Each runs the session's cells in place of the code."""
        while True:
            self.first = self.tally.next_test
            result = run_guest(self.job(sandbox), sandbox, self, session)
            self.seconds += result.seconds
            if self.is_garbled:
                self.fail(TAMPERED)
            elif not self.finished and self.wants_events():
                self.note_early_end(result)
            if self.is_garbled or not (self.tally.wants_more and self.needs_another_job()):
                break
        if self.is_sealed and not (self.tally.is_complete or self.tally.first_failure):
            self.fail(TAMPERED)  # it has claimed to be finished
        return self

    def note_early_end(self, result: StepResult) -> None:
        """Fails the test in which a job has ended."""
        self.crashed.add(self.tally.next_test)
        self.fail(self.explain_end(result))

    def explain_end(self, result: StepResult) -> Failure:
        """Returns the failure of a job that has ended too early."""
        return cut_short(result, self.awaited)

    def fail(self, failure: Failure) -> None:
        """Fails the test that is running, or the loading if none is."""
        if self.is_loaded and not self.tally.is_complete:
            self.add(failure)
        elif not self.tally.first_failure:
            self.tally.load_failure = failure

    def add(self, failure: Failure | None) -> None:
        """Takes the result of the test that is running."""
        self.tally.add(failure and self.locate(failure, self.tally.next_test))

    def start(self) -> None:
        super().start()
        self.tally.forget_from(self.first)
        self.is_loaded = False
        self.finished: Finished | None = None

    def wants_events(self) -> bool:
        return self.tally.wants_more and not self.finished

    def read(self, event: Event) -> None:
        match event:
            case Loaded():
                self.is_loaded = True
            case Shadowed():
                self.is_shadowed = True
            case Collected(tests) if not self.is_sealed:
                self.tally.tests = tests
            case Began(test, name):
                self.names[test] = name
            case Finished(token) if token == self.token:
                self.finished = event
            case Failed(test) if test == LOADING:
                self.tally.load_failure = self.tally.load_failure or self.explain(event)
            case Returned() | Exited() | Passed() | Skipped() | Failed() if self.is_loaded:
                self._read_result(event)
            case _:
                raise ValueError("this guest sends no such event")

    def _read_result(self, event: Returned | Exited | Passed | Skipped | Failed) -> None:
        if event.test < self.tally.next_test:  # it was run again, for the sake of later tests
            return
        if event.test > self.tally.next_test:
            raise ValueError("a test has no result")
        match event:
            case Failed():
                self.add(self.explain(event))
            case Returned() | Exited():
                self.add(self.judge(event))
            case _ if self.is_sealed or event.token != self.token:
                raise ValueError("only the host or the tests can pass a test")
            case Skipped():
                self.skipped.add(event.test)
                self.add(None)
            case Passed():
                self.add(None)
