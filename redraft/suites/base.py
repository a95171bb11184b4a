"""What every suite offers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from redraft.records import Answer, Verdict
from redraft.sandbox.base import Sandbox
from redraft.sandbox.landlock.refusals import require_no_closed_path_in, require_no_refusal_in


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
            require_no_refusal_in(verdict.failure.error or "")
            require_no_closed_path_in(self.answer.text)
        return verdict


@dataclass(frozen=True)
class Deferred:
    """A suite whose tests are read only when a check needs them, and are not kept after it."""

    load: Callable[[], Suite]  # it must pickle, as a `partial` with a `StoredText` does

    def check(self, answer: Answer, sandbox: Sandbox, partial: bool = False) -> Verdict:
        return self.load().check(answer, sandbox, partial)
