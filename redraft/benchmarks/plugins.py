"""Tasks that installed packages add. A package is imported only when its task is chosen."""

from collections.abc import Callable, Collection
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import NamedTuple, NoReturn

from redraft.benchmarks.task import Task
from redraft.errors import InputError

GROUP = "redraft.tasks"


def installed(taken: Collection[str]) -> dict[str, EntryPoint]:
    """A package cannot take a bundled task's name."""
    return {one.name: one for one in sorted(entry_points(group=GROUP)) if one.name not in taken}


def plugin_task(entry_point: EntryPoint) -> Task:
    """One that is broken is still listed, and stops only a command that would run it."""
    try:
        found = entry_point.load()
        if isinstance(found, Path):
            from redraft.benchmarks.own.catalog import own_task

            found = own_task(found, ())
        if not isinstance(found, Task):
            raise TypeError("it should be a Task, or the Path of a task file")
    except Exception as error:  # another package can raise anything
        broken = _Broken(f"{entry_point.value} cannot be loaded ({type(error).__name__}: {error})")
        found = Task("", 0, f"{__name__}:_refuse", needs=(broken,))
    task: Task = found._replace(name=entry_point.name, in_harness=False, pool=None)
    return task


class _Broken(NamedTuple):
    cause: str

    def missing(self) -> str:
        return self.cause

    def install(self, tell: Callable[[str], None]) -> None:
        raise InputError(self.cause)

    def build_image(self, base: str | None, tell: Callable[[str], None]) -> None:
        raise InputError(self.cause)


def _refuse(task: Task, choices: object) -> NoReturn:
    raise InputError(f"{task.name}: {task.needs[0].missing()}")
