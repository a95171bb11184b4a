"""The `setup` command, which fetches or builds what tasks need."""

import argparse
from collections.abc import Callable
from functools import cache, partial
from typing import get_args

from redraft.cli.output import show
from redraft.cli.tasks import add_columns, described_tasks
from redraft.data.files import DataFile
from redraft.errors import InputError, NotReady, RedraftError
from redraft.report.text import columns
from redraft.runs.progress import tell
from redraft.runtimes.dependencies import Dependency
from redraft.sandbox.choose import SandboxName


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tasks", nargs="+", metavar="TASK", help="a name or a shell pattern")
    parser.add_argument(
        "--sandbox",
        choices=get_args(SandboxName),
        default="auto",
        help="with docker, build images, and install nothing on this machine",
    )
    parser.add_argument("--docker-image", metavar="IMAGE", help="the image to build them on")
    add_columns(parser)


def _failure(step: Callable[[], None]) -> str | None:
    """Takes the step, and says why it failed if it did."""
    try:
        step()
    except RedraftError as error:
        return str(error)
    return None


def main(arguments: argparse.Namespace) -> int:
    if arguments.docker_image and arguments.sandbox != "docker":
        raise InputError("--docker-image has no effect without --sandbox docker")

    @cache
    def bring(part: DataFile | Dependency) -> str | None:
        """Brings a part once, for all the tasks that share it. A failure stops no other."""
        if isinstance(part, DataFile):
            return _failure(part.fetch)
        if arguments.sandbox == "docker":
            return _failure(partial(part.build_image, arguments.docker_image, tell))
        return _failure(partial(part.install, tell))

    lacks = {}
    for task in described_tasks(arguments.tasks, arguments.columns):
        failures = [bring(part) for part in (*task.files, *task.needs)]
        if not any(failures):
            failures.append(_failure(task.fetch_attachments))
        lacks[task.name] = next(filter(None, failures), task.broken)
    rows = [{"name": name, "ready": not lack, "lacks": lack} for name, lack in lacks.items()]
    text = columns([[name, lack or "ready"] for name, lack in lacks.items()])
    show(rows, text, as_json=arguments.json)
    unready = [name for name, lack in lacks.items() if lack]
    if unready:
        others = f", among {len(unready)} tasks," if len(unready) > 1 else ""
        raise NotReady(f"{unready[0]}{others} is not ready: {lacks[unready[0]]}")
    return 0
