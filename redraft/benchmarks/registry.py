"""Every task by name."""

from collections.abc import Iterable
from difflib import get_close_matches
from fnmatch import fnmatchcase

from redraft.benchmarks.harness.catalog import HARNESS_TASKS
from redraft.benchmarks.libraries.catalog import LIBRARY_TASKS
from redraft.benchmarks.plus.catalog import PLUS_TASKS
from redraft.benchmarks.polyglot.catalog import POLYGLOT_TASKS
from redraft.benchmarks.task import Task
from redraft.errors import InputError

TASKS = {task.name: task for task in (*PLUS_TASKS, *HARNESS_TASKS, *POLYGLOT_TASKS, *LIBRARY_TASKS)}
ALIASES = {"humaneval+": "humanevalplus", "mbpp+": "mbppplus"}
HARNESS_ALL = "harness-all"


def select_tasks(patterns: Iterable[str]) -> list[Task]:
    chosen: dict[str, Task] = {}
    for pattern in patterns:
        chosen.update((task.name, task) for task in _matching(pattern))
    return list(chosen.values())


def _matching(pattern: str) -> list[Task]:
    if pattern == HARNESS_ALL:
        return [task for task in TASKS.values() if task.in_harness]
    spelt = ALIASES.get(pattern, pattern)
    if found := [task for name, task in TASKS.items() if fnmatchcase(name, spelt)]:
        return found
    near = get_close_matches(pattern.lower(), [*TASKS, HARNESS_ALL], cutoff=0.5)
    advice = f"did you mean {' or '.join(near)}?" if near else "`redraft tasks` lists them"
    raise InputError(f"unknown task {pattern!r}; {advice}")
