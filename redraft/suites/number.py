"""A program whose `solution()` must return one number."""

import math
from dataclasses import dataclass

from redraft.records import Answer, Failure, Measures, Status, Verdict
from redraft.sandbox.base import Sandbox
from redraft.suites.guest.script import PROBE
from redraft.suites.script import Script
from redraft.suites.showing import shorten

TOLERANCE = 1e-3
SECONDS = 3.0
_PRINTS = f"{PROBE}.measured = str(solution()).strip()[-400:]"


@dataclass(frozen=True)
class Number:
    target: float

    def check(self, answer: Answer, sandbox: Sandbox) -> Verdict:
        script = Script(_PRINTS, "solution", SECONDS, protection="none")  # it holds no target
        failure, printed, *_ = script.run(answer.code, sandbox)
        if failure:
            return Verdict(failure=failure, sealed=True)
        last = str(printed).rpartition("\n")[2].strip()
        number = _number(last)
        if number is None:  # that gives nothing away
            error = f"solution() must return a number, and returned {shorten(last, 200)!r}."
            failure = Failure(status=Status.EXCEPTION, error=error, during_tests=True)
        elif abs(number - self.target) >= TOLERANCE:
            # The test is the answer itself. Even the news that it failed would be a second guess.
            shown = {"expected": f"{self.target:.15g}", "actual": last}
            failure = Failure(status=Status.WRONG_ANSWER, withheld=True, hidden=True).updated(
                **shown
            )
        return Verdict(failure=failure, sealed=True, measures=Measures(answer=number))


def _number(text: str) -> float | None:
    try:
        return number if math.isfinite(number := float(text)) else None
    except ValueError:
        return None
