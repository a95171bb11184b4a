"""Every task by name, or by its path."""

import os
import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

from redraft.benchmarks.harness.catalog import HARNESS_TASKS
from redraft.benchmarks.libraries.catalog import LIBRARY_TASKS
from redraft.benchmarks.plus.catalog import PLUS_TASKS
from redraft.benchmarks.polyglot.catalog import POLYGLOT_TASKS
from redraft.benchmarks.task import Task
from redraft.errors import InputError

if TYPE_CHECKING:
    from redraft.manifest import TaskPlan

TASKS = {task.name: task for task in (*PLUS_TASKS, *HARNESS_TASKS, *POLYGLOT_TASKS, *LIBRARY_TASKS)}
ALIASES = {"humaneval+": "humanevalplus", "mbpp+": "mbppplus"}
HARNESS_ALL = "harness-all"
RESERVED = {*TASKS, *ALIASES, HARNESS_ALL}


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
    from redraft.benchmarks.plugins import installed

    added = installed(RESERVED) if any(plan.source for plan in plans.values()) else {}
    sources = {name: plan.source for name, plan in plans.items() if name not in added}
    for source in filter(None, sources.values()):
        if not os.path.exists(source):
            raise InputError(f"the run was made from {source}, which is no longer there")
    return [sources.get(name) or name for name in plans]


def _matching(pattern: str) -> list[Task]:
    if pattern == HARNESS_ALL:
        return [task for task in TASKS.values() if task.in_harness]
    if (spelt := ALIASES.get(pattern, pattern)) in TASKS:
        return [TASKS[spelt]]
    from redraft.benchmarks.plugins import installed, plugin_task

    added = installed(RESERVED)
    found = [task for name, task in TASKS.items() if fnmatchcase(name, spelt)]
    if found := found + [plugin_task(added[name]) for name in added if fnmatchcase(name, spelt)]:
        return found
    if pattern and os.path.exists(path := os.path.expanduser(pattern)):
        from redraft.benchmarks.own.catalog import own_task

        return [own_task(Path(path), {*RESERVED, *added})]
    if re.search(r"[/\\]|\.(ya?ml|jsonl?|gz)$", pattern):
        raise InputError(f"there is no task file or folder {pattern}")
    near = get_close_matches(pattern.lower(), [*TASKS, *added, HARNESS_ALL], cutoff=0.5)
    advice = f"did you mean {' or '.join(near)}?" if near else "`redraft tasks` lists them"
    raise InputError(f"unknown task {pattern!r}; {advice}")
