import argparse
import json
from functools import cache

from redraft.benchmarks.registry import select_tasks
from redraft.benchmarks.task import Choices, Task
from redraft.report.text import columns


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("patterns", nargs="*", metavar="PATTERN", help="a name or a shell pattern")
    add_columns(parser)


def add_columns(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--columns", default="", help="for your own data, as prompt=question")


def described_tasks(patterns: list[str], pairs: str) -> list[Task]:
    """Rows that cannot be judged are for `check` to name."""
    choices = Choices(columns=tuple(filter(None, pairs.split(","))), skip_invalid=True)
    return [task.described(choices) for task in select_tasks(patterns)]


def main(arguments: argparse.Namespace) -> int:
    lack_of = cache(lambda need: need.missing())  # many tasks share each
    rows = [
        {
            "name": task.name,
            "problems": task.problems,
            "language": task.language,
            "metric": task.metric,
            "refines": task.refines,
            "ready": not (lack := task.missing(lack_of)),
            "lacks": lack,
        }
        for task in described_tasks(arguments.patterns or ["*"], arguments.columns)
    ]
    if arguments.json:
        print(json.dumps(rows, indent=2))
        return 0
    table = [["name", "problems", "language", "metric", "refines", "ready"]]
    for row in rows:
        cells = [str(row[name]) for name in table[0][:4]]
        table.append([*cells, "yes" if row["refines"] else "no", str(row["lacks"] or "yes")])
    print(columns(table))
    return 0
