import argparse
from pathlib import Path

from redraft.cli.output import show
from redraft.cli.progress import ProgressDisplay
from redraft.errors import InputError
from redraft.report.comparison import Named, compare
from redraft.report.leaderboard import as_csv, as_markdown, as_text
from redraft.runs.folder import read_run, run_folders

FORMATS = {"text": as_text, "markdown": as_markdown, "csv": as_csv, "json": as_text}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "runs",
        nargs="+",
        type=Path,
        metavar="RUN",
        help="a run folder, or the folder of an ablation or a sweep",
    )
    parser.add_argument(
        "--round", type=int, choices=range(3), help="default: the highest that both runs have"
    )
    parser.add_argument("--format", choices=FORMATS, default="text")


def main(arguments: argparse.Namespace) -> int:
    paths = [path for given in arguments.runs for path in run_folders(given) or [given]]
    runs = [Named(str(path), read_run(path)) for path in paths]
    if len(runs) < 2:
        raise InputError("name at least two runs to compare")
    comparison = compare(runs, arguments.round)
    as_json = arguments.json or arguments.format == "json"
    show(comparison, FORMATS[arguments.format](comparison), as_json=as_json)
    if arguments.format == "csv":  # which has no place for them
        for warning in comparison["warnings"]:
            ProgressDisplay().tell(f"Warning: {warning}")
    return 0
