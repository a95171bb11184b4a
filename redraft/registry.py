"""Finds a task by its name, by its path, or in an installed package."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from fnmatch import fnmatchcase
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import TYPE_CHECKING

from redraft.benchmarks.catalog import BUNDLED
from redraft.benchmarks.task import OWN_LOADER, Task
from redraft.data.hub_address import HUB, hub_name
from redraft.errors import InputError

if TYPE_CHECKING:
    from redraft.manifest import TaskPlan

TASKS = {task.name: task for task in BUNDLED}
ALIASES = {"humaneval+": "humanevalplus", "mbpp+": "mbppplus"}
HARNESS_ALL = "harness-all"
RESERVED = {*TASKS, *ALIASES, HARNESS_ALL}  # no user's or package's task has one of these names
INDEXES = ("tasks.yaml", "tasks.yml", "tasks.jsonl")  # a folder that holds one means that file
_LOOKS_LIKE_A_PATH = re.compile(r"[/\\]|\.(ya?ml|jsonl?|gz|[ct]sv|parquet|xlsx)$")


def select_tasks(patterns: Iterable[str]) -> list[Task]:
    """The tasks that these names, shell patterns and paths choose, each once."""
    chosen: dict[str, Task] = {}
    for pattern in patterns:
        for task in _matching(pattern):
            first = chosen.setdefault(task.name, task)
            if first.source != task.source:
                raise InputError(
                    f"{first.source} and {task.source} have the same name, {task.name}; rename "
                    "one of those two, and give its new path"
                )
    return list(chosen.values())


def is_bundled(name: str) -> bool:
    """Whether this is a bundled task's own name, and so no pattern, path or package's task."""
    return name in TASKS or name in ALIASES


def names_again(plans: Mapping[str, "TaskPlan"]) -> list[str]:
    """The names and paths that choose the tasks of a stored run once more."""
    names = []
    for name, plan in plans.items():
        if not plan.source or name in _installed():
            names.append(name)
        elif plan.source.startswith(HUB) or os.path.exists(plan.source):
            names.append(plan.source)
        else:
            raise InputError(f"the run was made from {plan.source}, which is no longer there")
    return names


def _matching(pattern: str) -> list[Task]:
    """The tasks that one name, pattern or path means. Raises InputError if there is none."""
    if pattern == HARNESS_ALL:
        return [task for task in TASKS.values() if task.in_harness]
    pattern = ALIASES.get(pattern, pattern)
    if pattern in TASKS:
        return [TASKS[pattern]]

    installed = _installed()
    found = [task for name, task in TASKS.items() if fnmatchcase(name, pattern)]
    for name, entry_point in installed.items():
        if fnmatchcase(name, pattern):
            found.append(_installed_task(name, entry_point))
    if found:
        return found

    path = os.path.expanduser(pattern)
    if os.path.exists(path) or path.startswith(HUB):
        return [_own_task(path, {*RESERVED, *installed})]
    if _LOOKS_LIKE_A_PATH.search(pattern):
        raise InputError(f"there is no task file or folder {pattern}")
    near = get_close_matches(pattern.lower(), [*TASKS, *installed, HARNESS_ALL], cutoff=0.5)
    advice = f"did you mean {' or '.join(near)}?" if near else "`redraft tasks` lists them"
    raise InputError(f"unknown task {pattern!r}; {advice}")


def _own_task(written: str, taken: Collection[str]) -> Task:
    """A user's task, by its path or address. Nothing is read yet.

    It is named after its file, with `own-` in front if that name is `taken`.
    """
    if written.startswith(HUB):
        source = written
        name = hub_name(written)
    else:
        path = Path(written).resolve()
        path = next((path / index for index in INDEXES if (path / index).is_file()), path)
        source = str(path)
        name = path.name if path.is_dir() else Path(path.name.removesuffix(".gz")).stem
    if name in taken:
        name = f"own-{name}"
    return Task(name, 0, OWN_LOADER, in_harness=False, source=source)


def _installed() -> dict[str, EntryPoint]:
    """The tasks that packages add. One that has a reserved name gets `own-` in front of it."""
    installed = {}
    for entry_point in sorted(entry_points(group="redraft.tasks")):
        name = entry_point.name
        installed[f"own-{name}" if name in RESERVED else name] = entry_point
    return installed


def _installed_task(name: str, entry_point: EntryPoint) -> Task:
    """A package's task. A broken one is still listed, and stops only a command that runs it."""
    try:
        found = entry_point.load()
        if isinstance(found, Path):
            found = _own_task(str(found), ()).described()
        if not isinstance(found, Task):
            raise TypeError("it should be a Task, or the Path of a task file")
    except Exception as error:  # another package can raise anything
        cause = f"{entry_point.value} cannot be loaded ({type(error).__name__}: {error})"
        found = Task(name, 0, "", broken=cause)
    task: Task = found._replace(name=name, in_harness=False, pool=None)  # it shares no replies
    return task
