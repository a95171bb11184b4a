import argparse
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from redraft.cli.output import show
from redraft.errors import InputError
from redraft.paths import write_file
from redraft.report.comparison import NamedRun, compare
from redraft.report.leaderboard import as_text
from redraft.report.summary import summarize
from redraft.report.table import render
from redraft.runs.exporting import read_with_prompts
from redraft.runs.folder import require_outside_records, run_folders
from redraft.runs.progress import tell

PAGE = "report.html"
Json = dict[str, Any]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "run",
        type=Path,
        metavar="RUN",
        help="a run folder, finished or not, or the folder of an ablation or a sweep",
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help=f"default: RUN/{PAGE}")


def main(arguments: argparse.Namespace) -> int:
    check_page_path(arguments.out)
    runs = read_runs([arguments.run])
    summaries = [summarize(run) for _, run in runs]
    comparison = comparison_of(runs)
    show_runs(runs, summaries, comparison, as_json=arguments.json)
    write_page(runs, summaries, comparison, arguments.out, default=arguments.run / PAGE)
    return 0


def read_runs(folders: Sequence[Path]) -> list[NamedRun]:
    paths = [path for given in folders for path in run_folders(given) or [given]]
    return [NamedRun(str(path), read_with_prompts(path)) for path in paths]


def comparison_of(runs: Sequence[NamedRun]) -> Json | None:
    with suppress(InputError):  # the arms of a sweep may have no finished problem in common
        return compare(runs) if runs[1:] else None
    return None


def show_runs(
    runs: Sequence[NamedRun], summaries: Sequence[Json], comparison: Json | None, *, as_json: bool
) -> None:
    if len(runs) == 1:
        show(summaries[0], render(summaries[0]), as_json=as_json)
        return
    arms = {name: summary for (name, _), summary in zip(runs, summaries, strict=True)}
    complete = all(summary["complete"] for summary in summaries)
    parts = [*map(render, summaries), *([as_text(comparison)] if complete and comparison else [])]
    show({"complete": complete, "arms": arms}, "\n\n\n".join(parts), as_json=as_json)


def check_page_path(path: Path | None) -> None:
    if path:
        require_outside_records(path)
        if os.path.exists(path) and not path.is_file():
            raise InputError(f"--out {path} is not a file; name one, such as {PAGE}")


def write_page(
    runs: Sequence[NamedRun],
    summaries: Sequence[Json],
    comparison: Json | None,
    chosen: Path | None,
    *,
    default: Path,
) -> None:
    """Only a place that the user chose must be writable: a run may be someone else's."""
    from redraft.report.page.document import render_page  # matplotlib is slow to import

    page, path = render_page(runs, summaries, comparison), chosen or default
    try:
        write_file(path, page)
        note = f"The page is {path}."
    except InputError as error:
        if chosen:
            raise
        note = f"No page was written: {error}. Choose a place with --out FILE."
    tell(note)
