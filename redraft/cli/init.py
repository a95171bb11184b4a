"""`redraft init`: writes an example task, or makes problems of a repository's commits."""

import argparse
import os
import shlex
from pathlib import Path

from redraft.cli import init_history
from redraft.cli.output import show
from redraft.cli.parser import Parser
from redraft.errors import InputError
from redraft.paths import write_file

# Its Python is saved as .txt, so that no tool runs it.
EXAMPLE = Path(__file__).with_name("example")


def add_arguments(parser: Parser) -> None:
    parser.add_argument(
        "path",
        nargs="?",
        type=Path,
        default=Path("my-tasks"),
        metavar="PATH",
        help="a folder, or a YAML file to put the example's package beside; default: my-tasks",
    )
    init_history.add_arguments(parser)


def main(arguments: argparse.Namespace) -> int:
    path = arguments.path.expanduser()
    task = path if path.suffix in (".yaml", ".yml") else path / "tasks.yaml"
    advice = f"Try it: redraft check {shlex.quote(str(task))} --allow-code-execution"
    if arguments.commit or arguments.history is not None:
        return init_history.main(arguments, task, advice)
    init_history.refuse_its_flags(arguments)
    files = _write_example(task)
    lines = [*(f"Wrote {file}" for file in files), "", advice]
    document = {"task": str(task), "files": list(map(str, files))}
    show(document, "\n".join(lines), as_json=arguments.json)
    return 0


def _write_example(task: Path) -> list[Path]:
    files = {task: (EXAMPLE / "tasks.yaml").read_text()}
    for file in sorted(EXAMPLE.rglob("*.txt")):
        files.setdefault(task.parent / file.relative_to(EXAMPLE).with_suffix(""), file.read_text())
    for file in files:
        if os.path.lexists(file):
            raise InputError(f"{file} exists already; name a new folder")
    for file, text in files.items():
        write_file(file, text)
    return list(files)
