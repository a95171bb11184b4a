"""The `run` command."""

import argparse
import os
import shlex
from typing import Any

from redraft.cli.flags import add_settings, settings_from
from redraft.cli.output import raise_if_stopped, require_score, show, wait_for
from redraft.cli.parser import Parser
from redraft.cli.report import show_runs
from redraft.options import Tag
from redraft.plurals import counted
from redraft.report.comparison import Comparison
from redraft.report.named_runs import NamedRun
from redraft.runs.progress import ProgressDisplay, tell
from redraft.runs.scheduler import RunOutcome
from redraft.runs.settings import OPTIONS


def add_arguments(parser: Parser) -> None:
    parser.usage = "%(prog)s [options] TASK ..."
    flags = add_settings(parser, OPTIONS)
    parser.keep_for_help_all(one for one in flags if not OPTIONS[one.dest].has(Tag.COMMON))


def main(arguments: argparse.Namespace) -> int:
    settings = settings_from(arguments)
    if settings.run.dry_run:
        from redraft.runs.dry_run import dry_run

        estimate = wait_for(dry_run(settings))
        show(estimate, _describe_estimate(estimate), as_json=arguments.json)
        return 0

    if settings.run.cancel_batches:
        from redraft.runs.batches import cancel_batches

        ids = wait_for(cancel_batches(settings))
        show({"cancelled": ids}, _describe_cancelled(ids), as_json=arguments.json)
        return 0

    from redraft.runs.running import run  # LangGraph is slow to import, and --help needs none

    outcomes = wait_for(run(settings, ProgressDisplay()))
    if arguments.json or any(outcome.run.attempts for outcome in outcomes):
        runs = [NamedRun(str(one.path), one.run, one.summary) for one in outcomes]
        show_runs(Comparison(runs), "json" if arguments.json else "text")
    for outcome in outcomes:
        raise_if_stopped(outcome.stop)
    _say_what_comes_next(outcomes, generation_only=settings.run.generation_only)
    require_score(outcomes, settings.run.fail_under)
    return 0


def _say_what_comes_next(outcomes: list[RunOutcome], *, generation_only: bool) -> None:
    unchecked = []
    if generation_only:
        unchecked = [str(outcome.path) for outcome in outcomes if not outcome.summary.complete]
    for path in unchecked:
        command = f"redraft score --samples {shlex.quote(path)}"
        tell(f"The replies are in {path}. Check them with `{command}`.")
    if not unchecked:
        path = os.path.commonpath([outcome.path for outcome in outcomes]) or "."
        command = f"redraft report {shlex.quote(path)}"
        tell(f"The replies are in {path}. For a page of them, run `{command}`.")


def _describe_cancelled(ids: list[str]) -> str:
    if not ids:
        return "No batch is running."
    return (
        f"Cancelled {', '.join(ids)}. The replies that were made already are paid for; the same "
        "command without --cancel-batches collects them, and asks for the rest."
    )


def _describe_estimate(estimate: dict[str, Any]) -> str:
    prompt = estimate["first_prompt"]
    if not isinstance(prompt, str):
        prompt = "\n".join(f"[{message['role']}]\n{message['content']}" for message in prompt)
    lines = [
        f"The first prompt:\n\n{prompt}\n",
        f"If every attempt fails and fills its limit: {_amounts(estimate['most'])}",
    ]
    if raised := estimate.get("most_if_it_thinks"):
        lines.append(f"If the model turns out to think, its limit is raised: {_amounts(raised)}")
    lines.append("Nothing was sent.")
    return "\n".join(lines)


def _amounts(bounds: dict[str, Any]) -> str:
    """Words a dry run's upper bounds on requests, tokens and cost."""
    cost = "unknown without prices" if bounds["cost"] is None else f"at most {bounds['cost']:.2f}"
    cells = f"{counted(bounds['cells'], 'cell')} and " if "cells" in bounds else ""
    return (
        f"{cells}{counted(bounds['requests'], 'request')}, with "
        f"at most {bounds['completion_tokens']:,} generated tokens and about "
        f"{bounds['prompt_tokens']:,} prompt tokens. The cost is {cost}."
    )
