"""A task's own judge of outputs, for a problem that has several right ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from redraft.errors import ProvokedFault, SampleFault
from redraft.records import Answer, Failure, Status
from redraft.sandbox.base import Sandbox
from redraft.suites.cases import Calls, Case, LazyCases
from redraft.suites.tally import Tally

MIN_SECONDS = 10.0
# What this raises is the checker's own fault. `(False, "why")` and "WA" would count as true.
_CALL = """

def _redraft_check(*texts, check=check):
    try:
        verdict = check(*texts)
    except (Exception, SystemExit) as error:
        was_called = error.__traceback__.tb_next is not None
        if not was_called or type(error) in (NameError, ImportError, ModuleNotFoundError):
            raise
        return False
    if verdict and isinstance(verdict, (tuple, str)):
        raise TypeError("check should return True or False")
    return bool(verdict)
"""


class BrokenChecker(SampleFault):
    """A task's own checker has failed, where the sandbox has not."""


class BrokenByAnswer(BrokenChecker, ProvokedFault):
    """A task's own checker has failed on an answer, and not on the expected one."""


@dataclass(frozen=True)
class OutputChecker:
    """Runs a task's checker, in a job of its own."""

    source: str  # defines `check`
    files: Mapping[str, bytes]
    seconds: float

    def rejected(
        self,
        cases: Sequence[Case],
        printed: Sequence[tuple[int, object]],
        sandbox: Sandbox,
        partial: bool,
    ) -> list[int]:
        """Returns the numbers of the cases whose outputs are wrong. A broken checker is a fault.

        `printed` pairs the number of a case with an output.
        """
        if not printed:
            return []
        failures = self._failures(cases, printed, sandbox, partial)
        for number, output in printed:
            if number in failures and str(output).strip() == cases[number].expected.strip():
                cause = failures[number].error or "it does not return True for it"
                raise BrokenChecker(f"the task's checker failed on the expected output: {cause}")
        for number, failure in failures.items():
            if failure.status is not Status.WRONG_ANSWER:
                # An output that makes it hang is wrong only if the expected one does not.
                again = self._failures(cases, [(number, cases[number].expected)], sandbox, False)
                if failure.status is Status.EXCEPTION or again:
                    fault = BrokenChecker if again else BrokenByAnswer
                    raise fault(f"the task's checker failed: {failure.error or 'timeout'}")
        return list(failures)

    def call(self, cases: Sequence[Case], sandbox: Sandbox, partial: bool = False) -> Tally:
        """Calls `check` with each case's arguments. It is a fault if the checker does not load."""
        seconds = max(self.seconds, MIN_SECONDS)
        calls = Calls(
            cases=cases,
            function="_redraft_check",
            seconds=seconds,
            total_seconds=(seconds + 2) * len(cases),
            files=self.files,
        )
        tally = calls.run(Answer(code=self.source + _CALL), sandbox, partial)
        if tally.load_failure:
            raise BrokenChecker(
                f"the task's checker failed: {tally.load_failure.error or 'timeout'}"
            )
        return tally

    def _failures(
        self,
        cases: Sequence[Case],
        printed: Sequence[tuple[int, object]],
        sandbox: Sandbox,
        partial: bool,
    ) -> dict[int, Failure]:
        def call(at: int) -> Case:
            case = cases[printed[at][0]]
            return Case([case.given, case.expected, str(printed[at][1])], True)

        tally = self.call(LazyCases(len(printed), call), sandbox, partial)
        results = zip(printed, tally.results, strict=False)
        failures = {number: failure for (number, _), failure in results if failure}
        if partial:  # an output that it never came to has not been accepted
            unjudged = printed[tally.next_test :]
            failures |= {number: Failure(status=Status.WRONG_ANSWER) for number, _ in unjudged}
        return failures
