"""`redraft compare`: tests runs against each other, and writes their page."""

import argparse
from pathlib import Path

from redraft.cli.output import show
from redraft.cli.report import add_outputs, check_outputs, show_table, write_outputs
from redraft.errors import InputError
from redraft.judge.cores import local_cores
from redraft.report.comparison import Comparison
from redraft.report.documents import comparison_document
from redraft.runs.reading import read_runs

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
    parser.add_argument(
        "--baseline",
        metavar="RUN",
        help="what the others are tested against: a folder, a model, or each model's feedback mode",
    )
    add_outputs(parser, page=f"{PAGE}, in the folder that holds the runs, or else in this one")


def main(arguments: argparse.Namespace) -> int:
    check_outputs(arguments)
    runs = read_runs(arguments.runs, whole=arguments.out is not None, cores=local_cores())
    if len(runs) < 2 and arguments.layout != "paper":
        raise InputError("name at least two runs to compare")
    two_named = len(arguments.runs) == 2
    comparison = Comparison(runs, arguments.round, baseline=arguments.baseline, two_named=two_named)
    as_json = arguments.json or arguments.format == "json"
    # The other layouts test nothing, and need no problem in common.
    if as_json or arguments.layout == "rows":
        comparison.require_pairs()
    if as_json:
        show(comparison_document(comparison), "", as_json=True)
    else:
        show_table(comparison, arguments.format, arguments.layout, ranked=True)
    write_outputs(comparison, arguments, default_page=_page_folder(arguments.runs) / PAGE)
    return 0


def _page_folder(given: list[Path]) -> Path:
    if len(given) == 1:  # an ablation or a sweep
        return given[0]
    parents = {path.parent for path in given}
    return parents.pop() if len(parents) == 1 else Path()
