import argparse
from pathlib import Path

from redraft.cli.output import show
from redraft.cli.report import check_page_path, read_runs, write_page
from redraft.errors import InputError
from redraft.report.comparison import compare
from redraft.report.leaderboard import as_csv, as_markdown, as_text
from redraft.report.summary import summarize
from redraft.runs.progress import tell

FORMATS = {"text": as_text, "markdown": as_markdown, "csv": as_csv, "json": as_text}
PAGE = "comparison.html"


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
    parser.add_argument(
        "--out",
        type=Path,
        metavar="FILE",
        help=f"the page; default: {PAGE}, in the folder that holds the runs, or else in this one",
    )


def main(arguments: argparse.Namespace) -> int:
    check_page_path(arguments.out)
    runs = read_runs(arguments.runs)
    if len(runs) < 2:
        raise InputError("name at least two runs to compare")
    comparison = compare(runs, arguments.round)
    as_json = arguments.json or arguments.format == "json"
    show(comparison, FORMATS[arguments.format](comparison), as_json=as_json)
    if arguments.format == "csv":  # which has no place for them
        for warning in comparison["warnings"]:
            tell(f"Warning: {warning}")
    summaries = [summarize(run) for _, run in runs]
    write_page(runs, summaries, comparison, arguments.out, default=_home(arguments.runs) / PAGE)
    return 0


def _home(given: list[Path]) -> Path:
    if len(given) == 1:  # an ablation or a sweep
        return given[0]
    parents = {path.parent for path in given}
    return parents.pop() if len(parents) == 1 else Path()
