"""The `setup` command, which fetches or builds what tasks need."""

import argparse
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, get_args

from redraft.benchmarks.ids import chosen_by_ids, require_known_ids
from redraft.benchmarks.task import Task
from redraft.cli.output import show
from redraft.cli.tasks import add_columns, described_tasks
from redraft.data.files import DataFile
from redraft.errors import InputError, NotReady, RedraftError
from redraft.options import comma_separated
from redraft.report.text import columns
from redraft.runs.progress import tell
from redraft.runtimes.dependencies import Dependency
from redraft.sandbox.choose import SandboxName

if TYPE_CHECKING:
    from redraft.project_sets.base import Bring


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tasks", nargs="+", metavar="TASK", help="a name or a shell pattern")
    parser.add_argument(
        "--sandbox",
        choices=get_args(SandboxName),
        default="auto",
        help="with docker, build images, and install nothing on this machine",
    )
    parser.add_argument("--docker-image", metavar="IMAGE", help="the image to build them on")
    parser.add_argument(
        "--ids",
        type=comma_separated,
        default=(),
        help="of a benchmark of projects, prepare just these problems",
    )
    parser.add_argument(
        "--dry-run",
        action="store_true",
        help="say what is missing and, for SWE-bench, how much disk it needs; install nothing",
    )
    add_columns(parser)


def _failure(step: Callable[[], None]) -> str | None:
    """Takes the step, and says why it failed if it did."""
    try:
        step()
    except RedraftError as error:
        return str(error)
    return None


def _set_up_projects(task: Task, written_ids: Sequence[str], bring: "Bring") -> str | None:
    """Prepares each problem, and says what is lacking if any could not be."""
    benchmark = task.load()
    require_known_ids([benchmark], written_ids)
    task_ids = chosen_by_ids(benchmark, written_ids)
    failures = {}
    for number, (task_id, failure) in enumerate(benchmark.set_up(task_ids, bring), 1):
        tell(f"{task_id} ({number} of {len(task_ids)}): {failure or 'ready'}")
        if failure:
            failures[task_id] = failure
    if not failures:
        return None
    task_id, failure = next(iter(failures.items()))
    return (
        f"{len(failures)} of {len(task_ids)} problems are not ready, such as {task_id}: {failure}"
    )


def _dry_run(tasks: Sequence[Task], arguments: argparse.Namespace) -> int:
    rows, lines = [], []
    for task in tasks:
        lack = task.missing()
        row: dict[str, object] = {"name": task.name, "ready": not lack, "lacks": lack}
        if task.has_projects:
            benchmark = task.load()
            require_known_ids([benchmark], arguments.ids)
            task_ids = chosen_by_ids(benchmark, arguments.ids)
            unready = [id for id, cause in benchmark.set_up(task_ids, _absence) if cause]
            size = benchmark.bytes_needed(unready)
            lack = f"{len(unready)} of {len(task_ids)} problems are not set up" if unready else None
            row |= {"ready": not unready, "lacks": lack, "bytes": size}
            lack = f"{lack}, and need about {size / 1e9:.1f} GB of disk" if size else lack
        rows.append(row)
        lines.append([task.name, lack or "ready"])
    show(rows, columns(lines), as_json=arguments.json)
    return 0


def _absence(part: DataFile | Dependency) -> str | None:
    if isinstance(part, DataFile):
        return None if part.is_there else "is not downloaded"
    return part.missing()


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
    tasks = described_tasks(arguments.tasks, arguments.columns)
    if arguments.ids and not all(task.has_projects for task in tasks):
        raise InputError("--ids is for benchmarks of projects, such as swe-bench-verified")
    if arguments.dry_run:
        return _dry_run(tasks, arguments)
    for task in tasks:
        failures = [bring(part) for part in (*task.files, *task.needs)]
        if not any(failures):
            failures.append(_failure(task.fetch_attachments))
        if task.has_projects and not any(failures):
            failures.append(_set_up_projects(task, arguments.ids, bring))
        lacks[task.name] = next(filter(None, failures), task.broken)
    rows = [{"name": name, "ready": not lack, "lacks": lack} for name, lack in lacks.items()]
    text = columns([[name, lack or "ready"] for name, lack in lacks.items()])
    show(rows, text, as_json=arguments.json)
    unready = [name for name, lack in lacks.items() if lack]
    if unready:
        others = f", among {len(unready)} tasks," if len(unready) > 1 else ""
        raise NotReady(f"{unready[0]}{others} is not ready: {lacks[unready[0]]}")
    return 0
