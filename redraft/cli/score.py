import argparse
from pathlib import Path

from redraft.cli.flags import add_settings, settings_from
from redraft.cli.output import raise_if_stopped, show, wait_for
from redraft.cli.progress import ProgressDisplay
from redraft.report.table import render
from redraft.runs.scoring import SCORING, score


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--samples", required=True, type=Path, metavar="FILE", help="a samples file or a run folder"
    )
    add_settings(parser, SCORING)


def main(arguments: argparse.Namespace) -> int:
    outcome = wait_for(score(settings_from(arguments), arguments.samples, ProgressDisplay()))
    show(outcome.summary, render(outcome.summary), as_json=arguments.json)
    raise_if_stopped(outcome.stop)
    return 0
