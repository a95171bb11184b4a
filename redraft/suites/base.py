"""What every suite offers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

from redraft.records import Answer, Verdict
from redraft.sandbox.base import Sandbox

MAX_TIMEOUTS = 3  # where every test is run, those after so many count as failed


class Suite(Protocol):
    """Holds all that a check needs, so that it can be sent to another machine."""

    def check(self, answer: Answer, sandbox: Sandbox) -> Verdict:
        """Blocks. Runs the visible tests first, so that a hidden failure means they passed."""


def to_the_end(suite: Any) -> Suite:
    """The same suite, running every test and giving `Verdict.share_passed`, if it can count."""
    counting: Suite = replace(suite, to_the_end=True) if hasattr(suite, "to_the_end") else suite
    return counting


class Check(NamedTuple):
    """All that a worker needs, here or on another machine."""

    suite: Suite
    answer: Answer
    partial: bool = False  # go on after a failure, and count the tests that pass

    def run(self, sandbox: Sandbox) -> Verdict:
        return (to_the_end(self.suite) if self.partial else self.suite).check(self.answer, sandbox)


@dataclass(frozen=True)
class Deferred:
    """A suite whose tests are read only when a check needs them, and are not kept after it."""

    load: Callable[[], Suite]  # it must pickle, as a `partial` with a `StoredText` does
    to_the_end: bool = False

    def check(self, answer: Answer, sandbox: Sandbox) -> Verdict:
        suite = self.load()
        return (to_the_end(suite) if self.to_the_end else suite).check(answer, sandbox)
