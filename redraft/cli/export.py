import argparse
import sys
from pathlib import Path

from redraft.benchmarks.registry import ALIASES
from redraft.cli.output import show
from redraft.errors import InputError
from redraft.paths import write_file
from redraft.report.text import printable
from redraft.runs.exporting import FORMATS, Export, read_with_prompts
from redraft.runs.folder import require_outside_records


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="a run folder")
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
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: standard output")


def main(arguments: argparse.Namespace) -> int:
    if arguments.json and not arguments.out:
        raise InputError("with --json, name the file to write with --out")
    task = ALIASES.get(arguments.task, arguments.task)
    run = read_with_prompts(arguments.run)
    export = Export(arguments.run, run, task, arguments.round, arguments.thoughts)
    text = FORMATS[arguments.format](export)
    if arguments.out:
        require_outside_records(arguments.out)
        write_file(arguments.out, text)
        show({"out": str(arguments.out)}, f"Wrote {arguments.out}.", as_json=arguments.json)
    else:
        sys.stdout.write(printable(text.replace("\r\n", "\n")) if sys.stdout.isatty() else text)
    return 0
