import argparse
import json

from redraft.benchmarks.registry import select_tasks
from redraft.report.text import columns


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("patterns", nargs="*", metavar="PATTERN", help="a name or a shell pattern")


def main(arguments: argparse.Namespace) -> int:
    rows = [
        {
            "name": task.name,
            "problems": task.problems,
            "language": task.language,
            "metric": task.metric,
            "refines": task.refines,
            "ready": task.data is None or task.data.path.exists(),
        }
        for task in select_tasks(arguments.patterns or ["*"])
    ]
    if arguments.json:
        print(json.dumps(rows, indent=2))
        return 0
    words = {
        "refines": {True: "yes", False: "no"},
        "ready": {True: "yes", False: "downloads on first use"},
    }
    cells = [[words[k][bool(v)] if k in words else str(v) for k, v in row.items()] for row in rows]
    print(columns([list(rows[0]), *cells]))
    return 0
