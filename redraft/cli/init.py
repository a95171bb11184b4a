import argparse
import os
import shlex
from pathlib import Path

from redraft.benchmarks.own.example import FILES
from redraft.cli.output import show
from redraft.errors import InputError
from redraft.paths import write_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path",
        nargs="?",
        type=Path,
        default=Path("my-tasks"),
        metavar="PATH",
        help="a folder, or a YAML file to put the example's package beside; default: my-tasks",
    )


def main(arguments: argparse.Namespace) -> int:
    path = arguments.path.expanduser()
    task = path if path.suffix in (".yaml", ".yml") else path / "tasks.yaml"
    files = {task if n == "tasks.yaml" else task.parent / n: text for n, text in FILES.items()}
    if taken := next(filter(os.path.lexists, files), None):
        raise InputError(f"{taken} exists already; name a new folder")
    for file, text in files.items():
        write_file(file, text)
    command = f"redraft check {shlex.quote(str(task))} --allow-code-execution"
    text = "\n".join([*(f"Wrote {file}" for file in files), "", f"Try it: {command}"])
    show({"task": str(task), "files": list(map(str, files))}, text, as_json=arguments.json)
    return 0
