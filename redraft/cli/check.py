import argparse
from collections import Counter

from redraft.benchmarks.catalog import LIBRARY_TASKS
from redraft.cli.flags import add_settings, settings_from
from redraft.cli.output import raise_if_stopped, show, wait_for
from redraft.errors import RedraftError
from redraft.records import Attempt
from redraft.runs.progress import ProgressDisplay
from redraft.runs.scoring import CHECK_SETTINGS, check

MAX_NAMED = 20
UNPROVEN = "No fault was found, but with no reference solutions nothing shows that a task can pass."
# Some references of these tasks need the network, so an environment is sound without them.
ENOUGH = dict.fromkeys((task.name for task in LIBRARY_TASKS), 0.9)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_settings(parser, CHECK_SETTINGS)


def main(arguments: argparse.Namespace) -> int:
    outcome = wait_for(check(settings_from(arguments), ProgressDisplay()))
    if outcome is None:
        show({"tasks": {}, "warnings": [UNPROVEN]}, UNPROVEN, as_json=arguments.json)
        return 0
    passed = Counter(a.task for a in outcome.run.attempts.values() if _holds(a))
    lines = [
        f"{name}: {passed[name]} of {len(plan.samples)} reference solutions pass"
        for name, plan in outcome.run.manifest.tasks.items()
    ]
    lines += [f"{name}: not run; {why}" for name, why in outcome.summary.left_out.items()]
    several = len(outcome.run.manifest.tasks) > 1
    attempts = map(outcome.run.attempts.get, sorted(outcome.run.attempts))
    failed = {
        f"{a.task} {a.task_id}" if several else a.task_id: a
        for a in attempts
        if a and not _holds(a)
    }
    lines += [f"{n}: {a.failure.in_brief() if a.failure else a.status}" for n, a in failed.items()]
    sound = {
        name
        for name, plan in outcome.run.manifest.tasks.items()
        if passed[name] >= ENOUGH.get(name, 1) * len(plan.samples)
    }
    unsound = [name for name, attempt in failed.items() if attempt.task not in sound]
    if failed and not unsound:
        lines.append(
            "Those that failed every retry too are not refined, "
            "and scores will also be given without them."
        )
    lines += [f"Warning: {warning}" for warning in outcome.summary.warnings]
    show(outcome.summary.document(), "\n".join(lines), as_json=arguments.json)
    raise_if_stopped(outcome.stop)
    if unsound:
        named = ", ".join([*unsound[:MAX_NAMED], "..."] if unsound[MAX_NAMED:] else unsound)
        raise RedraftError(f"these reference solutions fail here: {named}")
    return 0


def _holds(attempt: Attempt) -> bool:
    return attempt.passed or attempt.measures.exact
