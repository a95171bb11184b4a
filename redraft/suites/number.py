"""A program whose `solution()` must return one number."""

import ast
import math
from dataclasses import dataclass

from redraft.records import Answer, Failure, Measures, Status, Verdict
from redraft.sandbox.base import Sandbox
from redraft.suites.script.observing import observe
from redraft.suites.script.setting import Setting
from redraft.suites.showing import shorten

TOLERANCE = 1e-3
SECONDS = 3.0
_PRINTED = ast.parse("str(solution()).strip()[-400:]", mode="eval").body


@dataclass(frozen=True)
class Number:
    """Compares the last line of the result, as it would be printed, with a target."""

    target: float

    def check(self, answer: Answer, sandbox: Sandbox, partial: bool = False) -> Verdict:
        observed = observe(answer.code, [_PRINTED], Setting(SECONDS), sandbox, answer.session)
        if isinstance(observed, Failure):
            return Verdict(failure=observed, sealed=True)
        last_line = str(observed[0]).rpartition("\n")[2].strip()
        number = _number(last_line)
        failure = None
        if number is None:  # saying so gives nothing away
            error = f"solution() must return a number, and returned {shorten(last_line, 200)!r}."
            failure = Failure(status=Status.EXCEPTION, error=error, during_tests=True)
        elif abs(number - self.target) >= TOLERANCE:
            # The test is the answer itself. Even the news that it failed would be a second guess.
            failure = Failure(
                status=Status.WRONG_ANSWER,
                withheld=True,
                hidden=True,
                expected=f"{self.target:.15g}",
                actual=last_line,
            )
        return Verdict(failure=failure, sealed=True, measures=Measures(answer=number))


def _number(text: str) -> float | None:
    """Returns the finite number that a text is, if it is one."""
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None
