"""The runs on a page, and what became of each of their samples."""

import os
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from redraft.manifest import Run
from redraft.python_source import same_program
from redraft.records import Attempt, SampleKey
from redraft.report.comparison import NamedRun

OUTCOMES = {
    "passed": "passed at once",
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


class PageRun(NamedTuple):
    name: str
    label: str  # without the folders that all the arms share
    run: Run
    summary: dict[str, Any]
    results: dict[SampleKey, SampleResult]

    @property
    def is_baseline(self) -> bool:
        return bool(self.summary["protocol"].get("feedback") == "resample")


def arms_of(runs: Sequence[NamedRun], summaries: Sequence[dict[str, Any]]) -> list[PageRun]:
    """In the order of a comparison: among more than two, resampling comes first."""
    paths = [os.path.abspath(name) for name, _ in runs]
    shared = os.path.commonpath([os.path.dirname(path) for path in paths])
    arms = [
        PageRun(name, os.path.relpath(path, shared), run, summary, _results(run))
        for (name, run), path, summary in zip(runs, paths, summaries, strict=True)
    ]
    return sorted(arms, key=lambda arm: not arm.is_baseline) if arms[2:] else arms


def tasks_of(arms: Sequence[PageRun]) -> list[str]:
    return list(dict.fromkeys(task for arm in arms for task in arm.run.manifest.tasks))


def is_unchanged(before: Attempt, after: Attempt) -> bool:
    return same_program(before.code, after.code)


def _results(run: Run) -> dict[SampleKey, SampleResult]:
    results = {}
    for task, plan in run.manifest.tasks.items():
        for key in run.keys(task):
            attempts, finished = run.history(key)
            outcome = _outcome(attempts, plan.executes) if finished else "waiting"
            results[key] = SampleResult(outcome, attempts)
    return results


def _outcome(attempts: list[Attempt], executed: bool) -> str:
    if not executed:
        return "measured"
    if attempts[-1].passed:
        return f"fixed-{attempts[-1].round}" if attempts[1:] else "passed"
    if not attempts[1:]:
        return "stopped"
    return "unchanged" if all(is_unchanged(*pair) for pair in pairwise(attempts)) else "changed"


def headline_metric(results: dict[str, Any]) -> str:
    return next(iter(results["rounds"][0]["metrics"]), "")
