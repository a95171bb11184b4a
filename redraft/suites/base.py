"""What every suite offers."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from redraft.records import Answer, Failure, Verdict
from redraft.sandbox.base import Sandbox, UnsupportedProgram

_REFUSED_READ = re.compile(r"Permission denied: '(/proc\b|/tmp(?=/?')|/dev/shm|/(?='))")


class Suite(Protocol):
    """A problem's tests. It holds all that a check needs, so it can go to another machine."""

    def check(self, answer: Answer, sandbox: Sandbox, partial: bool = False) -> Verdict:
        """Judges an answer, and blocks meanwhile.

        The visible tests run first, so a hidden failure means that they passed. With `partial`, a
        suite that can count its tests goes on after a failure, and fills `Verdict.tests`.
        """


class Check(NamedTuple):
    """One answer, and the suite that is to judge it."""

    suite: Suite
    answer: Answer
    partial: bool = False

    def run(self, sandbox: Sandbox) -> Verdict:
        verdict = self.suite.check(self.answer, sandbox, self.partial)
        if sandbox.name == "landlock" and verdict.failure:
            _require_no_refused_read(self.answer, verdict.failure)
        return verdict


def _require_no_refused_read(answer: Answer, failure: Failure) -> None:
    """Raises if a failure may be due to a read that only Landlock refuses.

    Its warden stops a program that writes there, but it would be too slow to watch every read.
    """
    if refused := _REFUSED_READ.search(failure.error or ""):
        raise UnsupportedProgram.that(f"reads {refused[1]}")
    if "/proc/" in answer.text:  # it may have caught the error
        raise UnsupportedProgram.that("reads /proc")


@dataclass(frozen=True)
class Deferred:
    """A suite whose tests are read only when a check needs them, and are not kept after it."""

    load: Callable[[], Suite]  # it must pickle, as a `partial` with a `StoredText` does

    def check(self, answer: Answer, sandbox: Sandbox, partial: bool = False) -> Verdict:
        return self.load().check(answer, sandbox, partial)
