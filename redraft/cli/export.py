"""`redraft export`: writes a run's answers for other tools."""

import argparse
import sys
from pathlib import Path
from urllib.parse import quote

from redraft.cli.output import show
from redraft.errors import InputError
from redraft.paths import write_file
from redraft.registry import ALIASES
from redraft.report.text import printable_lines
from redraft.runs.export_formats import FORMATS, patches, runs_as_csv
from redraft.runs.exporting import Export
from redraft.runs.folder import is_run_folder, require_outside_records, run_folders
from redraft.runs.progress import tell
from redraft.runs.reading import read_with_prompts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "run", type=Path, metavar="RUN", help="a run folder; for csv, also a folder of runs"
    )
    parser.add_argument("--format", required=True, choices=FORMATS)
    parser.add_argument(
        "--round",
        type=int,
        choices=range(3),
        help="each sample's latest answer up to this round; default: the last, or for csv all",
    )
    parser.add_argument("--task", help="needed where the run has several, and the format holds one")
    parser.add_argument(
        "--thoughts", action="store_true", help="for chat, sft and preference: keep the reasoning"
    )
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="default: standard output; for patch, a folder too"
    )


def main(arguments: argparse.Namespace) -> int:
    if arguments.json and not arguments.out:
        raise InputError("with --json, name the file to write with --out")
    if arguments.thoughts and arguments.format not in ("chat", "sft", "preference"):
        raise InputError(f"--thoughts has no effect on --format {arguments.format}: leave it out")
    task = ALIASES.get(arguments.task, arguments.task)

    def export_of(path: Path) -> Export:
        return Export(path, read_with_prompts(path), task, arguments.round, arguments.thoughts)

    if arguments.format == "csv" and not is_run_folder(arguments.run):
        paths = run_folders(arguments.run) or [arguments.run]
        text = runs_as_csv(map(export_of, paths), arguments.run)
    else:
        export = export_of(arguments.run)
        text = FORMATS[arguments.format](export)
    if not arguments.out:
        _print(text)
        return 0
    require_outside_records(arguments.out)
    if arguments.format == "patch" and "json" not in arguments.out.suffix:
        _write_patches(export, arguments.out)
    else:
        write_file(arguments.out, text)
    show({"out": str(arguments.out)}, f"Wrote {arguments.out}.", as_json=arguments.json)
    return 0


def _print(text: str) -> None:
    """Prints the export. Even a pipe may end at a terminal, so control characters are escaped."""
    shown = printable_lines(text)
    if shown == text.replace("\r\n", "\n"):
        sys.stdout.write(text)
    else:
        sys.stdout.write(shown)
        tell("Warning: control characters are shown as escapes. --out FILE keeps them as they are.")


def _write_patches(export: Export, folder: Path) -> None:
    """Writes a file for each sample that changed anything."""
    for row in patches(export):
        if not row["patch"]:
            continue
        name = quote(row["task_id"], safe="")
        if row["sample"] > 0:
            name += f"@{row['sample']}"
        write_file(folder / f"{name}.patch", row["patch"])
