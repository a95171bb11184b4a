"""`redraft report`, and the options and outputs that `redraft compare` shares with it."""

import argparse
import os
from pathlib import Path

from redraft.cli.output import show
from redraft.errors import InputError
from redraft.paths import write_file
from redraft.report.comparison import Comparison
from redraft.report.documents import summaries_document
from redraft.report.formats import FORMATS
from redraft.report.rendering import LAYOUTS, render_runs
from redraft.runs.folder import require_outside_records
from redraft.runs.progress import tell
from redraft.runs.reading import MAX_ATTEMPTS_IN_MEMORY, read_runs

PAGE = "report.html"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "run",
        type=Path,
        metavar="RUN",
        help="a run folder, finished or not, or the folder of an ablation or a sweep",
    )
    add_outputs(parser, page=f"RUN/{PAGE}")


def add_outputs(parser: argparse.ArgumentParser, *, page: str) -> None:
    parser.add_argument("--format", choices=[*FORMATS, "json"], default="text")
    parser.add_argument(
        "--layout",
        choices=LAYOUTS,
        default="rows",
        help="grid has a row for each run and a column for each task; paper has each model, "
        "then a row for each mode; tokens has each score at equal tokens",
    )
    parser.add_argument(
        "--figures",
        type=Path,
        metavar="DIR",
        help="write a paper's plots there as PDF, SVG and PNG",
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help=f"the page; default: {page}")


def main(arguments: argparse.Namespace) -> int:
    check_outputs(arguments)
    comparison = Comparison(read_runs([arguments.run], whole=True))
    show_runs(comparison, "json" if arguments.json else arguments.format, arguments.layout)
    write_outputs(comparison, arguments, default_page=arguments.run / PAGE)
    return 0


def show_runs(comparison: Comparison, format: str, layout: str = "rows") -> None:
    if format == "json":
        show(summaries_document(comparison), "", as_json=True)
    else:
        show_table(comparison, format, layout)


def show_table(comparison: Comparison, format: str, layout: str, *, ranked: bool = False) -> None:
    show(None, render_runs(comparison, format, layout, ranked=ranked), as_json=False)
    if format in ("csv", "latex"):  # in which a reader would not see them
        for warning in comparison.warnings:
            tell(f"Warning: {warning}")


def check_outputs(arguments: argparse.Namespace) -> None:
    """Refuses flags that conflict, and a place that cannot take the page or the figures."""
    if arguments.json and arguments.format not in ("text", "json"):
        raise InputError(f"--format {arguments.format} has no effect with --json: leave one out")
    if arguments.layout != "rows" and (arguments.json or arguments.format == "json"):
        raise InputError("--layout has no effect on JSON: leave it out")
    if page := arguments.out:
        require_outside_records(page)
        if os.path.exists(page) and not page.is_file():
            raise InputError(f"--out {page} is not a file; name one, such as {PAGE}")
    if (folder := arguments.figures) and os.path.exists(folder) and not folder.is_dir():
        raise InputError(f"--figures {folder} is not a folder")


def write_outputs(
    comparison: Comparison, arguments: argparse.Namespace, *, default_page: Path
) -> None:
    """Writes the page, and any figures."""
    if folder := arguments.figures:
        from redraft.report.plots.files import write_figures  # matplotlib is slow to import

        stems = dict.fromkeys(path.stem for path in write_figures(comparison, folder))
        if stems:
            tell(f"The figures are in {folder}, as PDF, SVG and PNG: {', '.join(stems)}.")
        else:
            tell("No figure was written: there is too little to plot.")
    if not all(run.has_records for run in comparison.runs):
        tell(
            f"No page was written, since the runs have over {MAX_ATTEMPTS_IN_MEMORY:,} attempts. "
            "Ask for one with --out FILE, or see one run with `redraft report`."
        )
        return

    from redraft.report.page.document import render_page

    page = render_page(comparison)
    path = arguments.out or default_page
    try:
        write_file(path, page)
    except InputError as error:
        if arguments.out:
            raise
        # The run may be someone else's, and its table has been printed.
        tell(f"No page was written: {error}. Choose a place with --out FILE.")
    else:
        tell(f"The page is {path}.")
