"""The `score` command."""

import argparse
from pathlib import Path

from redraft.cli.flags import add_settings, settings_from
from redraft.cli.output import raise_if_stopped, require_score, show, wait_for
from redraft.report.formats import formatted
from redraft.report.summary_tables import summary_blocks
from redraft.runs.progress import ProgressDisplay
from redraft.runs.scoring import SCORE_SETTINGS, score


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--samples",
        action="append",
        required=True,
        type=Path,
        metavar="FILE",
        help="a samples file, which may be given several times, or a run folder",
    )
    add_settings(parser, SCORE_SETTINGS)


def main(arguments: argparse.Namespace) -> int:
    settings = settings_from(arguments)
    outcome = wait_for(score(settings, arguments.samples, ProgressDisplay()))
    table = formatted(summary_blocks(outcome.summary))
    show(outcome.summary.document(), table, as_json=arguments.json)
    raise_if_stopped(outcome.stop)
    require_score([outcome], settings.run.fail_under)
    return 0
