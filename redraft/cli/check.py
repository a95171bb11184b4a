"""`redraft check`: validates tasks, and runs their reference solutions."""

import argparse
from collections import Counter
from collections.abc import Iterator
from typing import Any

from redraft.benchmarks.base import Review
from redraft.benchmarks.catalog import LIBRARY_TASKS
from redraft.cli.flags import add_settings, settings_from
from redraft.cli.output import raise_if_stopped, show, wait_for
from redraft.errors import RedraftError
from redraft.plurals import counted
from redraft.records import Attempt
from redraft.runs.progress import ProgressDisplay
from redraft.runs.scheduler import RunOutcome
from redraft.runs.scoring import CHECK_SETTINGS, check

MAX_NAMED = 20
UNPROVEN = "No fault was found, but with no reference solutions nothing shows that a task can pass."
TOLERATED = (
    "Those that failed every retry too are not refined, and scores will also be given without them."
)
# Some references of these tasks need the network, so an environment is sound without them.
MIN_SHARE_PASSING = dict.fromkeys((task.name for task in LIBRARY_TASKS), 0.9)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_settings(parser, CHECK_SETTINGS)


def main(arguments: argparse.Namespace) -> int:
    outcome, reviews = wait_for(check(settings_from(arguments), ProgressDisplay()))
    flags = [one for task in reviews.values() for found in task.values() for one in found.warnings]
    lines = [*_described(reviews), *(f"Warning: {flag}" for flag in flags)]
    projects = {
        task: {task_id: review._asdict() for task_id, review in of_task.items()}
        for task, of_task in reviews.items()
    }

    def finish(document: dict[str, Any]) -> None:
        document["warnings"] = [*flags, *document["warnings"]]
        document |= {"projects": projects} if projects else {}
        show(document, "\n".join(lines), as_json=arguments.json)

    if outcome is None:
        lines.append(UNPROVEN)
        finish({"tasks": {}, "warnings": [UNPROVEN]})
        return 0

    passed = Counter(attempt.task for attempt in outcome.run.attempts.values() if _holds(attempt))
    failed = _failed_references(outcome)
    unsound_tasks = set()
    for task, plan in outcome.run.manifest.tasks.items():
        lines.append(f"{task}: {passed[task]} of {len(plan.samples)} reference solutions pass")
        if passed[task] < MIN_SHARE_PASSING.get(task, 1) * len(plan.samples):
            unsound_tasks.add(task)
    if sandboxes := outcome.summary.protocol.sandboxes:
        lines.append(f"Sandbox: {' and '.join(sandboxes)}")
    for task, reason in outcome.summary.left_out.items():
        lines.append(f"{task}: not run; {reason}")
    for name, attempt in failed.items():
        lines.append(f"{name}: {attempt.failure.in_brief() if attempt.failure else attempt.status}")
    fatal = [name for name, attempt in failed.items() if attempt.task in unsound_tasks]
    if failed and not fatal:
        lines.append(TOLERATED)
    lines += [f"Warning: {warning}" for warning in outcome.summary.warnings]

    finish(outcome.summary.document())
    raise_if_stopped(outcome.stop)
    if fatal:
        raise RedraftError(f"these reference solutions fail here: {_first_few(fatal)}")
    return 0


def _described(reviews: dict[str, dict[str, Review]]) -> Iterator[str]:
    """Yields what an answer to each project must do, and the tests that do not count."""
    for task, of_task in reviews.items():
        for task_id, review in of_task.items():
            name = f"{task} {task_id}" if len(reviews) > 1 else task_id
            yield (
                f"{name}: {counted(len(review.must_turn_green), 'test')} must turn green, and "
                f"{len(review.must_stay_green):,} must stay so"
            )
            left_out = list(review.left_out.items())
            yield from (f"  left out: {test} {cause}" for test, cause in left_out[:MAX_NAMED])
            if left_out[MAX_NAMED:]:
                yield f"  and {len(left_out) - MAX_NAMED:,} more, which --json lists"


def _holds(attempt: Attempt) -> bool:
    """Says whether a reference passes or, in a task that is scored on text, matches itself."""
    return attempt.passed or attempt.measures.exact


def _failed_references(outcome: RunOutcome) -> dict[str, Attempt]:
    """Returns their attempts by problem. A name has its task in front where there are several."""
    has_several_tasks = len(outcome.run.manifest.tasks) > 1
    failed = {}
    for key in sorted(outcome.run.attempts):
        attempt = outcome.run.attempts[key]
        if not _holds(attempt):
            name = f"{attempt.task} {attempt.task_id}" if has_several_tasks else attempt.task_id
            failed[name] = attempt
    return failed


def _first_few(names: list[str]) -> str:
    listed = ", ".join(names[:MAX_NAMED])
    return f"{listed}, ..." if len(names) > MAX_NAMED else listed
