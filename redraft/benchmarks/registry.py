"""Every task by name, by its path, or from an installed package."""

import os
import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from fnmatch import fnmatchcase
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import TYPE_CHECKING

from redraft.benchmarks.catalog import BUNDLED, LATER_TASKS
from redraft.benchmarks.task import Task
from redraft.errors import InputError

if TYPE_CHECKING:
    from redraft.manifest import TaskPlan

TASKS = {task.name: task for task in BUNDLED}
ALIASES = {"humaneval+": "humanevalplus", "mbpp+": "mbppplus"}
HARNESS_ALL = "harness-all"
RESERVED = {*TASKS, *ALIASES, HARNESS_ALL} - {task.name for task in LATER_TASKS}


def select_tasks(patterns: Iterable[str]) -> list[Task]:
    chosen: dict[str, Task] = {}
    for task in (task for pattern in patterns for task in _matching(pattern)):
        first = chosen.setdefault(task.name, task)
        if first.source != task.source:
            raise InputError(
                f"{first.source} and {task.source} have the same name, {task.name}; rename one of "
                "those two, and give its new path"
            )
    return list(chosen.values())


def names_again(plans: Mapping[str, "TaskPlan"]) -> list[str]:
    """What chooses the tasks of a stored run once more."""
    added = _installed() if any(plan.source for plan in plans.values()) else {}
    sources = {name: plan.source for name, plan in plans.items() if name not in added}
    for source in filter(None, sources.values()):
        if not (source.startswith("hf://") or os.path.exists(source)):
            raise InputError(f"the run was made from {source}, which is no longer there")
    return [sources.get(name) or name for name in plans]


def _matching(pattern: str) -> list[Task]:
    if pattern == HARNESS_ALL:
        return [task for task in TASKS.values() if task.in_harness]
    if (spelt := ALIASES.get(pattern, pattern)) in RESERVED:
        return [TASKS[spelt]]
    added = _installed()
    found = [task for name, task in TASKS.items() if fnmatchcase(name, spelt) and name not in added]
    if found := found + [_plugin_task(added[name]) for name in added if fnmatchcase(name, spelt)]:
        return found
    if os.path.exists(path := os.path.expanduser(pattern)) or path.startswith("hf://"):
        from redraft.taskfiles.benchmark import own_task

        return [own_task(path, {*RESERVED, *added})]
    if re.search(r"[/\\]|\.(ya?ml|jsonl?|gz|[ct]sv|parquet)$", pattern):
        raise InputError(f"there is no task file or folder {pattern}")
    near = get_close_matches(pattern.lower(), [*TASKS, *added, HARNESS_ALL], cutoff=0.5)
    advice = f"did you mean {' or '.join(near)}?" if near else "`redraft tasks` lists them"
    raise InputError(f"unknown task {pattern!r}; {advice}")


def _installed() -> dict[str, EntryPoint]:
    """The tasks that packages add. None can take a reserved name."""
    found = sorted(entry_points(group="redraft.tasks"))
    return {one.name: one for one in found if one.name not in RESERVED}


def _plugin_task(entry_point: EntryPoint) -> Task:
    """One that is broken is still listed, and stops only a command that would run it."""
    try:
        found = entry_point.load()
        if isinstance(found, Path):
            from redraft.taskfiles.benchmark import own_task

            found = own_task(str(found), ()).described()
        if not isinstance(found, Task):
            raise TypeError("it should be a Task, or the Path of a task file")
    except Exception as error:  # another package can raise anything
        cause = f"{entry_point.value} cannot be loaded ({type(error).__name__}: {error})"
        found = Task("", 0, "", broken=cause)
    task: Task = found._replace(name=entry_point.name, in_harness=False, pool=None)
    return task
