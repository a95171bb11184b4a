"""`redraft init`: writes an example task, or makes problems of a repository's commits."""

import argparse
import os
import shlex
from pathlib import Path

from redraft.cli.output import show
from redraft.errors import InputError
from redraft.paths import write_file

# Its Python is saved as .txt, so that no tool runs it.
EXAMPLE = Path(__file__).with_name("example")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path",
        nargs="?",
        type=Path,
        default=Path("my-tasks"),
        metavar="PATH",
        help="a folder, or a YAML file to put the example's package beside; default: my-tasks",
    )
    parser.add_argument(
        "--commit",
        action="append",
        default=[],
        metavar="REVISION",
        help="in place of the example, add this commit as a problem; it may be repeated",
    )
    parser.add_argument(
        "--repository",
        action="append",
        default=[],
        type=Path,
        metavar="PATH",
        help="the commits' repository; default: .",
    )


def main(arguments: argparse.Namespace) -> int:
    path = arguments.path.expanduser()
    task = path if path.suffix in (".yaml", ".yml") else path / "tasks.yaml"
    if arguments.commit:
        files = _write_commits(task, arguments.commit, arguments.repository)
    elif arguments.repository:
        raise InputError("--repository needs --commit, to say which commit to add")
    else:
        files = _write_example(task)

    lines = [*(f"Wrote {file}" for file in files), ""]
    if arguments.commit:
        lines.append(f"Write each prompt in {task}, where the commit's message stands as a draft.")
    lines.append(f"Try it: redraft check {shlex.quote(str(task))} --allow-code-execution")
    document = {"task": str(task), "files": list(map(str, files))}
    show(document, "\n".join(lines), as_json=arguments.json)
    return 0


def _write_commits(task: Path, revisions: list[str], repositories: list[Path]) -> list[Path]:
    from redraft.taskfiles.history import add_commits  # the example needs none of it

    if len(repositories) > 1:
        raise InputError("--repository is given twice; run `redraft init` once for each")
    repository = repositories[0].expanduser() if repositories else Path()
    return add_commits(repository, revisions, task)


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
