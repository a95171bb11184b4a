"""What became of each sample of a run, over all its rounds."""

from itertools import pairwise
from typing import NamedTuple

from redraft.manifest import Run
from redraft.python_source import same_program
from redraft.records import Attempt, SampleKey

# Each outcome's name in the page's address, with its words.
OUTCOMES = {
    "passed": "passed at once",
    "spoiled": "passed, then spoiled",
    "fixed-1": "fixed in round 1",
    "fixed-2": "fixed in round 2",
    "changed": "changed, still failing",
    "unchanged": "resubmitted unchanged",
    "stopped": "failed, not tried again",
    "measured": "scored on text",
    "waiting": "waiting",
}


class SampleResult(NamedTuple):
    outcome: str  # a key of OUTCOMES
    attempts: list[Attempt]


def sample_results(run: Run) -> dict[SampleKey, SampleResult]:
    results = {}
    for task, plan in run.manifest.tasks.items():
        for key in run.keys(task):
            attempts, finished = run.history(key)
            outcome = _outcome(attempts, plan.executes) if finished else "waiting"
            results[key] = SampleResult(outcome, attempts)
    return results


def _outcome(attempts: list[Attempt], executed: bool) -> str:
    first, last = attempts[0], attempts[-1]
    if not executed:
        return "measured"
    if first.passed:  # a mode that stops by itself may go on after a pass
        return "passed" if last.passed else "spoiled"
    if last.round == 0:
        return "stopped"
    if last.passed:
        return "fixed-1" if attempts[1].passed else "fixed-2"
    if all(same_program(before.code, after.code) for before, after in pairwise(attempts)):
        return "unchanged"
    return "changed"
