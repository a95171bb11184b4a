"""`redraft tasks`: lists tasks, and says whether each can run here."""

import argparse
import json
from functools import cache
from operator import methodcaller
from typing import NamedTuple

from redraft.benchmarks.task import Choices, Task
from redraft.registry import select_tasks
from redraft.report.text import columns


class _Listing(NamedTuple):
    """One task, with the keys that `--json` gives."""

    name: str
    problems: int
    language: str
    metric: str
    refines: bool
    ready: bool
    lacks: str | None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("patterns", nargs="*", metavar="PATTERN", help="a name or a shell pattern")
    add_columns(parser)


def add_columns(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--columns", default="", help="for your own data, as prompt=question")


def described_tasks(patterns: list[str], column_pairs: str) -> list[Task]:
    """The tasks with their sizes and needs. Invalid rows are skipped: `check` names those."""
    pairs = tuple(pair for pair in column_pairs.split(",") if pair)
    choices = Choices(columns=pairs, skip_invalid=True)
    return [task.described(choices) for task in select_tasks(patterns)]


def main(arguments: argparse.Namespace) -> int:
    ask_once = cache(methodcaller("missing"))  # many tasks share each dependency
    listings = []
    for task in described_tasks(arguments.patterns or ["*"], arguments.columns):
        lacks = task.missing(ask_once)
        listings.append(
            _Listing(
                task.name,
                task.problems,
                task.language,
                task.metric,
                task.refines,
                ready=lacks is None,
                lacks=lacks,
            )
        )
    if arguments.json:
        print(json.dumps([listing._asdict() for listing in listings], indent=2))
    else:
        print(_table(listings))
    return 0


def _table(listings: list[_Listing]) -> str:
    rows = [["name", "problems", "language", "metric", "refines", "ready"]]
    for one in listings:
        refines = "yes" if one.refines else "no"
        ready = one.lacks or "yes"
        rows.append([one.name, str(one.problems), one.language, one.metric, refines, ready])
    return columns(rows)
