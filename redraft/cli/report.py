import argparse
from pathlib import Path

from redraft.cli.output import show
from redraft.report.summary import summarize
from redraft.report.table import render
from redraft.runs.folder import read_run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="a run folder, finished or not")


def main(arguments: argparse.Namespace) -> int:
    summary = summarize(read_run(arguments.run))
    show(summary, render(summary), as_json=arguments.json)
    return 0
