"""The suite of a project: the tests that must turn green, and those that must stay so."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field

from redraft.records import Answer, Failure, Status, Verdict
from redraft.sandbox.base import Sandbox
from redraft.suites.projects.proving import PROVING_SECONDS, Proof, last_words, time_limit
from redraft.suites.projects.runs import Observed, Runner
from redraft.suites.pytests.results import MAX_NAMED, as_one, listed, with_regressions
from redraft.suites.showing import both_ends

# Without these, the same answer gets the same feedback.
_TIMING = re.compile(r"(?m) (?:in|after) [\d.]+ ?m?s\b| \([\d.]+ ?m?s\)$|\t[\d.]+s$|^Time: .*")


@dataclass(frozen=True)
class ProjectSuite:
    """Passes an answer whose run shows each of the proof's tests passing."""

    runner: Runner
    proof: Proof = field(default_factory=Proof)
    timeout: float | None = None  # for the whole run; by default it follows from the reference's
    quoted_characters: int = 0  # if set, feedback is this much of the output, and no digest of it

    @property
    def seconds(self) -> float:
        if self.timeout or self.proof.seconds is None:
            return self.timeout or PROVING_SECONDS
        return time_limit(self.proof.seconds)

    def check(self, answer: Answer, sandbox: Sandbox, partial: bool = False) -> Verdict:
        may_fail = bool(self.proof.left_out) or not self.proof.knows_failures
        run = self.runner.run(answer, sandbox, self.seconds, partial or may_fail)
        failure = self._failure(run)
        if failure and self.quoted_characters and not run.stopped:
            output = both_ends(_TIMING.sub("", run.output.strip()), self.quoted_characters)
            failure = Failure(
                status=failure.status, error=output or failure.error, during_tests=True
            )
        if not partial:
            return Verdict(failure=failure)
        # Only the tests that failed before can earn anything.
        passed, kept = set(run.passed), set(self.proof.to_keep)
        counted = (name for name in self._required(run) if name not in kept)
        tests: dict[Hashable, bool] = {name: name in passed for name in counted}
        return Verdict(failure=failure, tests=tests, regressed=not passed >= kept)

    def _required(self, run: Observed) -> list[str]:
        """Returns the tests that must pass. With no reference, that is each one that runs."""
        proof = self.proof
        failed = run.failed if proof.knows_failures else ()  # such as a hook, or a tear-down
        passed = run.passed if proof.seconds is None else ()
        names = dict.fromkeys([*proof.to_fix, *proof.to_keep, *failed, *passed])
        return [name for name in names if name not in proof.left_out]

    def _failure(self, run: Observed) -> Failure | None:
        passed = set(run.passed)
        wanting = [name for name in self._required(run) if name not in passed]
        failed = {name: run.failed[name] for name in wanting if name in run.failed}
        unseen = [name for name in wanting if name not in failed]
        if run.stopped:
            return run.stopped.updated(during_tests=True)
        if run.load_failure and (unseen or not passed or self.proof.seconds is None):
            return run.load_failure
        if failure := as_one(failed):
            return with_regressions(failure, list(failed), set(self.proof.to_keep))
        if unseen:
            return _unproved(f"These tests did not run, or were skipped: {_some(unseen)}", run)
        if not passed:
            return _unproved("No test was seen to pass.", run)
        if self.proof.must_complete and not run.is_complete:
            return _unproved("The tests did not run to their end.", run)
        if self.proof.must_exit_cleanly and run.exit_code:
            return _unproved(f"The tests' command exited with status {run.exit_code}.", run)
        return None


def _unproved(complaint: str, run: Observed) -> Failure:
    ending = f"\n\nThe output ended with:\n{said}" if (said := last_words(run)) else ""
    return Failure(status=Status.EXCEPTION, error=complaint + ending, during_tests=True)


def _some(tests: list[str]) -> str:
    more = len(tests) - MAX_NAMED
    return listed(tests) + (f", and {more:,} more" if more > 0 else "")
