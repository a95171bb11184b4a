import argparse
import os
import shlex
from pathlib import Path

from redraft.cli.output import show
from redraft.errors import InputError
from redraft.paths import write_file

EXAMPLE = Path(__file__).with_name(
    "example"
)  # its Python is saved as .txt, so that no tool runs it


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
    files = {task: (EXAMPLE / "tasks.yaml").read_text()}
    for file in sorted(EXAMPLE.rglob("*.txt")):
        files[task.parent / file.relative_to(EXAMPLE).with_suffix("")] = file.read_text()
    if taken := next(filter(os.path.lexists, files), None):
        raise InputError(f"{taken} exists already; name a new folder")
    for file, text in files.items():
        write_file(file, text)
    command = f"redraft check {shlex.quote(str(task))} --allow-code-execution"
    text = "\n".join([*(f"Wrote {file}" for file in files), "", f"Try it: {command}"])
    show({"task": str(task), "files": list(map(str, files))}, text, as_json=arguments.json)
    return 0
